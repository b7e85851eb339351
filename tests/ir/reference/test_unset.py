import numpy as np
import pytest

from ir.errors import Fault
from tests.ir.reference.running import execute

HALF_SET = """%e = tensor.empty() : tensor<2x2xi32>
  %t = tensor.insert_slice %x into %e[0, 0] [1, 2] [1, 1] : tensor<2xi32> into tensor<2x2xi32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0> : tensor<2x2xi32>"""
SUM = "linalg.reduce { arith.addi } ins(%t : tensor<2x2xi32>) outs(%x : tensor<2xi32>) dimensions"


def unset(ops, type, wide=False):
    text = f"func.func @f(%x: tensor<2xi32>) -> {type} {{ {HALF_SET}\n{ops}\nreturn %r : {type} }}"
    (mask,) = execute(text, [1, 0], wide=wide).unset
    return None if mask is None else mask.astype(int).tolist()


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize(
    ("ops", "type", "expected"),
    [
        ("%r = arith.sitofp %t : tensor<2x2xi32> to tensor<2x2xf32>", "tensor<2x2xf32>", [[0, 0], [1, 1]]),
        ("%r = linalg.transpose ins(%t : tensor<2x2xi32>) outs(%e : tensor<2x2xi32>) permutation = [1, 0]", "tensor<2x2xi32>", [[0, 1], [0, 1]]),
        (f"%r = {SUM} = [1]", "tensor<2xi32>", [0, 1]),
        (f"%r = {SUM} = [0]", "tensor<2xi32>", [1, 1]),
        ("%r = linalg.matmul ins(%t, %zeros : tensor<2x2xi32>, tensor<2x2xi32>) outs(%zeros : tensor<2x2xi32>) -> tensor<2x2xi32>", "tensor<2x2xi32>", [[0, 0], [1, 1]]),
        ("%r = linalg.matmul ins(%zeros, %zeros : tensor<2x2xi32>, tensor<2x2xi32>) outs(%e : tensor<2x2xi32>) -> tensor<2x2xi32>", "tensor<2x2xi32>", [[1, 1], [1, 1]]),
        ("%r = tensor.extract %t[%c0, %c1] : tensor<2x2xi32>", "i32", None),
        ("%r = tensor.extract %t[%c1, %c0] : tensor<2x2xi32>", "i32", 1),
        ("%r = tensor.insert_slice %x into %t[1, 0] [1, 2] [1, 1] : tensor<2xi32> into tensor<2x2xi32>", "tensor<2x2xi32>", None),
        ("%no = arith.constant false\n%r = arith.select %no, %t, %zeros : tensor<2x2xi32>", "tensor<2x2xi32>", None),
        ("%r = arith.divsi %x, %x : tensor<2xi32>", "tensor<2xi32>", [0, 1]),
        ("%r = memref.alloc() : memref<2xindex>\nmemref.store %c1, %r[%c1] : memref<2xindex>", "memref<2xindex>", [1, 0]),
        ("%r = ub.poison : f32", "f32", 1),
    ],
)  # fmt: skip
def test_exactly_the_elements_that_depend_on_unset_memory_are_unset(ops, type, expected, wide):
    assert unset(ops, type, wide) == expected


@pytest.mark.parametrize(
    "use",
    [
        "%i = arith.index_cast %v : i32 to index\n%r = tensor.extract %x[%i] : tensor<2xi32>",
        "%b = arith.trunci %v : i32 to i1\n%r = scf.if %b -> i32 { scf.yield %v : i32 } else { scf.yield %v : i32 }",
    ],
)
def test_indexing_or_branching_on_an_unset_value_is_a_fault(use):
    with pytest.raises(Fault, match="unset"):
        unset(f"%v = tensor.extract %t[%c1, %c0] : tensor<2x2xi32>\n{use}", "i32")


def test_a_check_of_unset_elements_fails_whatever_they_hold():
    text = f"func.func @f(%x: tensor<2xi32>) {{ {HALF_SET}\ncheck.expect_eq(%t, %zeros) : tensor<2x2xi32>\nreturn }}"
    assert not execute(text, np.zeros(2)).checks[0].passed
