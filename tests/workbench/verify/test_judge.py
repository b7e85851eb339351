"""What counts as rounding and what does not."""

import pytest

from benchmarks.mutants.builder import Builder
from tests.workbench.verify.programs import elementwise, judge, linalg_sum, loop_sum, variance

I32 = "tensor<64xi32>"
FLAGS = "tensor<64xi1>"
F32, F16, F64 = (f"tensor<64x{element}>" for element in ("f32", "f16", "f64"))

LEGAL = {
    "reassociated sum": (
        elementwise("arith.addf %a, %b", "arith.subf %0, %c"),
        elementwise("arith.subf %b, %c", "arith.addf %a, %0"),
    ),
    "distributed product": (
        elementwise("arith.subf %a, %b", "arith.mulf %0, %k", k=1.7),
        elementwise("arith.mulf %a, %k", "arith.mulf %b, %k", "arith.subf %0, %1", k=1.7),
    ),
    "fma": (
        elementwise("arith.mulf %a, %b", "arith.addf %0, %c"),
        elementwise("math.fma %a, %b, %c"),
    ),
    "reciprocal, then cancellation": (
        elementwise("arith.divf %a, %k", "arith.divf %b, %k", "arith.subf %0, %1", k=3.0),
        elementwise("arith.mulf %a, %r", "arith.divf %b, %k", "arith.subf %0, %1", k=3.0, r=1 / 3),
    ),
    "reciprocal, then a threshold": (
        elementwise("arith.mulf %a, %k", "arith.divf %0, %k", "math.floor %1", k=41.0),
        elementwise("arith.mulf %a, %k", "arith.mulf %0, %r", "math.floor %1", k=41.0, r=1 / 41),
    ),
    "constants folded with cancellation": (
        elementwise("arith.addf %j, %k", "arith.subf %0, %j", "arith.mulf %1, %a", j=1.0, k=1.1e-4),
        elementwise("arith.subf %k, %j", "arith.addf %0, %j", "arith.mulf %1, %a", j=1.0, k=1.1e-4),
    ),
    "more accurate than the original": (
        elementwise("arith.addf %a, %k", "arith.subf %0, %k", k=65536.0),
        elementwise("arith.negf %a", "arith.negf %0"),
    ),
    "overflow that depends on order": (
        elementwise("arith.divf %b, %c", "arith.mulf %a, %k", "arith.mulf %1, %0", type=F16, k=200.0),
        elementwise("arith.mulf %a, %k", "arith.mulf %0, %b", "arith.divf %1, %c", type=F16, k=200.0),
    ),
    "a comparison of reordered sums": (
        elementwise("arith.addf %a, %b", "arith.subf %0, %b", f"arith.cmpf ogt, %1, %a : {F32}", result=FLAGS),
        elementwise("arith.subf %a, %b", "arith.addf %0, %b", f"arith.cmpf ogt, %1, %a : {F32}", result=FLAGS),
    ),
    "a square for a power": (
        elementwise("math.powf %a, %k", k=3.0),
        elementwise("arith.mulf %a, %a", "arith.mulf %0, %a"),
    ),
    "a sequential sum for a blocked one": (linalg_sum(1500), loop_sum(1500)),
    "a sequential sum in f64": (linalg_sum(1200, "f64"), loop_sum(1200, "f64", backwards=True)),
    "a sum backwards in bf16": (loop_sum(100, "bf16"), loop_sum(100, "bf16", backwards=True)),
    "a product backwards": (linalg_sum(150, op="mulf"), loop_sum(150, backwards=True, op="mulf")),
}  # fmt: skip

WRONG = {
    "N - 1 for N": (variance(40000), variance(40000, divisor=39999)),
    "N - 1 for N in f16": (variance(100, "f16"), variance(100, "f16", divisor=99)),
    "a dropped element": (linalg_sum(500), loop_sum(500, stop=499)),
    "a dropped element in bf16": (linalg_sum(64, "bf16"), loop_sum(64, "bf16", start=1)),
    "a small epsilon changed": (
        elementwise("arith.mulf %a, %a", "arith.addf %0, %k", "math.rsqrt %1", k=1.1e-5),
        elementwise("arith.mulf %a, %a", "arith.addf %0, %k", "math.rsqrt %1", k=1.1e-6),
    ),
    "a cube's sign": (
        elementwise("math.powf %a, %k", k=3.0),
        elementwise("math.absf %a", "math.powf %0, %k", k=3.0),
    ),
    "NaN no longer spreads": (elementwise("arith.maximumf %a, %b"), elementwise("arith.maxnumf %a, %b")),
    "x - x is not 0 for infinities": (
        elementwise("arith.subf %a, %a", "arith.addf %0, %b"),
        elementwise("arith.negf %b", "arith.negf %0"),
    ),
    "ties go the other way": (
        elementwise(f"arith.cmpf ogt, %a, %k : {F32}", result=FLAGS, k=0.5),
        elementwise(f"arith.cmpf oge, %a, %k : {F32}", result=FLAGS, k=0.5),
    ),
    "halves round the other way": (elementwise("math.round %a"), elementwise("math.roundeven %a")),
    "an integer overflow": (
        elementwise("arith.muli %a, %k", "arith.divsi %0, %k", type=I32, k=2),
        elementwise("arith.ori %a, %a", type=I32),
    ),
    "a shift for a signed division": (
        elementwise("arith.divsi %a, %k", type=I32, k=2),
        elementwise("arith.shrsi %a, %k", type=I32, k=1),
    ),
}  # fmt: skip

