import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ir.load import parse
from passes.pipeline import parse_pipeline
from tests.passes.loops.checking import assert_same_values, example, messages, places, run_passes
from tests.passes.loops.random_nests import random_nest
from workbench.trace import Trace
from workbench.verify import Verifier


def fuse(text, shapes=None):
    (step,) = run_passes(text, "fuse-nested-slices")
    assert_same_values(step.before, step.after, shapes)
    return step


def function(arguments, results, body):
    """`T8x4` stands for `tensor<8x4xf32>`, and `%c3` for that constant."""
    constants = sorted(set(re.findall(r"%c(\d+)", body)))
    lines = "".join(f"%c{number} = arith.constant {number} : index\n" for number in constants)
    text = f"func.func @f({arguments}) -> ({results}) {{\n{lines}%zero = arith.constant 0.0 : f32\n{body}\n}}"
    return re.sub(r"\bT([\d?x]+)", r"tensor<\1xf32>", text)


def rows(source, result="%r", target="%o", upper=8):
    """A loop that negates the 2x8 bands of `source`."""
    return f"""{result} = scf.for %i = %c0 to %c{upper} step %c2 iter_args(%a = {target}) -> T8x8 {{
      %s = tensor.extract_slice {source}[%i, 0] [2, 8] [1, 1] : T8x8 to T2x8
      %d = tensor.extract_slice %a[%i, 0] [2, 8] [1, 1] : T8x8 to T2x8
      %n = linalg.map {{ arith.negf }} ins(%s : T2x8) outs(%d : T2x8)
      %w = tensor.insert_slice %n into %a[%i, 0] [2, 8] [1, 1] : T2x8 into T8x8
      scf.yield %w : T8x8
    }}
    """


def square(body, results="T8x8"):
    return function("%x: T8x8, %o: T8x8", results, body)


def matmul_nest(order, before="", after="return %ri : T8x8", lhs="%x"):
    """A perfect nest of three loops, with slices in the innermost only."""
    a, b, c = order
    return square(f"""{before}
    %start = linalg.fill ins(%zero : f32) outs(%o : T8x8) -> T8x8
    %ri = scf.for %{a} = %c0 to %c8 step %c4 iter_args(%a1 = %start) -> T8x8 {{
      %rj = scf.for %{b} = %c0 to %c8 step %c4 iter_args(%a2 = %a1) -> T8x8 {{
        %rk = scf.for %{c} = %c0 to %c8 step %c4 iter_args(%a3 = %a2) -> T8x8 {{
          %l = tensor.extract_slice {lhs}[%i, %k] [4, 4] [1, 1] : T8x8 to T4x4
          %r = tensor.extract_slice %x[%k, %j] [4, 4] [1, 1] : T8x8 to T4x4
          %t = tensor.extract_slice %a3[%i, %j] [4, 4] [1, 1] : T8x8 to T4x4
          %m = linalg.matmul ins(%l, %r : T4x4, T4x4) outs(%t : T4x4) -> T4x4
          %w = tensor.insert_slice %m into %a3[%i, %j] [4, 4] [1, 1] : T4x4 into T8x8
          scf.yield %w : T8x8
        }}
        scf.yield %rk : T8x8
      }}
      scf.yield %rj : T8x8
    }}
    {after}""")


TRANSPOSE = "%p = linalg.transpose ins(%x : T8x8) outs(%o : T8x8) permutation = [1, 0]\n"


def test_a_chain_of_producers_and_a_consumer_reach_the_inner_loop():
    step = fuse(example("nested_slices").replace("2048", "256"))
    assert places(step.after, "linalg.map") == [(2, (4, 256))] * 4
    assert [len(op.results) for op in step.after.ops if op.name.startswith("scf.for")] == [1, 1, 0]
    assert step.rewrites[-1].message == (
        "moved producer %gap (linalg.map, line 7) into level 2 (scf.for, line 13): "
        "offsets [i + j, 0], sizes [4, 256]"
    )


def test_every_rewrite_leaves_a_right_program_and_keeps_lineage():
    step = fuse(example("nested_slices").replace("2048", "256"))
    assert len(step.rewrites) == 6
    for count in range(len(step.rewrites)):
        assert_same_values(step.before, step.after_rewrites(count))
    names = [op.source.name for op in step.after.ops if op.name == "linalg.map"]
    assert names == ["%gap", "%distance", "%product", "%result"]


def test_unpack_stops_where_its_inner_tiles_would_be_split():
    step = fuse(example("unpack_stop"))
    assert places(step.after, "linalg.unpack") == [(1, (32, 64))]
    assert messages(step, "declined") == [
        "%plain (linalg.unpack, line 8) stays at level 1 (scf.for, line 9) and does not enter "
        "level 2 (scf.for, line 12): the 32x16 tile is not an aligned multiple of the 32x32 "
        "inner tile on axis 1, so it would split inner tiles"
    ]


def test_reduce_stops_at_the_last_level_with_whole_rows():
    step = fuse(example("reduce_stop"))
    assert places(step.after, "linalg.reduce") == [(1, (64,))]
    (message,) = messages(step, "declined")
    assert "does not enter level 2" in message
    assert "holds 64 of the 256 elements of the reduced dimension d1" in message


