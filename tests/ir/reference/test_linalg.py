import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir.errors import Fault
from ir.types import dtype_of
from tests.ir.reference.running import execute, function_of, outputs

RANDOM = np.random.default_rng(0)


def generic(maps, kinds, ins, outs, body):
    """A function of its operands. The body sees `%a`, `%b`, …; the loops are i, j and k."""
    loops = ", ".join("ijk"[: len(kinds)])
    maps = ", ".join(f"affine_map<({loops}) -> ({results})>" for results in maps)
    kinds = ", ".join('"parallel"' if kind == "p" else '"reduction"' for kind in kinds)
    types = [f"tensor<{type}>" for type in ins + outs]
    names = [f"%t{n}" for n in range(len(types))]
    results, split = ", ".join(types[len(ins) :]), len(ins)
    scalars = ", ".join(
        f"%{name}: {type.rpartition('x')[2]}"
        for name, type in zip("abcd", ins + outs, strict=False)
    )
    return f"""func.func @f({", ".join(map(": ".join, zip(names, types, strict=True)))}) -> ({results}) {{
      %r:{len(outs)} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
        ins({", ".join(names[:split])} : {", ".join(types[:split])}) outs({", ".join(names[split:])} : {results}) {{
      ^bb0({scalars}):
        {body}
      }} -> ({results})
      return {", ".join(f"%r#{n}" for n in range(len(outs)))} : {results} }}"""


def total(element):
    body = f"%s = arith.addf %a, %b : {element}  linalg.yield %s : {element}"
    return generic(["i", ""], "r", [f"?x{element}"], [element], body)


def named(op, *types):
    ins = ", ".join(f"%t{n}" for n in range(len(types) - 1))
    arguments = ", ".join(f"%t{n}: tensor<{type}>" for n, type in enumerate(types))
    *inputs, out = (f"tensor<{type}>" for type in types)
    return f"""func.func @f({arguments}) -> {out} {{
      %r = linalg.{op} ins({ins} : {", ".join(inputs)}) outs(%t{len(inputs)} : {out}) -> {out}
      return %r : {out} }}"""


@pytest.mark.parametrize(("element", "stalls_at"), [("f16", 2048), ("bf16", 256), ("f8E4M3FN", 16)])
def test_a_narrow_accumulator_stalls_but_not_in_a_wide_run(element, stalls_at):
    ones = np.ones(100_000, dtype_of(element))
    assert outputs(total(element), ones, 0) == [stalls_at]
    assert outputs(total(element), ones, 0, wide=True) == [100_000]


def test_a_short_sum_is_added_in_the_order_of_its_loop():
    x = RANDOM.normal(size=500).astype(np.float32) * 1000
    assert outputs(total("f32"), x, 0) == [np.add.accumulate(x)[-1]]


def test_an_empty_reduction_gives_its_init():
    assert outputs(total("f32"), np.zeros(0), 7) == [7]


def test_a_large_reduction_takes_little_memory():
    body = "%d = arith.subf %a, %b : f32  %q = arith.mulf %d, %d : f32  %s = arith.addf %q, %c : f32  linalg.yield %s : f32"
    text = generic(["j, k, i", "i", "i"], "prr", ["300x100x96xf32", "96xf32"], ["96xf32"], body)
    x, centre = RANDOM.random((300, 100, 96), np.float32), RANDOM.random(96, np.float32)
    function_of(text)
    tracemalloc.start()
    (result,) = execute(text, x, centre, np.zeros(96), wide=True).outputs
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2
    np.testing.assert_allclose(result, ((x.astype(float) - centre) ** 2).sum((0, 1)), rtol=1e-12)


ARGMAX = generic(
    ["i, j", "i", "i"],
    "pr",
    ["?x?xf32"],
    ["?xf32", "?xi64"],
    """%j = linalg.index 1 : index
    %n = arith.index_cast %j : index to i64
    %wins = arith.cmpf ogt, %a, %b : f32
    %best = arith.maximumf %a, %b : f32
    %where = arith.select %wins, %n, %c : i64
    linalg.yield %best, %where : f32, i64""",
)


@given(st.integers(1, 4), st.integers(1, 300), st.integers(0, 99))
def test_argmax_finds_the_first_greatest(rows, columns, seed):
    x = np.random.default_rng(seed).integers(0, 50, (rows, columns))
    assert outputs(ARGMAX, x, np.full(rows, -1), np.zeros(rows)) == [
        x.max(1).tolist(),
        x.argmax(1).tolist(),
    ]


