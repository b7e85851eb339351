import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir import reference
from ir.compare import compare
from ir.load import parse
from passes.base import Pass
from passes.pipeline import parse_pipeline
from tests.workbench.verify.programs import (
    Stamp,
    SwapSubtraction,
    elementwise,
    judge,
    linalg_sum,
    loop_sum,
    stages,
    variance,
    verifier,
)
from workbench import backends
from workbench.trace import Trace
from workbench.verify import Options, Verifier, expectations, verify_trace
from workbench.verify.search import first_wrong

T = "tensor<64xf32>"
RIGHT = elementwise("math.exp %a", "arith.subf %0, %b", "math.tanh %1")
SWAPPED = elementwise("math.exp %a", "arith.subf %b, %0", "math.tanh %1")
OPAQUE = elementwise(f'"other.op"(%a) : ({T}) -> {T}')


def verdicts(checker):
    return [checker.step(index).verdict for index in range(1, len(checker.trace))]


def test_a_mismatch_names_the_op_the_element_and_the_command():
    step = judge(RIGHT, SWAPPED, seed=3)
    assert (step.first_bad_op.name, step.first_bad_op.line) == ("arith.subf", 3)
    worst = step.outputs[0].worst
    assert worst.actual == pytest.approx(-worst.expected, rel=1e-4)
    assert f"element {list(worst.index)}" in step.reason
    assert step.command == "irwb verify v0.mlir --against v1.mlir --seed=3"
    assert pickle.loads(pickle.dumps(step)) == step


def test_the_bad_op_is_followed_through_lineage():
    trace = Trace(parse(variance(16).replace("%s0, %s0", "%s0, %in0")), stages(SwapSubtraction()))
    op = trace[1].after.ops[Verifier(trace).step(1).first_bad_op.id]
    assert [inner.name for inner in op.body.ops][:2] == ["arith.subf", "arith.mulf"]


def test_a_return_of_the_wrong_value_is_blamed():
    assert judge(RIGHT, RIGHT.replace("return %2", "return %1")).first_bad_op.name == "func.return"


def test_steps_after_a_mismatch_are_not_blamed_for_it():
    negated = elementwise("math.exp %a", "arith.negf %0", "arith.addf %b, %1", "math.tanh %2")
    worse = elementwise("math.exp %a", "math.tanh %0")
    found = verdicts(verifier(RIGHT, SWAPPED, negated, worse))
    assert found == ["mismatch", "exact", "mismatch"]


def test_it_goes_on_past_a_step_that_cannot_run():
    checker = verifier(RIGHT, OPAQUE, RIGHT, OPAQUE, SWAPPED)
    assert verdicts(checker) == ["unchecked", "exact", "unchecked", "mismatch"]
    assert "v1.mlir:2" in checker.step(1).reason and "other.op" in checker.step(1).reason
    assert "any step after 2" in checker.step(4).reason


def test_the_first_snapshot_that_runs_is_the_baseline():
    assert verdicts(verifier(OPAQUE, RIGHT, RIGHT, SWAPPED)) == ["unchecked", "exact", "mismatch"]


def test_an_unchanged_step_costs_no_run(monkeypatch):
    monkeypatch.delattr(reference, "run")
    assert verdicts(Verifier(Trace(parse(RIGHT), parse_pipeline("cse")))) == ["exact"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("func.func @f(%a: f32) { return }", "it has no results"),
        (elementwise("arith.addf %a, %k", k="0x7FC00000"), "NaN"),
        (elementwise(f"tensor.empty() : {T}"), "unset"),
        (loop_sum(4, stop=5), "fails on every input tried"),
        ("func.func private @f()", "no function"),
        (elementwise("arith.negf %a", type="tensor<100000000x100000000xf32>"), "GB"),
    ],
)
def test_nothing_compared_is_unchecked(text, reason):
    step = judge(text, text)
    assert step.verdict == "unchecked"
    assert reason in step.reason


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        (loop_sum(4), loop_sum(4, stop=5), "out of bounds"),
        (RIGHT, elementwise(f"tensor.empty() : {T}", "arith.addf %0, %a"), "is unset"),
        (loop_sum(4), loop_sum(5), "argument 0 was tensor<4xf32> and is now tensor<5xf32>"),
        (RIGHT, loop_sum(4), "took 3 arguments and now takes 1"),
        (RIGHT, elementwise(f"arith.extf %a : {T} to tensor<64xf64>", result="tensor<64xf64>"), "was float32 and is now float64"),
        (RIGHT + "\n" + loop_sum(4), loop_sum(4), "@f is gone"),
    ],
)  # fmt: skip
def test_faults_and_changed_signatures_are_mismatches(before, after, reason):
    step = judge(before, after)
    assert step.verdict == "mismatch"
    assert reason in step.reason