@pytest.mark.parametrize(
    ("order", "place"), [("ijk", (2, (4, 4))), ("ikj", (1, (4, 8))), ("kij", (0, (8, 8)))]
)
def test_fill_never_enters_the_reduction_loop(order, place):
    step = fuse(matmul_nest(order))
    assert places(step.after, "linalg.fill") == [place]
    (message,) = messages(step, "declined")
    assert f"does not enter level {order.index('k') + 1}" in message
    assert "would start the accumulator anew" in message


def test_a_consumer_waits_for_the_reduction_loop_and_frees_the_intermediate():
    after = "%y = linalg.map { math.absf } ins(%ri : T8x8) outs(%o : T8x8)\nreturn %y : T8x8"
    step = fuse(matmul_nest("ijk", after=after))
    assert places(step.after, "linalg.map") == places(step.after, "linalg.fill") == [(2, (4, 4))]
    assert [len(op.results) for op in step.after.ops if op.name == "scf.for"] == [1, 1, 1]
    assert "final only when that loop ends" in messages(step, "declined")[0]


@pytest.mark.parametrize(("order", "place"), [("ikj", (2, (4, 4))), ("jik", (0, (8, 8)))])
def test_a_producer_is_not_sunk_into_a_loop_that_would_recompute_it(order, place):
    step = fuse(matmul_nest(order, before=TRANSPOSE, lhs="%p"))
    assert places(step.after, "linalg.transpose") == [place]
    assert any("would only recompute it" in message for message in messages(step, "declined"))


def test_the_nest_yields_a_producer_that_has_later_users():
    step = fuse(square(TRANSPOSE + rows("%p") + "return %r, %p : T8x8, T8x8", "T8x8, T8x8"))
    assert places(step.after, "linalg.transpose") == [(1, (2, 8))]
    assert "also yields it whole" in step.rewrites[0].message


def test_a_cheap_producer_is_copied_where_the_nest_makes_only_part_of_it():
    body = TRANSPOSE + rows("%p", upper=6) + "return %r, %p : T8x8, T8x8"
    step = fuse(square(body, "T8x8, T8x8"))
    assert places(step.after, "linalg.transpose") == [(0, (8, 8)), (1, (2, 8))]


def test_a_matmul_is_never_computed_twice():
    product = "%p = linalg.matmul ins(%x, %x : T8x8, T8x8) outs(%o : T8x8) -> T8x8\n"
    step = fuse(square(product + rows("%p", upper=6) + "return %r, %p : T8x8, T8x8", "T8x8, T8x8"))
    assert not step.changed
    assert "would be computed twice" in messages(step, "declined")[0]


@pytest.mark.parametrize(
    "body",
    [
        TRANSPOSE + rows("%x", target="%p", upper=6) + "return %r : T8x8",
        rows("%x", "%q", upper=6) + TRANSPOSE.replace("%x", "%q") + "return %p : T8x8",
    ],
)
def test_tiles_that_miss_part_of_the_tensor_stop_both_directions(body):
    step = fuse(square(body))
    assert not step.changed
    assert "add up to offsets [0, 0], sizes [6, 8]" in messages(step, "declined")[0]


def test_a_consumer_that_reads_one_result_through_two_maps_stays():
    body = """%y = linalg.generic {iterator_types = ["parallel", "parallel"], indexing_maps = [
        affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>]}
        ins(%r, %r : T8x8, T8x8) outs(%o : T8x8) {
      ^bb0(%a: f32, %b: f32, %unused: f32):
        %sum = arith.addf %a, %b : f32
        linalg.yield %sum : f32
    } -> T8x8
    return %y : T8x8"""
    step = fuse(square(rows("%x") + body))
    assert not step.changed
    assert "one result through two different maps" in messages(step, "declined")[0]
    one_tile = rows("%x").replace("step %c2", "step %c8").replace("2, 8]", "8, 8]")
    assert places(
        fuse(square(one_tile.replace("T2x8", "T8x8") + body)).after, "linalg.generic"
    ) == [(1, (8, 8))]


def test_rank_reducing_and_strided_slices_combine():
    body = """%e = tensor.empty() : T4x12
    %p = linalg.transpose ins(%x : T12x4) outs(%e : T4x12) permutation = [1, 0]
    %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%a = %o) -> T3 {
      %row = tensor.extract_slice %p[%i, 1] [1, 6] [1, 2] : T4x12 to T6
      %b = scf.for %j = %c0 to %c2 step %c1 iter_args(%t = %a) -> T3 {
        %s = tensor.extract_slice %row[%j] [3] [2] : T6 to T3
        %n = linalg.map { arith.subf } ins(%s, %t : T3, T3) outs(%t : T3)
        scf.yield %n : T3
      }
      scf.yield %b : T3
    }
    return %r : T3"""
    step = fuse(function("%x: T12x4, %o: T3", "T3", body))
    assert places(step.after, "linalg.generic") == [(2, (3,))]
    assert step.rewrites[-1].message.endswith("offsets [i, 2*j + 1], sizes [1, 3], strides [1, 4]")


