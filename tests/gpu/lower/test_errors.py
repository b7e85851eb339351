"""A program that goes wrong, or cannot be run, is reported with its line, and touches no stray memory."""

import numpy as np
import pytest

from ir.errors import Fault, InputError, Unsupported
from tests.gpu.lower.running import outcome_of

LOOKUP = """func.func @f(%table: tensor<4xf32>, %keys: tensor<3xindex>) -> tensor<3xf32> {
  %r = tensor.generate {
  ^bb0(%i: index):
    %key = tensor.extract %keys[%i] : tensor<3xindex>
    %value = tensor.extract %table[%key] : tensor<4xf32>
    tensor.yield %value : f32
  } : tensor<3xf32>
  return %r : tensor<3xf32>
}"""

WINDOWS = """func.func @f(%x: tensor<8xi32>, %starts: tensor<2xindex>) -> tensor<8xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ones = arith.constant dense<1> : tensor<3xi32>
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%all = %x) -> tensor<8xi32> {
    %start = tensor.extract %starts[%i] : tensor<2xindex>
    %next = tensor.insert_slice %ones into %all[%start] [3] [1] : tensor<3xi32> into tensor<8xi32>
    scf.yield %next : tensor<8xi32>
  }
  return %r : tensor<8xi32>
}"""


def test_an_index_from_the_data_is_tested_in_the_kernel(target):
    table = np.arange(4, dtype=np.float32)
    assert outcome_of(LOOKUP, target, [table, np.array([3, 0, 1])]).outputs[0].tolist() == [3, 0, 1]
    for key in (4, -1, 2**40):
        with pytest.raises(Fault, match=r"case.mlir:5:\d+: an index is out of bounds of 4"):
            outcome_of(LOOKUP, target, [table, np.array([3, key, 1])])


def test_a_slice_from_the_data_is_tested_in_the_kernel():
    zeros = np.zeros(8, np.int32)
    assert outcome_of(WINDOWS, "cpu", [zeros, np.array([5, 0])]).outputs[0].tolist() == [
        1,
        1,
        1,
        0,
        0,
        1,
        1,
        1,
    ]
    with pytest.raises(Fault, match=r"case.mlir:8:\d+: the slice is out of bounds of 8"):
        outcome_of(WINDOWS, "cpu", [zeros, np.array([0, 2**33])])


def test_a_last_tile_that_sticks_out_is_a_fault():
    text = WINDOWS.replace(
        "tensor.extract %starts[%i] : tensor<2xindex>",
        "affine.apply affine_map<(i) -> (6 * i)>(%i)",
    )
    with pytest.raises(Fault, match=r"case.mlir:8:\d+: the slice is out of bounds of 8"):
        outcome_of(text)


def test_operands_of_different_sizes_are_a_fault():
    text = """func.func @f(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
      %r = linalg.map { arith.addf } ins(%a, %b : tensor<?xf32>, tensor<?xf32>) outs(%a : tensor<?xf32>)
      return %r : tensor<?xf32>
    }"""
    with pytest.raises(
        Fault, match=r"case.mlir:2:\d+: the operands disagree on the size of loop d0: 2, 5, 2"
    ):
        outcome_of(text, inputs=[np.zeros(2, np.float32), np.zeros(5, np.float32)])


def test_an_assertions_text_stays_out_of_the_kernel():
    text = """func.func @f(%x: tensor<i32>) {
      %twice = arith.addi %x, %x : tensor<i32>
      %value = tensor.extract %twice[] : tensor<i32>
      %odd = arith.trunci %value : i32 to i1
      cf.assert %odd, "*/ } #error"
      return
    }"""
    with pytest.raises(Fault, match=r"case.mlir:5:\d+: assertion failed: \*/ } #error"):
        outcome_of(text)


def test_an_unknown_op_is_named_but_only_if_it_runs():
    text = """func.func @f(%taken: i1) {
      scf.forall (%i) in (4) {
        scf.if %taken { "mine.mystery"() : () -> () }
      }
      return
    }"""
    assert outcome_of(text, inputs=[np.False_]).outputs == []
    with pytest.raises(
        Unsupported, match=r"case.mlir:3:\d+: mine.mystery cannot be turned into kernels"
    ):
        outcome_of(text, inputs=[np.True_])


def test_a_loop_that_never_ends_meets_the_limit(monkeypatch, target):
    monkeypatch.setattr("gpu.lower.ops.open_loops.MAX_OPEN_ENDED_WORK", 10_000)
    text = """func.func @f(%going: i1) {
      scf.while : () -> () { scf.condition(%going) } do { scf.yield }
      return
    }"""
    with pytest.raises(
        Unsupported, match=r"case.mlir:2:\d+: the loop did not end within 10,000 statements"
    ):
        outcome_of(text, target, [np.True_])


def test_a_loop_that_would_take_hours_is_refused_at_once():
    text = """func.func @f(%x: memref<f32>, %value: f32) {
      affine.for %i = 0 to 1000000000000000 { affine.store %value, %x[] : memref<f32> }
      return
    }"""
    with pytest.raises(Unsupported, match="the loop would run more than"):
        outcome_of(text)


def test_a_chain_of_iterations_that_no_threads_can_share_is_refused_sooner():
    text = """func.func @f(%x: f32) -> f32 {
      %r = affine.for %i = 0 to 100000000000 iter_args(%old = %x) -> f32 {
        %new = math.cos %old : f32
        affine.yield %new : f32
      }
      return %r : f32
    }"""
    with pytest.raises(Unsupported, match="8,589,934,592 times in order"):
        outcome_of(text)


def test_endless_recursion_is_refused():
    with pytest.raises(Unsupported, match="nested more than"):
        outcome_of("func.func @f() { func.call @f() : () -> ()\n return }")


def test_an_input_of_the_wrong_shape_is_refused():
    with pytest.raises(InputError, match="argument 0 is a tensor<4xf32>, but was given 3"):
        outcome_of(LOOKUP, inputs=[np.zeros(3, np.float32), np.zeros(3, np.int64)])