def test_a_demotion_is_unchecked_and_the_steps_after_it_are_still_judged():
    wide = "func.func @f(%x: f64) -> f64 { %y = arith.negf %x : f64  return %y : f64 }"
    narrow = wide.replace("f64", "f32")
    versions = [
        narrow,
        narrow.replace("%x :", "%x {same} :"),
        narrow.replace("arith.negf", "math.absf"),
    ]
    verifier = Verifier(Trace(parse(wide), [parse(text) for text in versions]))
    assert [verifier.step(i).verdict for i in (1, 2, 3)] == ["unchecked", "exact", "mismatch"]
    assert "f64 is demoted to f32" in verifier.step(1).reason


def test_a_read_out_of_bounds_names_its_op():
    assert judge(loop_sum(4), loop_sum(4, stop=5)).first_bad_op.name == "tensor.extract"


@dataclass(frozen=True)
class Crash(Pass):
    name = "crash"

    def run(self, rewriter):
        raise ValueError("no good")


def test_a_crashed_pass_is_a_mismatch():
    checker = Verifier(Trace(parse(RIGHT), stages(Stamp(1), Crash(), Stamp(2))))
    assert verdicts(checker) == ["exact", "mismatch", "exact"]
    assert "no good" in checker.first_bad().reason


def test_every_public_function_is_checked():
    step = judge(loop_sum(4) + "\n" + RIGHT, loop_sum(4) + "\n" + SWAPPED)
    assert (step.verdict, step.function) == ("mismatch", "f")
    assert "--function=f" in step.command


def test_a_function_that_the_step_left_alone_need_not_run():
    other = OPAQUE.replace("@f", "@other") + "\n"
    assert judge(other + linalg_sum(8), other + loop_sum(8)).verdict == "exact"


def test_a_changed_callee_counts_against_its_caller():
    def program(callee):
        private = callee.replace("func.func @f", "func.func private @callee")
        caller = elementwise(f"func.call @callee(%a, %b, %c) : ({T}, {T}, {T}) -> {T}")
        return "\n".join([private, caller, loop_sum(4)])

    assert judge(program(RIGHT), program(SWAPPED)).first_bad_op.name == "arith.subf"


def test_what_a_buffer_holds_afterwards_is_compared():
    def program(value):
        return f"""func.func @f(%m: memref<4xf32>) {{
          %k = arith.constant {value} : f32
          linalg.fill ins(%k : f32) outs(%m : memref<4xf32>)
          return }}"""

    step = judge(program(1.0), program(2.0))
    assert "argument 0" in step.reason
    assert step.first_bad_op.name == "linalg.fill"


def test_what_a_check_op_looks_at_is_compared():
    def program(op):
        return f"""func.func @f() {{
          %a = util.unfoldable_constant dense<[1.0, 2.0]> : tensor<2xf32>
          %b = arith.{op} %a, %a : tensor<2xf32>
          check.expect_almost_eq_const(%b, dense<[2.0, 4.0]> : tensor<2xf32>) : tensor<2xf32>
          return }}"""

    assert verdicts(verifier(*map(program, ["addf", "addf", "mulf"]))) == ["exact", "mismatch"]


def test_a_lowering_is_checked_against_the_framework_s_own_meaning(shared):
    step = Verifier(Trace.open(shared / "cases/torch_pad_dynamic.mlir", "to-linalg")).step(1)
    assert step.verdict == "mismatch"
    assert step.inputs.endswith("i64=0, i64=0")


def test_a_lowering_may_round_inside_a_framework_s_op():
    x = "!torch.vtensor<[?,32],f32>"
    text = f"""func.func @f(%x: {x}, %y: {x}) -> {x} {{
      %none = torch.constant.str "none"
      %one = torch.constant.int 1
      %sum = torch.aten.add.Tensor %x, %y, %one : {x}, {x}, !torch.int -> {x}
      %0 = torch.aten.gelu %sum, %none : {x}, !torch.str -> {x}
      return %0 : {x} }}"""
    step = Verifier(Trace(parse(text), parse_pipeline("to-linalg"))).step(1)
    assert step.verdict == "rounding", step.reason


@given(st.lists(st.booleans(), min_size=1, max_size=200), st.integers(0, 200))
def test_bisection_finds_the_first_wrong_step_that_can_be_judged(can_judge, wrong_from):
    asked = set()

    def is_wrong(step):
        asked.add(step)
        return step >= wrong_from if can_judge[step] else None

    steps = range(len(can_judge))
    expected = next((step for step in steps[wrong_from:] if can_judge[step]), None)
    assert first_wrong(steps, is_wrong) == expected
    assert sum(can_judge[step] for step in asked) <= 10