@pytest.mark.parametrize("size", [0, 7, 8])
def test_ragged_tiles_of_a_dynamic_size(size):
    body = """%n = tensor.dim %x, %c0 : T?
    %e = tensor.empty(%n) : T?
    %p = linalg.map { math.sqrt } ins(%x : T?) outs(%e : T?)
    %count = affine.apply affine_map<()[n] -> (n ceildiv 4)>()[%n]
    %r = scf.forall (%i) in (%count) shared_outs(%a = %p) -> T? {
      %at = arith.muli %i, %c4 : index
      %left = arith.subi %n, %at : index
      %size = arith.minsi %left, %c4 : index
      %s = tensor.extract_slice %a[%at] [%size] [1] : T? to T?
      %m = linalg.map { arith.negf } ins(%s : T?) outs(%s : T?)
      scf.forall.in_parallel { tensor.parallel_insert_slice %m into %a[%at] [%size] [1] : T? into T? }
    }
    %again = tensor.dim %r, %c0 : T?
    %f = tensor.empty(%again) : T?
    %y = linalg.map { arith.addf } ins(%r, %x : T?, T?) outs(%f : T?)
    return %y : T?"""
    step = fuse(function("%x: T?", "T?", body), [[size]])
    assert places(step.after, "linalg.map") == [(1, (None,))] * 3


def test_a_convolution_gets_the_window_of_its_tile():
    body = """%e = tensor.empty() : T10
    %p = linalg.map { math.sqrt } ins(%x : T10) outs(%e : T10)
    %q = linalg.conv_1d ins(%p, %w : T10, T3) outs(%o : T8) -> T8
    %r = scf.forall (%i) = (0) to (8) step (4) shared_outs(%a = %o) -> T8 {
      %s = tensor.extract_slice %q[%i] [4] [1] : T8 to T4
      scf.forall.in_parallel { tensor.parallel_insert_slice %s into %a[%i] [4] [1] : T4 into T8 }
    }
    return %r : T8"""
    step = fuse(function("%x: T10, %w: T3, %o: T8", "T8", body))
    assert places(step.after, "linalg.conv_1d") == [(1, (4,))]
    assert places(step.after, "linalg.map") == [(1, (6,))]


@pytest.mark.parametrize(("inner", "place"), [(2, (1, (1, 8, 2))), (4, (0, (2, 8, 4)))])
def test_pack_joins_a_loop_whose_tile_is_a_multiple(inner, place):
    packed = f"T{8 // inner}x8x{inner}"
    body = f"""%e = tensor.empty() : {packed}
    %p = linalg.pack %r inner_dims_pos = [0] inner_tiles = [{inner}] into %e : T8x8 -> {packed}
    %y = linalg.copy ins(%p : {packed}) outs(%e : {packed}) -> {packed}
    return %y : {packed}"""
    step = fuse(square(rows("%x") + body, packed))
    assert places(step.after, "linalg.pack") == places(step.after, "linalg.copy") == [place]


def test_an_op_with_no_tiling_rule_is_reported():
    softmax = "%p = linalg.softmax dimension(1) ins(%x : T8x8) outs(%o : T8x8) -> T8x8\n"
    step = fuse(square(softmax + rows("%p") + "return %r : T8x8"))
    assert not step.changed
    assert "no rule for tiling this linalg.softmax" in messages(step, "declined")[0]


@pytest.mark.parametrize("body", [TRANSPOSE + "return %p : T8x8", rows("%x") + "return %r : T8x8"])
def test_quiet_where_there_is_nothing_to_do(body):
    step = fuse(square(body))
    assert not step.changed
    assert not step.remarks


@settings(max_examples=100)
@given(st.integers(0, 10**6))
def test_random_nests_keep_their_values(seed):
    fuse(*random_nest(seed))


def test_the_known_cases(shared):
    step = fuse((shared / "cases/nested_slices.mlir").read_text())
    assert places(step.after, "linalg.map") == [(2, (16, 512))] * 2
    step = fuse((shared / "corpus/fusion/fill_into_matmul_nest.mlir").read_text())
    assert places(step.after, "linalg.fill") == [(3, (64, 64))]
    step = fuse((shared / "corpus/fusion/consumer_coverage.mlir").read_text())
    assert [depth for depth, _ in places(step.after, "linalg.generic")] == [0, 1, 1, 0]


def test_a_nest_that_carries_several_results_can_be_verified():
    body = (
        TRANSPOSE
        + """%r = scf.forall (%i) in (8) shared_outs(%a = %o) -> T8x8 {
      %s = tensor.extract_slice %p[%i, 0] [1, 8] [1, 1] : T8x8 to T8
      scf.forall.in_parallel { tensor.parallel_insert_slice %s into %a[0, %i] [8, 1] [1, 1] : T8 into T8x8 }
    }
    return %r, %p : T8x8, T8x8"""
    )
    trace = Trace(parse(square(body, "T8x8, T8x8")), parse_pipeline("fuse-nested-slices"))
    assert places(trace[1].after, "linalg.generic") == [(1, (8,))]
    assert Verifier(trace).step(1).verdict == "exact"
