"""Kernels cannot tell unset memory from numbers, so `run` must say it on every backend."""

import numpy as np
import pytest

from ir.errors import Fault
from ir.load import parse
from tests.workbench.programs_to_run import VAR_MEAN
from workbench import backends, screening

SUM_WITHOUT_A_FILL = """func.func @f(%x: tensor<4xf32>) -> tensor<f32> {
  %e = tensor.empty() : tensor<f32>
  %r = linalg.reduce { arith.addf } ins(%x : tensor<4xf32>) outs(%e : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}"""
USE_AFTER_FREE = """func.func @f(%x: f32) -> f32 {
  %m = memref.alloc() : memref<f32>
  memref.store %x, %m[] : memref<f32>
  memref.dealloc %m : memref<f32>
  %r = memref.load %m[] : memref<f32>
  return %r : f32
}"""
DIVISION = """func.func @f(%a: tensor<2xi32>, %b: tensor<2xi32>) -> tensor<2xi32> {
  %r = arith.divsi %a, %b : tensor<2xi32>
  return %r : tensor<2xi32>
}"""
CHECK_OF_UNSET = """func.func @f() {
  %e = tensor.empty() : tensor<2xi32>
  %zero = arith.xori %e, %e : tensor<2xi32>
  check.expect_eq_const(%zero, dense<0> : tensor<2xi32>) : tensor<2xi32>
  return
}"""


@pytest.mark.parametrize("backend", ["reference", "cpu", "cuda"])
def test_a_result_from_unset_memory_is_reported(irwb, backend, fake_gpu):
    result = irwb("run", "-", "--backend", backend, "--input", "4xf32=1", stdin=SUM_WITHOUT_A_FILL)
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (3, "result 0: f32=4")
    assert "1 of 1 elements of result 0 are unset" in result.stderr


def test_nothing_is_launched_after_the_reference_meets_a_fault(monkeypatch):
    monkeypatch.delattr(backends, "launch")
    with pytest.raises(Fault, match="used after it was freed"):
        backends.execute(parse(USE_AFTER_FREE), None, [np.float32(1)], "cpu")


def test_a_division_by_zero_is_unset():
    result = backends.execute(parse(DIVISION), None, [np.int32([4, 4]), np.int32([2, 0])], "cpu")
    assert (result.outputs[0][0], result.unset[0].tolist()) == (2, [False, True])


def test_a_check_of_unset_elements_fails_whatever_they_hold():
    (check,) = backends.execute(parse(CHECK_OF_UNSET), None, [], "cpu").checks
    assert not check.passed and "unset" in check.message


def test_a_program_that_fills_all_it_allocates_needs_no_screening():
    assert "tensor.empty" in VAR_MEAN and not screening.may_read_unset(parse(VAR_MEAN))


def test_a_run_too_long_to_screen_says_so(monkeypatch):
    monkeypatch.setattr(screening, "MOST_SECONDS", 0)
    result = backends.execute(parse(SUM_WITHOUT_A_FILL), None, [np.ones(4, np.float32)], "cpu")
    assert "did not look for unset values" in result.plan.notes[0]