def test_a_long_trace_is_bisected_and_the_rest_not_claimed():
    passes = [*map(Stamp, range(20)), SwapSubtraction(), *map(Stamp, range(20, 30))]
    trace = Trace(parse(RIGHT), stages(*passes))
    found = [step.verdict for step in verify_trace(trace)]
    assert found == ["unchecked"] * 20 + ["mismatch"] + ["unchecked"] * 10
    found = [step.verdict for step in verify_trace(trace, every_step=True)]
    assert found == ["exact"] * 20 + ["mismatch"] + ["exact"] * 10


def test_a_long_trace_that_ends_right_is_checked_throughout():
    passes = [*map(Stamp, range(12)), SwapSubtraction(), SwapSubtraction()]
    found = [step.verdict for step in verify_trace(Trace(parse(RIGHT), stages(*passes)))]
    assert found == ["exact"] * 12 + ["mismatch", "rounding"]


def test_the_arrays_behind_a_verdict():
    checker = verifier(RIGHT, SWAPPED)
    wide, before, after = checker.arrays(1, 0)
    assert (wide.dtype, before.dtype) == (np.float64, np.float32)
    np.testing.assert_array_equal(before, -after)
    operands, results, runs = checker.values_at(1, checker.step(1).first_bad_op.id)
    np.testing.assert_array_equal(results[0], operands[0] - operands[1])
    assert runs == 1


def test_any_iteration_of_an_op_can_be_seen():
    checker = verifier(loop_sum(4), inputs=("4xf32=1,2,3,4",))
    (addition,) = (op for op in checker.trace.start.ops if op.name == "arith.addf")
    assert checker.values_at(0, addition.id, 2) == ([3, 3], [6], 4)


def test_a_backend_that_disagrees_is_at_fault_itself(monkeypatch):
    trace = Trace(parse(RIGHT), stages(Stamp(1)))
    assert Verifier(trace, Options("cpu")).step(1).backend_fault == ""
    launch, other = backends.launch, parse(SWAPPED)
    function = backends.choose_function(other, None)
    monkeypatch.setattr(backends, "launch", lambda _, __, *rest: launch(other, function, *rest))
    step = Verifier(trace, Options("cpu")).step(1)
    assert step.verdict == "exact"
    assert "the cpu backend disagrees with the reference" in step.backend_fault


def test_expectations_allow_any_order_and_no_more():
    x = np.random.default_rng(0).standard_normal(4096).astype(np.float32)
    (found,) = expectations(parse(linalg_sum(4096)), None, [x])
    assert compare(np.asarray(np.cumsum(x[::-1])[-1]), found.expected, found.allowed).ok
    assert not compare(np.asarray(x[1:].sum()), found.expected, found.allowed).ok


def test_in_a_loop_the_op_that_departs_soonest_is_blamed():
    def program(place):
        return f"""func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {{
          %zero = arith.constant 0 : index
          %one = arith.constant 1 : index
          %four = arith.constant 4 : index
          %0 = scf.for %i = %zero to %four step %one iter_args(%t = %x) -> tensor<4xf32> {{
            %next = arith.addi %i, %one : index
            %old = tensor.extract %t[%i] : tensor<4xf32>
            %new = math.exp %old : f32
            %u = tensor.insert %new into %t[{place}] : tensor<4xf32>
            scf.yield %u : tensor<4xf32> }}
          return %0 : tensor<4xf32> }}"""

    for place in ("%one", "%next"):
        assert judge(program("%i"), program(place)).first_bad_op.name == "tensor.insert"


def test_a_wrapper_is_given_what_the_function_behind_it_imports():
    def program(op):
        return f"""util.func private @inner(%view: !hal.buffer_view) -> !hal.buffer_view {{
          %x = hal.tensor.import %view : !hal.buffer_view -> tensor<4xf32>
          %y = math.{op} %x : tensor<4xf32>
          %z = hal.tensor.export %y : tensor<4xf32> -> !hal.buffer_view
          util.return %z : !hal.buffer_view }}
        util.func public @main(%view: !hal.buffer_view) -> !hal.buffer_view {{
          %0 = util.call @inner(%view) : (!hal.buffer_view) -> !hal.buffer_view
          util.return %0 : !hal.buffer_view }}"""

    assert judge(program("sin"), program("cos")).first_bad_op.name == "math.cos"