def test_a_long_argmax_takes_few_steps():
    x = RANDOM.random((1, 500_000), np.float32)
    assert outputs(ARGMAX, x, [-1], [0], limit=5000)[1] == [x.argmax()]


def test_a_combiner_that_is_not_associative_runs_in_order():
    body = "%ten = arith.constant 10 : i32  %m = arith.muli %b, %ten : i32  %s = arith.addi %m, %a : i32  linalg.yield %s : i32"
    assert outputs(
        generic(["i, j", ""], "rr", ["2x2xi32"], ["i32"], body), [[1, 2], [3, 4]], 0
    ) == [1234]


@pytest.mark.parametrize("kinds", ["pr", "pp"])
def test_an_output_map_may_overlap_itself(kinds):
    body = "%p = arith.muli %a, %b : i32  %s = arith.addi %p, %c : i32  linalg.yield %s : i32"
    text = generic(["i", "j", "i + j"], kinds, ["3xi32", "2xi32"], ["4xi32"], body)
    assert outputs(text, [1, 2, 3], [4, 5], [0] * 4) == [np.convolve([1, 2, 3], [4, 5]).tolist()]


def test_an_output_map_that_does_not_overlap_is_written_at_once():
    text = generic(
        ["i, j", "i * 50 + j"], "pp", ["40x50xi32"], ["2000xi32"], "linalg.yield %a : i32"
    )
    x = np.arange(2000)
    assert outputs(text, x.reshape(40, 50), -x, limit=10) == [x.tolist()]


def test_one_result_is_element_wise_and_one_is_reduced():
    body = "%n = arith.negf %a : f32  %s = arith.addf %n, %c : f32  linalg.yield %n, %s : f32, f32"
    text = generic(["i, j", "j, i", "i"], "pr", ["2x3xf32"], ["3x2xf32", "2xf32"], body)
    x = np.arange(6).reshape(2, 3)
    assert outputs(text, x, np.zeros((3, 2)), [1, 1]) == [(-x.T).tolist(), [-2, -11]]


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        ("3 - i", [13, 12, 11, 10]),
        ("i floordiv 2", [10, 10, 11, 11]),
        ("(i + 1) mod 4", [11, 12, 13, 10]),
        ("2", [12] * 4),
    ],
)
def test_any_affine_map(read, expected):
    text = generic([read, "i"], "p", ["?xi32"], ["?xi32"], "linalg.yield %a : i32")
    assert outputs(text, [10, 11, 12, 13], [0] * 4) == [expected]
    with pytest.raises(Fault, match="out of bounds"):
        execute(text, [10], [0] * 4)


def test_dynamic_sizes_must_agree():
    with pytest.raises(Fault, match="loop d0 has size 2 in operand 0, but 3 in operand 1") as fault:
        execute(
            generic(["i", "i"], "p", ["?xi32"], ["?xi32"], "linalg.yield %a : i32"), [1, 2], [0] * 3
        )
    assert fault.value.source.line == 2


def test_lanes_branch_apart_and_a_guarded_read_does_not_fault():
    body = """%i = linalg.index 0 : index
      %two = arith.constant 2 : index
      %inside = arith.cmpi ult, %i, %two : index
      %v = scf.if %inside -> i32 { %x = tensor.extract %t0[%i] : tensor<2xi32>  scf.yield %x : i32 }
           else { scf.yield %b : i32 }
      linalg.yield %v : i32"""
    assert outputs(generic(["0", "i"], "p", ["2xi32"], ["4xi32"], body), [7, 8], [1, 2, 3, 4]) == [
        [7, 8, 3, 4]
    ]


def test_each_lane_loops_as_long_as_it_needs():
    body = """%zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %sum = scf.for %n = %zero to %a step %one iter_args(%s = %zero) -> i32 : i32 {
        %t = arith.addi %s, %n : i32  scf.yield %t : i32 }
      linalg.yield %sum : i32"""
    assert outputs(generic(["i", "i"], "p", ["4xi32"], ["4xi32"], body), [5, 0, 3, 5], [0] * 4) == [
        [10, 0, 3, 10]
    ]


