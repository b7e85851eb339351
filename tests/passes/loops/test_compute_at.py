import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ir.load import parse
from passes.compute_at.flow import ATTRIBUTE, Flow
from passes.compute_at.sharing import Sharing, written_positions
from passes.pipeline import parse_pipeline
from tests.passes.loops.checking import assert_same_values, example, messages, places, run_passes
from tests.passes.loops.random_dags import has_good_order, random_dag
from workbench.trace import Trace
from workbench.verify import Verifier

BOTH = "reorder-exprs,lower-compute-at"
INLINE = "reorder-exprs{inline=true},lower-compute-at"
SOFTMAX = example("softmax_order").replace("2048x2048", "3x5").replace("2048", "3")
seeds = st.integers(0, 10**6)


def lower(text, pipeline=BOTH, shapes=None):
    reordered, lowered = run_passes(text, pipeline)
    assert_same_values(reordered.before, lowered.after, shapes)
    return reordered, lowered


def order(snapshot):
    return [op.source.name for op in snapshot.ops if op.dialect == "linalg" and op.regions]


def verdict(text, pipeline):
    return Verifier(Trace(parse(text), parse_pipeline(pipeline))).step(-1).verdict


def program(*lines, result="%y", type="4x5"):
    """Each line is `name op operands... position`, on 4x5 tensors unless it sums or spreads."""
    full, rows = "tensor<4x5xf32>", "tensor<4xf32>"
    text = f"func.func @f(%x: {full}, %v: {rows}, %e: {full}) -> tensor<{type}xf32> {{\n"
    for line in lines:
        name, op, *operands, position = line.split()
        ins = f"ins({', '.join(operands)} : {', '.join([full] * len(operands))})"
        spelled = {
            "sum": f"reduce {{ arith.addf }} {ins} outs(%v : {rows}) dimensions = [1]",
            "spread": f"broadcast ins({operands[0]} : {rows}) outs(%e : {full}) dimensions = [1]",
        }.get(op, f"map {{ arith.{op} }} {ins} outs(%e : {full})")
        text += f"{name} = linalg.{spelled} {{{ATTRIBUTE} = {position}}}\n"
    return text + f"return {result} : tensor<{type}xf32>\n}}"


def test_an_op_in_between_moves_out_and_the_inlined_value_takes_one_element():
    reordered, lowered = lower(example("blocked_order"))
    assert order(reordered.after) == ["%floor", "%square", "%sum"]
    assert places(lowered.after, "linalg.map") == [(0, (6,)), (1, (1,)), (1, (1,))]
    assert ATTRIBUTE not in lowered.after.text


def test_a_bad_order_is_refused():
    (step,) = run_passes(example("blocked_order"), "lower-compute-at")
    assert not step.changed
    assert messages(step, "declined") == [
        "cannot lower this order: %square (linalg.map, line 4) is made in shared loop 1 and used "
        "by %sum (linalg.map, line 6), but %floor (linalg.map, line 5) stands between them and "
        "ends that loop, so the use would read a stale buffer that holds only the last "
        "iteration; run reorder-exprs first"
    ]


@pytest.mark.parametrize("operands", ["%numerator, %denominator", "%denominator, %numerator"])
def test_softmax_miscompiles_unchecked_and_verifies_once_reordered(operands):
    text = SOFTMAX.replace("%numerator, %denominator", operands)
    assert verdict(text, "lower-compute-at{unchecked=true}") == "mismatch"
    assert verdict(text, BOTH) in ("exact", "rounding")


@pytest.mark.parametrize("operands", ["%deep %shallow", "%shallow %deep"])
def test_the_shallower_producer_comes_first(operands):
    text = program("%deep negf %x 2", "%shallow mulf %x %x 1", f"%y subf {operands} 0")
    reordered, lowered = lower(text)
    assert order(reordered.after) == ["%shallow", "%deep", "%y"]
    assert places(lowered.after, "linalg.map") == [(1, (1, 5)), (2, (1, 1)), (2, (1, 1))]


