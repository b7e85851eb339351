import re

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir.errors import Fault, Unsupported
from ir.load import parse
from tests.ir.reference.frontends.calls import answer, check_both_ways, f32, i32, listed, torch_call

X = f32([[1, 2, 4], [-3, 0, 6]])
ROW = f32([1, -1, 2])
IMAGE = f32(np.arange(9)).reshape(1, 1, 3, 3)
SOFTMAX = np.exp(X) / np.exp(X).sum(1, keepdims=True)
SEQUENCE = f32([[[1, 0], [0, 1]]])
NEAR = 1 / (1 + np.exp(-1))

CASES = [
    ("add.Tensor", [X, ROW, 2], X + 2 * ROW),
    ("div.Tensor", [i32([1, -7]), i32([2, 2])], f32([0.5, -3.5])),
    ("div.Tensor_mode", [i32([7, -7]), i32([2, 2]), "floor"], i32([3, -4])),
    ("remainder.Scalar", [i32([7, -7]), 3], i32([1, 2])),
    ("gt.Scalar", [f32([0.1, 0.2]), 0.1], np.array([False, True])),
    ("mul.Tensor", [np.uint8([200]), i32([2])], i32([400])),
    ("amax", [np.uint8([200, 3]), [0], True], np.uint8([200])),
    ("__and__.Tensor", [i32([6]), i32([3])], i32([2])),
    ("minimum", [f32([np.nan, 1, 1]), f32([0, np.nan, 2])], f32([np.nan, np.nan, 1])),
    ("hardtanh", [f32([np.nan, -3, 3]), -1.0, 1.0], f32([np.nan, -1, 1])),
    ("reciprocal", [f32([0, 2])], f32([np.inf, 0.5])),
    ("argmin", [f32([1, np.nan, 0, np.nan]), 0, False], np.array(1)),
    ("sort", [f32([np.nan, 1, 0, 1]), 0, False], [f32([0, 1, 1, np.nan]), np.array([2, 1, 3, 0])]),
    ("pad", [X[None], [1, 2], "circular", None], X[None][..., [2, 0, 1, 2, 0, 1]]),
    ("neg", [i32([2**24 + 1])], i32([-(2**24) - 1])),
    ("pow.Tensor_Scalar", [i32([-3, 7]), 5], i32([-243, 16807])),
    ("log_sigmoid", [f32([-200, 0])], f32([-200, -np.log(2)])),
    ("addcmul", [X, ROW, f32(3), 2], X + 6 * ROW),
    ("rms_norm", [f32([0, 0]), [2], None, None], f32([0, 0])),
    ("floor_divide", [f32([1, -1, 1, 6]), f32([0.1, np.inf, 0, -4])], f32([9, -1, np.inf, -2])),
    ("floor_divide", [np.array([-(2**60) - 1]), i32([2])], np.array([-(2**59) - 1])),
    ("div.Tensor_mode", [np.array([2**60 + 3]), np.array([-2]), "trunc"], np.array([-(2**59) - 1])),
    ("fmod.Scalar", [i32([7, -7]), 3], i32([1, -1])),
    ("where.self", [X > 0, X, ROW], np.where(X > 0, X, ROW)),
    ("to.dtype", [f32([1.9, -1.9]), 3, False, False, None], i32([1, -1])),
    ("gelu", [f32([1]), "none"], f32([0.8413447])),
    ("sum.dim_IntList", [X > 0, [1], False, None], np.array([3, 1])),
    ("var_mean.correction", [X, [0], 1, True], [f32([[8, 2, 2]]), f32([[-1, 1, 5]])]),
    ("max.dim", [X, 0, False], [f32([1, 2, 6]), np.array([0, 0, 1])]),
    ("cumsum", [X, 1, None], f32([[1, 3, 7], [-3, -3, 3]])),
    ("softmax.int", [X, -1, None], SOFTMAX),
    ("layer_norm", [f32([[1, 3]]), [2], f32([2, 3]), f32([0, 1]), 0.0, False], f32([[-2, 4]])),
    ("batch_norm", [X, None, ROW, None, None, True, 0.1, 0.0, False], f32([[2, 0, 1], [0, -2, 3]])),
    ("batch_norm", [X, ROW, None, ROW, f32([4, 4, 4]), False, 0.1, 0.0, False], (X - ROW) / 2 * ROW),
    ("instance_norm", [f32([[[1, 3], [8, 2]]]), *[None] * 4, True, 0.1, 0.0, False], f32([[[-1, 1], [1, -1]]])),
    ("permute", [X, [1, 0]], X.T),
    ("slice.Tensor", [X, -1, -3, 99, 2], X[:, ::2]),
    ("cat", [[X, X[:1]], 0], np.vstack([X, X[:1]])),
    ("reflection_pad1d", [X, [1, 0]], f32([[2, 1, 2, 4], [0, -3, 0, 6]])),
    ("gather", [X, 1, np.array([[2], [0]]), False], f32([[4], [-3]])),
    ("scatter_add", [ROW, 0, np.array([2, 2]), f32([10, 20])], f32([1, -1, 32])),
    ("sort", [ROW, 0, True], [f32([2, 1, -1]), np.array([2, 0, 1])]),
    ("linear", [X, X, f32([1, 2])], X @ X.T + f32([1, 2])),
    ("convolution", [IMAGE, IMAGE[..., :2, :2], f32([1]), [2, 2], [1, 1], [1, 1], False, [0, 0], 1], f32([[[[1, 12], [28, 59]]]])),
    ("max_pool2d", [IMAGE, [2, 2], [2, 2], [0, 0], [1, 1], True], f32([[[[4, 5], [7, 8]]]])),
    ("avg_pool2d", [IMAGE, [2, 2], [2, 2], [1, 1], False, False, None], f32([[[[0, 1.5], [4.5, 6]]]])),
    ("scaled_dot_product_attention", [*[SEQUENCE] * 3, None, 0.0, True, 1.0, False], f32([[[1, 0], [1 - NEAR, NEAR]]])),
]  # fmt: skip