def test_a_body_with_tensor_ops_runs_point_by_point():
    body = """%pair = tensor.from_elements %a, %b : tensor<2xi32>
      %i = linalg.index 0 : index
      %v = tensor.extract %pair[%i] : tensor<2xi32>
      linalg.yield %v : i32"""
    assert outputs(generic(["i", "i"], "p", ["2xi32"], ["2xi32"], body), [1, 2], [3, 4]) == [[1, 4]]


@pytest.mark.parametrize(
    ("element", "bound"), [("i8", 2**7), ("i32", 2**10), ("i32", 2**31), ("i64", 2**63)]
)
def test_an_integer_matmul_wraps_exactly(element, bound):
    a, b, c = RANDOM.integers(-bound, bound, (3, 9, 9), dtype_of(element))
    assert outputs(named("matmul", *[f"9x9x{element}"] * 3), a, b, c) == [(a @ b + c).tolist()]


def test_a_narrow_matmul_rounds_its_accumulator():
    text = named("matmul", "2x300xbf16", "300x2xbf16", "2x2xbf16")
    assert outputs(text, np.ones((2, 300)), np.ones((300, 2)), np.zeros((2, 2))) == [
        [[256] * 2] * 2
    ]


def test_a_convolution_in_several_chunks(monkeypatch):
    monkeypatch.setattr("ir.reference.linalg.nest._MATRIX_ELEMENTS", 100)
    x, w = RANDOM.integers(-9, 9, (2, 3, 11, 9)), RANDOM.integers(-9, 9, (4, 3, 3, 2))
    op = "conv_2d_nchw_fchw {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}"
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))[:, :, ::2, :, :, ::2]
    text = named(op, "2x3x11x9xf32", "4x3x3x2xf32", "2x4x5x7xf32")
    assert outputs(text, x, w, np.zeros((2, 4, 5, 7))) == [
        np.einsum("nchwij,fcij->nfhw", windows, w).tolist()
    ]


def test_softmax():
    x = RANDOM.normal(size=(3, 4)) + 500
    (result,) = execute(named("softmax dimension(0)", "3x4xf64", "3x4xf64"), x, x).outputs
    np.testing.assert_allclose(result, np.exp(x) / np.exp(x).sum(0))


def test_pack_pads_and_permutes_and_unpack_undoes_it():
    layout = "outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [%n, 2]"
    text = f"""func.func @f(%x: tensor<3x5xi32>, %n: index, %p: tensor<?x2x?x2xi32>) -> (tensor<?x2x?x2xi32>, tensor<3x5xi32>) {{
      %pad = arith.constant -1 : i32
      %packed = linalg.pack %x padding_value(%pad : i32) {layout} into %p : tensor<3x5xi32> -> tensor<?x2x?x2xi32>
      %e = tensor.empty() : tensor<3x5xi32>
      %back = linalg.unpack %packed {layout} into %e : tensor<?x2x?x2xi32> -> tensor<3x5xi32>
      return %packed, %back : tensor<?x2x?x2xi32>, tensor<3x5xi32> }}"""
    x = np.arange(15).reshape(3, 5)
    tiles = np.pad(x, 1, constant_values=-1)[1:, 1:].reshape(2, 2, 2, 3).transpose(2, 0, 3, 1)
    assert outputs(text, x, 3, np.zeros((2, 2, 3, 2))) == [tiles.tolist(), x.tolist()]


def test_a_transpose_in_place_goes_wrong_as_its_loops_would():
    text = """func.func @f(%m: memref<2x2xi32>) {
      linalg.transpose ins(%m : memref<2x2xi32>) outs(%m : memref<2x2xi32>) permutation = [1, 0]
      return }"""
    assert outputs(text, [[1, 2], [3, 4]]) == [[[1, 3], [3, 4]]]


@pytest.mark.parametrize("element", ["f16", "f32"])
def test_a_matmul_of_splats_is_one_sum_in_the_order_of_its_loop(element):
    dtype = dtype_of(element)
    a, b, c = (np.broadcast_to(np.array(x, dtype), (1000, 1000)) for x in (3, 0.1, 0))
    (result,) = execute(named("matmul", *[f"1000x1000x{element}"] * 3), a, b, c, limit=20).outputs
    assert result.shape == (1000, 1000)
    assert (result == np.add.accumulate(a[0] * b[0])[-1]).all()