def test_a_good_order_is_left_alone():
    reordered, lowered = lower(
        program("%a negf %x 2", "%b negf %a 2", "%c mulf %a %a 2", "%y addf %b %c 0")
    )
    assert not reordered.changed
    assert not reordered.remarks
    assert places(lowered.after, "linalg.map") == [(2, (1, 1))] * 4


def test_where_no_order_exists_the_cycle_is_shown():
    text = program(
        "%a negf %x 1", "%s sum %a 0", "%t negf %x 0", "%b spread %s 0", "%y addf %a %b 0"
    )
    reordered, lowered = run_passes(text, BOTH)
    assert not lowered.changed
    assert messages(reordered, "declined") == [
        "no order keeps the shared loops contiguous: %s (linalg.reduce, line 3) → must finish "
        "before %b (linalg.broadcast, line 5) → must finish before %y (linalg.map, line 6) → "
        "shares loop 1 with %s (linalg.reduce, line 3)"
    ]


def test_a_sum_cannot_be_used_in_the_loop_that_adds_it_up():
    text = program("%a negf %x 2", "%s sum %a 1", "%b spread %s 2", "%y addf %a %b 0")
    reordered, lowered = run_passes(text, BOTH)
    assert not lowered.changed
    assert "shares loop 2 with %s" in messages(reordered, "declined")[0]
    assert verdict(text, "lower-compute-at{unchecked=true}") == "mismatch"


def test_a_rank_0_value_that_feeds_a_reduction_and_its_result():
    text = """func.func @f(%x: tensor<6xf32>, %s: tensor<f32>) -> tensor<f32> {
      %e = tensor.empty() : tensor<6xf32>
      %a = linalg.map { arith.negf } ins(%x : tensor<6xf32>) outs(%e : tensor<6xf32>) {irwb.compute_at = 1}
      %k = linalg.map { math.sqrt } ins(%s : tensor<f32>) outs(%s : tensor<f32>)
      %b = linalg.broadcast ins(%k : tensor<f32>) outs(%e : tensor<6xf32>) dimensions = [0] {irwb.compute_at = 1}
      %c = linalg.map { arith.mulf } ins(%a, %b : tensor<6xf32>, tensor<6xf32>) outs(%e : tensor<6xf32>) {irwb.compute_at = 1}
      %t = linalg.reduce { arith.addf } ins(%c : tensor<6xf32>) outs(%s : tensor<f32>) dimensions = [0]
      %y = linalg.map { arith.addf } ins(%t, %k : tensor<f32>, tensor<f32>) outs(%s : tensor<f32>)
      return %y : tensor<f32>
    }"""
    reordered, lowered = lower(text)
    assert order(reordered.after) == ["%k", "%a", "%b", "%c", "%t", "%y"]
    assert places(lowered.after, "linalg.reduce") == [(1, ())]


@pytest.mark.parametrize(
    ("position", "cause"),
    [("2", "its loop d1 reduces"), ("-1", "not an integer ≥ 0"), ('"1"', "not an integer ≥ 0")],
)
def test_an_impossible_position_is_reported(position, cause):
    _, lowered = lower(program(f"%s sum %x {position}", "%y spread %s 0"))
    (message,) = messages(lowered, "declined")
    assert cause in message


def test_side_effects_keep_their_order():
    text = example("blocked_order").replace("  %floor =", '  "io.first"() : () -> ()\n  %floor =')
    text = text.replace("  %sum =", '  "io.second"(%floor) : (tensor<6xf32>) -> ()\n  %sum =')
    _, lowered = run_passes(text, BOTH)
    names = [op.name for op in lowered.after.ops if op.name.startswith(("io.", "scf.forall"))]
    assert names[:3] == ["io.first", "io.second", "scf.forall"]


