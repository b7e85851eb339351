import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir.errors import Unsupported
from ir.load import load
from tests.ir.reference.frontends.calls import (
    answer,
    check_both_ways,
    f32,
    generic_call,
    i32,
    listed,
)

X = f32([[1, 2, 4], [-3, 0, 6]])
IMAGE = f32(np.arange(9)).reshape(1, 3, 3, 1)
F32, I32 = "tensor<f32>", "tensor<i32>"


def combiner(op):
    return f"""({{ ^bb0(%p: {F32}, %q: {F32}):
      %s = stablehlo.{op} %p, %q : {F32}
      stablehlo.return %s : {F32} }})"""


BY_KEY = f"""({{ ^bb0(%p: {I32}, %q: {I32}, %u: {I32}, %v: {I32}):
  %less = stablehlo.compare LT, %p, %q : ({I32}, {I32}) -> tensor<i1>
  stablehlo.return %less : tensor<i1> }}) {{dimension = 0, is_stable = true}}"""
DOUBLING = f"""({{ ^bb0(%p: {F32}, %limit: {F32}):
  %go = stablehlo.compare LT, %p, %limit : ({F32}, {F32}) -> tensor<i1>
  stablehlo.return %go : tensor<i1>
}}, {{ ^bb0(%p: {F32}, %limit: {F32}):
  %twice = stablehlo.add %p, %p : {F32}
  stablehlo.return %twice, %limit : {F32}, {F32} }})"""
ROWS = "offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1"
INTO_ROWS = "update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1"
NHWC = "#stablehlo.conv<[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]>, feature_group_count = 1, batch_group_count = 1"

CASES = [
    ("divide", "", [i32([7, -7, 1]), i32([2, 2, 0])], i32([3, -3, -1])),
    ("maximum", "", [f32([np.nan, 1]), f32([0, 2])], f32([np.nan, 2])),
    ("shift_right_logical", "", [i32([-1, -1]), i32([28, 40])], i32([15, 0])),
    ("compare", "{comparison_direction = #stablehlo<comparison_direction GT>}", [np.uint8([200]), np.uint8([1])], np.array([True])),
    ("convert", "", [f32([-1.9, 2.9])], i32([-1, 2])),
    ("bitcast_convert", "", [f32([1])], i32([0x3F800000])),
    ("iota", "{iota_dimension = 0}", [], i32([[0, 0], [1, 1]])),
    ("broadcast_in_dim", "{broadcast_dimensions = array<i64: 2, 0>}", [X], X.T[:, None].repeat(2, 1)),
    ("dynamic_slice", "{slice_sizes = array<i64: 1, 2>}", [X, i32(-4), i32(9)], X[:1, 1:]),
    ("dot_general", "{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [0], rhs_contracting_dimensions = [0]>}", [X, X + 1], X.T @ (X + 1)),
    ("convolution", f"{{dimension_numbers = {NHWC}, rhs_dilation = array<i64: 2, 2>}}", [IMAGE, f32([1, 2, 3, 4]).reshape(2, 2, 1, 1)], f32([[[[54]]]])),
    ("reduce", combiner("add") + "{dimensions = array<i64: 1>}", [X, f32(0)], f32([7, 3])),
    ("reduce_window", combiner("maximum") + "{window_dimensions = array<i64: 2, 2>}", [X, f32(-np.inf)], f32([[2, 6]])),
    ("gather", f"{{dimension_numbers = #stablehlo.gather<{ROWS}>, slice_sizes = array<i64: 1, 2>}}", [X, i32([[1], [-3], [7]])], X[[1, 0, 1], :2]),
    ("scatter", combiner("add") + f"{{scatter_dimension_numbers = #stablehlo.scatter<{INTO_ROWS}>}}", [X, i32([[1], [1]]), X], X * f32([[1], [2]]) + X[0] * f32([[0], [1]])),
    ("scatter", combiner("add") + f"{{scatter_dimension_numbers = #stablehlo.scatter<{INTO_ROWS}>}}", [X, i32([[-1], [2]]), X], X),
    ("while", DOUBLING, [f32(3), f32(20)], [f32(24), f32(20)]),
]  # fmt: skip


@pytest.mark.parametrize(("name", "rest", "inputs", "expected"), CASES, ids=[c[0] for c in CASES])
def test_an_op_gives_the_same_directly_and_lowered(name, rest, inputs, expected):
    call = generic_call(f"stablehlo.{name}", rest, inputs, listed(expected))
    check_both_ways(*call, listed(expected))


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=19))
def test_sorting_is_stable(keys):
    order = i32(np.argsort(keys, stable=True))
    expected = [i32(keys)[order], order]
    inputs = [i32(keys), i32(range(len(keys)))]
    check_both_ways(*generic_call("stablehlo.sort", BY_KEY, inputs, expected), expected)


def test_an_unknown_custom_call_is_not_guessed_at():
    call = generic_call("stablehlo.custom_call", '{call_target_name = "mine"}', [X], [X])
    with pytest.raises(Unsupported, match="the target 'mine'"):
        answer(*call)


def test_the_corpus_passes_its_own_checks_without_lowering(shared):
    from ir.functions import entry_points
    from ir.reference import run

    for name in ("convolution", "dot_general", "gather", "reduce", "sort", "torch_index_select"):
        snapshot = load(shared / "corpus" / "iree-e2e" / "stablehlo_ops" / f"{name}.mlir")
        checks = [check for f in entry_points(snapshot.root) for check in run(f, []).checks]
        assert checks and all(check.passed for check in checks), name
