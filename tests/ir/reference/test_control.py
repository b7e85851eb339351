import pytest

from ir.errors import Fault
from tests.ir.reference.running import execute, outputs


def test_while_and_recursion_agree_on_a_greatest_common_divisor():
    text = """func.func @f(%a: i32, %b: i32) -> (i32, i32) {
      %zero = arith.constant 0 : i32
      %r:2 = scf.while (%x = %a, %y = %b) : (i32, i32) -> (i32, i32) {
        %more = arith.cmpi ne, %y, %zero : i32
        scf.condition(%more) %x, %y : i32, i32
      } do { ^bb0(%x: i32, %y: i32):
        %rest = arith.remsi %x, %y : i32
        scf.yield %y, %rest : i32, i32 }
      %s = call @gcd(%a, %b) : (i32, i32) -> i32
      return %r#0, %s : i32, i32 }
    func.func private @gcd(%x: i32, %y: i32) -> i32 {
      cf.switch %y : i32, [default: ^again(%y : i32), 0: ^done(%x : i32)]
    ^again(%z: i32):
      %rest = arith.remsi %x, %z : i32
      %r = call @gcd(%z, %rest) : (i32, i32) -> i32
      %same = arith.maxsi %r, %r : i32
      cf.br ^done(%same : i32)
    ^done(%g: i32):
      return %g : i32 }"""
    assert outputs(text, 84, 36) == [12, 12]


def test_loops_that_reduce():
    text = """func.func @f(%one: index, %n: index) -> (index, i64, index) {
      %sum = scf.parallel (%i, %j) = (%one, %one) to (%n, %n) step (%one, %one) init (%one) -> index {
        %p = arith.muli %i, %j : index
        scf.reduce(%p : index) { ^bb0(%a: index, %b: index): %s = arith.addi %a, %b : index  scf.reduce.return %s : index } }
      %product = affine.parallel (%i) = (1) to (min(symbol(%n), 9)) reduce ("muli") -> i64 {
        %v = arith.index_cast %i : index to i64
        affine.yield %v : i64 }
      %last = affine.for %i = 0 to 10 step 4 iter_args(%x = %one) -> index { affine.yield %i : index }
      return %sum, %product, %last : index, i64, index }"""
    assert outputs(text, 1, 5) == [101, 24, 8]


@pytest.mark.parametrize(("index", "expected"), [(2, 20), (5, 50), (3, -1)])
def test_index_switch(index, expected):
    def arm(value):
        return f"{{ %v = arith.constant {value} : i32  scf.yield %v : i32 }}"

    text = f"""func.func @f(%i: index) -> i32 {{
      %r = scf.index_switch %i -> i32 case 2 {arm(20)} case 5 {arm(50)} default {arm(-1)}
      return %r : i32 }}"""
    assert outputs(text, index) == [expected]


def test_delinearize_and_linearize():
    text = """func.func @f(%i: index, %n: index) -> (index, index, index, index) {
      %d:3 = affine.delinearize_index %i into (%n, 5) : index, index, index
      %back = affine.linearize_index [%d#0, %d#1, %d#2] by (9, %n, 5) : index
      return %d#0, %d#1, %d#2, %back : index, index, index, index }"""
    assert outputs(text, 38, 3) == [2, 1, 3, 38]


def test_a_failed_assertion_is_a_fault_with_its_message():
    with pytest.raises(Fault, match="too small"):
        execute('func.func @f(%ok: i1) { cf.assert %ok, "too small"  return }', False)


def test_a_step_of_zero_is_a_fault():
    with pytest.raises(Fault, match="step is 0"):
        execute(
            "func.func @f(%a: index, %b: index) { scf.for %i = %a to %b step %a {}  return }", 0, 1
        )
