import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir.errors import Fault
from tests.ir.reference.running import execute, outputs

SLICE = """func.func @f(%x: tensor<6xi32>, %o: index, %n: index, %s: index) -> tensor<?xi32> {
  %r = tensor.extract_slice %x[%o] [%n] [%s] : tensor<6xi32> to tensor<?xi32>
  return %r : tensor<?xi32> }"""
PAD = """func.func @f(%x: tensor<?xindex>, %low: index, %high: index) -> tensor<?xindex> {
  %r = tensor.pad %x low[%low] high[%high] { ^bb0(%i: index): tensor.yield %i : index } : tensor<?xindex> to tensor<?xindex>
  return %r : tensor<?xindex> }"""


@given(st.integers(-1, 6), st.integers(0, 4), st.sampled_from([-2, -1, 1, 2, 3]))
def test_a_slice_is_in_bounds_or_faults(offset, size, stride):
    wanted = [offset + n * stride for n in range(size)]
    if all(0 <= position < 6 for position in wanted):
        assert outputs(SLICE, np.arange(6), offset, size, stride) == [wanted]
    else:
        with pytest.raises(Fault, match="out of bounds in dimension 0, of size 6"):
            execute(SLICE, np.arange(6), offset, size, stride)


def test_pad_computes_its_border_and_crops_with_negative_widths():
    assert outputs(PAD, [70, 80, 90], 2, 1) == [[0, 1, 70, 80, 90, 5]]
    assert outputs(PAD, [70, 80, 90], -2, 1) == [[90, 1]]
    with pytest.raises(Fault, match="crop more than"):
        execute(PAD, [70, 80, 90], -4, 2)


def test_an_insert_leaves_every_earlier_value_as_it_was():
    text = """func.func @f(%x: tensor<3xi32>, %v: i32, %i: index, %j: index) -> (tensor<3xi32>, tensor<2xi32>, tensor<3xi32>, tensor<3xi32>) {
      %a = tensor.insert %v into %x[%i] : tensor<3xi32>
      %view = tensor.extract_slice %a[0] [2] [1] : tensor<3xi32> to tensor<2xi32>
      %b = tensor.insert %v into %a[%j] : tensor<3xi32>
      %same = util.optimization_barrier %b : tensor<3xi32>
      %w = arith.addi %v, %v : i32
      %c = tensor.insert %w into %same[%j] : tensor<3xi32>
      return %x, %view, %b, %c : tensor<3xi32>, tensor<2xi32>, tensor<3xi32>, tensor<3xi32> }"""
    x = np.array([1, 2, 3], np.int32)
    assert outputs(text, x, 9, 0, 1) == [[1, 2, 3], [9, 2], [9, 9, 3], [9, 18, 3]]
    assert x.tolist() == [1, 2, 3]
    assert x.flags.writeable


def test_a_loop_of_inserts_copies_its_tensor_once():
    text = """func.func @f(%x: tensor<9xindex>, %zero: index, %n: index, %one: index) -> tensor<9xindex> {
      %r = scf.for %i = %zero to %n step %one iter_args(%t = %x) -> tensor<9xindex> {
        %old = tensor.extract %t[%i] : tensor<9xindex>
        %new = arith.addi %old, %i : index
        %u = tensor.insert %new into %t[%i] : tensor<9xindex>
        scf.yield %u : tensor<9xindex> }
      return %r : tensor<9xindex> }"""
    seen = []

    def observer(op, operands, results):
        if op.name == "tensor.insert":
            seen.append(results[0])

    assert outputs(text, np.ones(9), 0, 9, 1, observer=observer) == [list(range(1, 10))]
    assert len(seen) == 9
    assert all(array is seen[0] for array in seen)


def test_generate_gather_scatter_and_reshape():
    text = """func.func @f(%n: index, %at: tensor<2x1xindex>, %shape: tensor<1xi32>) -> (tensor<2x2xindex>, tensor<?xindex>) {
      %t = tensor.generate %n { ^bb0(%i: index, %j: index):
        %v = affine.apply affine_map<(i, j) -> (10 * i + j)>(%i, %j)
        tensor.yield %v : index } : tensor<?x2xindex>
      %rows = tensor.gather %t[%at] gather_dims([0]) : (tensor<?x2xindex>, tensor<2x1xindex>) -> tensor<2x2xindex>
      %flat = tensor.splat %n[%n] : tensor<?x2xindex>
      %put = tensor.scatter %rows into %flat[%at] scatter_dims([0]) unique : (tensor<2x2xindex>, tensor<?x2xindex>, tensor<2x1xindex>) -> tensor<?x2xindex>
      %r = tensor.reshape %put(%shape) : (tensor<?x2xindex>, tensor<1xi32>) -> tensor<?xindex>
      return %rows, %r : tensor<2x2xindex>, tensor<?xindex> }"""
    assert outputs(text, 3, [[2], [0]], [6]) == [[[20, 21], [0, 1]], [0, 1, 3, 3, 20, 21]]
    with pytest.raises(Fault, match="3x2 elements are not 5"):
        execute(text, 3, [[2], [0]], [5])


@pytest.mark.parametrize(
    ("op", "cause"),
    [
        ("tensor.cast %x : tensor<?xi32> to tensor<2xi32>", "shape 3 is not a tensor<2xi32>"),
        ("tensor.extract %x[%n] : tensor<?xi32>", "index -1 is out of bounds"),
        ("tensor.empty(%n) : tensor<?xi32>", "negative size"),
        ("tensor.dim %x, %n : tensor<?xi32>", "no dimension -1"),
        ("arith.addi %x, %y : tensor<?xi32>", "shapes 3 and 1 disagree"),
        (
            "tensor.insert_slice %y into %x[0] [%two] [1] : tensor<?xi32> into tensor<?xi32>",
            "shapes 1 and 2 disagree",
        ),
    ],
)
def test_what_numpy_would_let_pass_is_a_fault(op, cause):
    text = f"func.func @f(%x: tensor<?xi32>, %y: tensor<?xi32>, %n: index, %two: index) {{\n%r = {op}\nreturn }}"
    with pytest.raises(Fault, match=cause) as fault:
        execute(text, [1, 2, 3], [1], -1, 2)
    assert fault.value.source.line == 2


def test_constants_of_every_kind():
    text = """func.func @f() -> (tensor<2xi32>, tensor<2xi4>, tensor<1xcomplex<f32>>, complex<f32>, i1, bf16, i64) {
      %blob = arith.constant dense_resource<pair> : tensor<2xi32>
      %nibbles = arith.constant dense<[-8, 7]> : tensor<2xi4>
      %zs = arith.constant dense<(1.0, -2.0)> : tensor<1xcomplex<f32>>
      %z = complex.constant [3.0 : f32, 4.0 : f32] : complex<f32>
      %half = arith.constant 0.5 : bf16
      %all = arith.constant 0xFFFFFFFFFFFFFFFF : i64
      %a = "index.constant"() {value = -1 : index} : () -> index
      %b = "index.sizeof"() : () -> index
      %less = "index.cmp"(%b, %a) {pred = #index<cmp_predicate ult>} : (index, index) -> i1
      return %blob, %nibbles, %zs, %z, %less, %half, %all : tensor<2xi32>, tensor<2xi4>, tensor<1xcomplex<f32>>, complex<f32>, i1, bf16, i64 }
    {-# dialect_resources: { builtin: { pair: "0x040000000500000006000000" } } #-}"""
    assert outputs(text) == [[5, 6], [-8, 7], [1 - 2j], 3 + 4j, True, 0.5, -1]