@pytest.mark.parametrize(("name", "arguments", "expected"), CASES, ids=[case[0] for case in CASES])
def test_an_op_gives_the_same_directly_and_lowered(name, arguments, expected):
    check_both_ways(*torch_call(name, arguments, listed(expected)), listed(expected))


@given(st.sets(st.integers(0, 2), min_size=1), st.integers(0, 1), st.booleans(), st.integers(0, 99))
def test_variance_is_accurate_far_from_zero(axes, correction, keep, seed):
    x = f32(np.random.default_rng(seed).normal(1e4, 1, (3, 4, 5)))
    expected = x.astype(float).var(tuple(axes), ddof=correction, keepdims=keep)
    call = torch_call("var.correction", [x, list(axes), correction, keep], [f32(expected)])
    np.testing.assert_allclose(answer(*call)[0], expected, rtol=1e-6)


def test_a_wide_run_does_not_round():
    x = np.array([1], ml_dtypes.bfloat16)
    call = torch_call("add.Scalar", [x, 0.001, 1], [x])
    assert answer(*call)[0] == x
    assert answer(*call, wide=True)[0].tolist() == [1.001]


@pytest.mark.parametrize(
    ("name", "arguments", "error", "words"),
    [
        ("mul.Tensor", [ROW, f32([1, 2])], Fault, "could not be broadcast"),
        ("neg", [X], Fault, r"gives the shape \[2, 3\]"),
        ("index_select", [ROW, 0, np.array([0, 1, 3])], Fault, "index 3 is out of bounds"),
        ("dropout", [ROW, 0.5, True], Unsupported, "random"),
        ("bernoulli", [ROW, None], Unsupported, "bernoulli"),
    ],
)
def test_what_cannot_run_says_why_and_where(name, arguments, error, words):
    with pytest.raises(error, match=words) as caught:
        answer(*torch_call(name, arguments, [ROW]))
    assert caught.value.source.line > 1


def test_a_loop_runs_until_its_count():
    vector = "!torch.vtensor<[3],f32>"
    snapshot = parse(f"""
    func.func @f(%x: {vector}, %n: !torch.int) -> {vector} {{
      %go = torch.constant.bool true
      %y = torch.prim.Loop %n, %go, init(%x) {{
      ^bb0(%i: !torch.int, %old: {vector}):
        %new = torch.aten.mul.Tensor %old, %x : {vector}, {vector} -> {vector}
        torch.prim.Loop.condition %go, iter(%new : {vector})
      }} : (!torch.int, !torch.bool, {vector}) -> {vector}
      return %y : {vector}
    }}""")
    check_both_ways(snapshot, [ROW, np.array(2)], [ROW**3])


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [case for case in CASES if case[0] in ("cumsum", "scatter_add", "instance_norm")],
)
def test_an_op_means_the_same_when_spelled_as_an_operator(name, arguments, expected):
    snapshot, inputs = torch_call(name, arguments, [expected])
    generic = snapshot.handle.get_asm(print_generic_op_form=True)
    op = rf'("torch\.aten\.{name}")(\(.*?\))'
    text, count = re.subn(op, r'"torch.operator"\2 {name = \1}', generic)
    assert count == 1
    np.testing.assert_allclose(answer(parse(text), inputs)[0], expected)