IMPRECISE = {
    "a sum of squares": (variance(64), variance(64, form="sum of squares")),
    "a long sum of squares": (variance(30000), variance(30000, form="sum of squares")),
    "a sum of squares in f64": (variance(64, "f64"), variance(64, "f64", "sum of squares")),
    "a sum of squares in f16": (variance(24, "f16"), variance(24, "f16", "sum of squares")),
    "a detour through f32": (
        elementwise("arith.mulf %a, %b", type=F64),
        elementwise("arith.mulf %a, %b", f"arith.truncf %0 : {F64} to {F32}", f"arith.extf %1 : {F32} to {F64}", type=F64),
    ),
    "an exponential that overflows": (
        elementwise("arith.subf %a, %b", "math.exp %0", type=F16),
        elementwise("math.exp %a", "math.exp %b", "arith.divf %0, %1", type=F16),
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", LEGAL)
def test_legal_rewrites_are_rounding(name):
    step = judge(*LEGAL[name])
    assert step.verdict == "rounding", step.reason


@pytest.mark.parametrize("name", WRONG)
def test_changes_of_meaning_are_mismatches(name):
    assert "computes something else" in judge(*WRONG[name]).reason


@pytest.mark.parametrize("name", IMPRECISE)
def test_lost_precision_is_a_mismatch(name):
    step = judge(*IMPRECISE[name])
    assert step.verdict == "mismatch"
    assert "loses precision" in step.reason


def matmul_in(accumulator):
    b = Builder(accumulator, i=12, j=12, k=256)
    left, right = b.argument("ik", "f16"), b.argument("kj", "f16")
    product = b.named("linalg.matmul", [left, right], b.filled("ij", 0))
    if accumulator != "f16":
        product = b.map([product], "arith.truncf %in0 : f32 to f16", into=b.empty("ij", "f16"))
    return b.finish(product)


def test_an_accumulator_may_widen_but_not_narrow():
    assert judge(matmul_in("f16"), matmul_in("f32")).verdict == "rounding"
    narrowed = judge(matmul_in("f32"), matmul_in("f16"))
    assert "loses precision" in narrowed.reason
    assert narrowed.first_bad_op.name == "linalg.matmul"


def test_a_large_element_does_not_hide_a_wrong_small_one():
    def scaled(small):
        return elementwise("arith.mulf %a, %k", type="tensor<2xf32>", k=f"[1.0e20, {small}]")

    worst = judge(scaled("1.0e-20"), scaled("1.001e-20")).outputs[0].worst
    assert (worst.index, worst.wrong) == ((1,), 1)


def test_given_tolerances_replace_the_estimate():
    before, after = (
        elementwise("arith.mulf %a, %k", k=1.0),
        elementwise("arith.mulf %a, %k", k=1.001),
    )
    assert judge(before, after, rtol=2e-3).verdict == "rounding"
    assert "outside the given tolerance" in judge(before, after, rtol=5e-4).reason
    assert judge(*LEGAL["fma"], rtol=0.0, atol=0.0).verdict == "mismatch"


def test_tolerances_do_not_apply_to_integers():
    before, after = (elementwise("arith.addi %a, %k", type=I32, k=k) for k in (1, 2))
    assert judge(before, after, atol=10.0).verdict == "mismatch"


def test_a_sum_that_overflows_in_one_order_only():
    inputs = ("3xf32=-3e38,3e38,3e38",)
    assert judge(loop_sum(3), loop_sum(3, backwards=True), inputs=inputs).verdict == "rounding"
    assert judge(loop_sum(3, backwards=True), loop_sum(3), inputs=inputs).verdict == "rounding"