def test_inline_chooses_the_deepest_positions():
    text = program("%a negf %x 0", "%s sum %a 0", "%b spread %s 0", "%y divf %a %b 0")
    reordered, lowered = lower(text.replace(f"{{{ATTRIBUTE} = 0}}", ""), INLINE)
    chosen = {
        op.source.name: op.attributes[ATTRIBUTE]
        for op in reordered.after.ops
        if ATTRIBUTE in op.attributes
    }
    assert chosen == {"%a": 1, "%s": 1, "%b": 2}
    assert len(lowered.rewrites) == 1


def test_inline_leaves_a_matmul_whole():
    text = """func.func @f(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
      %a = linalg.map { arith.negf } ins(%x : tensor<4x4xf32>) outs(%x : tensor<4x4xf32>)
      %y = linalg.matmul ins(%a, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
      return %y : tensor<4x4xf32>
    }"""
    reordered, lowered = run_passes(text, INLINE)
    assert not lowered.changed
    assert "reuses its data" in messages(reordered, "declined")[0]


def test_a_long_chain_needs_no_recursion():
    chain = [f"%t{n + 1} negf %t{n} 2" for n in range(1200)]
    text = program("%t0 negf %x 2", *chain, "%late negf %x 0", "%y addf %t1200 %late 0")
    reordered, lowered = run_passes(text, BOTH)
    assert len(reordered.rewrites) == len(lowered.rewrites) == 1


def test_quiet_without_positions():
    assert not any(
        step.changed or step.remarks for step in run_passes(example("reduce_stop"), BOTH)
    )


@settings(max_examples=60)
@given(seeds)
def test_random_graphs_keep_their_values(seed):
    text, shapes = random_dag(seed)
    reordered, lowered = lower(text, BOTH, shapes)
    is_refused = any("cannot lower" in message for message in messages(lowered, "declined"))
    assert is_refused == bool(messages(reordered, "declined"))
    assert_same_values(reordered.before, reordered.after_rewrites(1), shapes)


@settings(max_examples=30)
@given(seeds)
def test_inline_always_leaves_an_order(seed):
    text, shapes = random_dag(seed, ops=8, annotated=False)
    _, lowered = lower(text, INLINE, shapes)
    assert not messages(lowered, "declined")


@settings(max_examples=100)
@given(seeds)
def test_an_order_is_found_exactly_when_brute_force_finds_one(seed):
    (step,) = run_passes(random_dag(seed, plain=True)[0], "reorder-exprs")
    flow = Flow(step.before.ops[1].body)
    exists = has_good_order(Sharing(flow, written_positions(flow)[0]))
    assert exists == (not messages(step, "declined"))


def test_the_known_case(shared):
    text = (shared / "cases/compute_at_order.mlir").read_text()
    assert order(lower(text)[0].after) == ["%t2", "%t1", "%t3"]
    assert verdict(text, "lower-compute-at{unchecked=true}") == "mismatch"


def test_a_graph_region_with_a_cycle_is_left_alone():
    op = "{} = linalg.copy {{irwb.compute_at = 1}} ins({} : tensor<?xf32>) outs({} : tensor<?xf32>) -> tensor<?xf32>\n"
    steps = run_passes(op.format("%a", "%b", "%b") + op.format("%b", "%a", "%a"), BOTH)
    assert not any(step.changed for step in steps)


def test_an_inlined_value_that_a_later_block_uses_is_assembled_for_it():
    text = program("%t negf %x 2", "%y addf %t %x 0", result="%t")
    _, lowered = lower(text.replace("return", "cf.br ^next\n^next: return"))
    assert [depth for depth, _ in places(lowered.after, "linalg.map")] == [2, 2]


def test_a_position_on_an_op_without_loops_is_reported():
    line = f"%t = arith.negf %x {{{ATTRIBUTE} = 1}} : tensor<4x5xf32>\n"
    text = program("%y addf %t %x 0").replace(f" {{{ATTRIBUTE} = 0}}", "")
    _, lowered = lower(text.replace("%y =", f"{line}%y ="))
    assert "it is not a structured op" in messages(lowered, "declined")[0]
