"""Mistakes that scattered inputs miss, and liberties that a pass may take with poison."""

import pytest

from tests.workbench.verify.programs import elementwise, judge, linalg_sum

MODE = """func.func @f(%x: f32, %mode: TYPE) -> f32 {
  %c = arith.constant NUMBER : TYPE
  %on = arith.COMPARE, %mode, %c : TYPE
  %r = scf.if %on -> f32 { %e = math.exp %x : f32  scf.yield %e : f32 } else { scf.yield %x : f32 }
  return %r : f32 }"""
SUM = """func.func @f(%x: tensor<?xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c1024 = arith.constant 1024 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %rest = arith.remui %n, %c16 : index
  %is_whole = arith.cmpi eq, %rest, %c0 : index
  %stop = STOP : index
  %sum = scf.for %i = %c0 to %stop step %c1 iter_args(%so_far = %zero) -> f32 {
    %term = tensor.extract %x[%i] : tensor<?xf32>
    %next = arith.addf %so_far, %term : f32
    scf.yield %next : f32 }
  return %sum : f32 }"""
MOMENTUM = """util.global private mutable @m = 0.0 : f32
func.func @f(%g: f32) -> f32 {
  %m = util.global.load @m : f32
  %decay = arith.constant 0.9 : f32
  %kept = arith.mulf %m, %decay : f32
  %next = arith.addf %kept, %g : f32
  util.global.store %next, @m : f32
  return %next : f32 }"""
INTEGERS, FLAGS = "tensor<64xi32>", "tensor<64xi1>"


def threshold(comparison, number, type):
    return elementwise(f"arith.{comparison}, %a, %k", type=type, result=FLAGS, k=number)


def test_data_reaches_a_threshold():
    before = threshold("cmpi sge", 1000, INTEGERS)
    assert judge(before, threshold("cmpi sgt", 1000, INTEGERS)).verdict == "mismatch"
    assert judge(before, threshold("cmpi sgt", 999, INTEGERS)).verdict == "exact"
    floats = (threshold(f"cmpf {name}", 0.3, "tensor<64xf32>") for name in ("oge", "ogt"))
    assert judge(*floats).verdict == "mismatch"


@pytest.mark.parametrize(
    ("type", "comparison", "number", "found"),
    [("i32", "cmpi eq", "17", 17), ("index", "cmpi sgt", "90", 91), ("f32", "cmpf oeq", "3.0", 3)],
)
def test_a_scalar_reaches_the_branch_behind_it(type, comparison, number, found):
    before = MODE.replace("TYPE", type).replace("COMPARE", comparison).replace("NUMBER", number)
    step = judge(before, before.replace("math.exp", "math.sin"))
    assert step.first_bad_op.name == "math.sin" and step.inputs.endswith(f"={found}")


@pytest.mark.parametrize(
    "stop", ["arith.select %is_whole, %c0, %n", "arith.minui %n, %c1024", "arith.maxui %n, %c1"]
)
def test_sizes_include_whole_tiles_limits_and_zero(stop):
    before = SUM.replace("STOP", "arith.addi %n, %c0")
    assert judge(before, SUM.replace("STOP", stop)).verdict == "mismatch"


def test_state_that_starts_at_zero_shows_at_the_second_call():
    step = judge(MOMENTUM, MOMENTUM.replace("0.9", "0.5"))
    assert step.first_bad_op.name == "arith.mulf" and "second call" in step.inputs


@pytest.mark.parametrize("flag", ["nnan", "fast"])
def test_fastmath_lets_a_pass_ignore_nan(flag):
    before = elementwise(f"arith.maximumf %a, %b fastmath<{flag}>")
    assert judge(before, before.replace("maximumf", "maxnumf")).verdict == "rounding"
    assert judge(before, before.replace("maximumf", "minimumf")).verdict == "mismatch"


@pytest.mark.parametrize(
    ("flags", "order", "verdict"),
    [("nsw", "sgt", "rounding"), ("nuw", "ugt", "rounding"), ("nuw", "sgt", "mismatch")],
)
def test_overflow_flags_let_a_pass_ignore_wrapping(flags, order, verdict):
    steps = f"arith.addi %a, %k overflow<{flags}>", f"arith.cmpi {order}, %0, %a"
    before = elementwise(*steps, type=INTEGERS, result=FLAGS, k=1)
    after = elementwise("arith.cmpi eq, %a, %a", type=INTEGERS, result=FLAGS)
    assert judge(before, after).verdict == verdict


def test_a_float_that_does_not_fit_may_become_any_integer():
    floats, bytes = "tensor<64xf32>", "tensor<64xi8>"
    before = elementwise(f"arith.fptosi %a : {floats} to {bytes}", result=bytes)
    steps = f"arith.fptosi %a : {floats} to {INTEGERS}", f"arith.trunci %0 : {INTEGERS} to {bytes}"
    assert judge(before, elementwise(*steps, result=bytes)).verdict == "rounding"


def test_a_planted_infinity_alone_is_no_comparison():
    before = elementwise("arith.subf %a, %k", "math.log %0", k="1.0e6")
    assert judge(before, before.replace("log", "sqrt")).verdict == "unchecked"


def test_a_renamed_function_is_mentioned():
    before = elementwise("math.exp %a")
    assert judge(before, before.replace("@f", "@g")).reason == "@f is now called @g"


def test_a_term_that_is_small_beside_every_usual_sum_still_shows():
    before = linalg_sum(5000)
    assert judge(before, before.replace("dense<0.0>", "dense<1.0e-8>")).verdict == "mismatch"


def test_an_exponent_may_be_rounded_like_any_constant():
    before = elementwise("math.absf %a", "math.cbrt %0")
    root = elementwise("math.absf %a", "math.powf %0, %k", k="0.333333343")
    assert judge(before, root).verdict == "rounding"
    assert judge(before, root.replace("0.333333343", "0.3333")).verdict == "mismatch"
