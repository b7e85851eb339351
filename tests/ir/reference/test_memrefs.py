import numpy as np
import pytest

from ir.errors import Fault
from tests.ir.reference.running import execute, outputs


def test_views_share_their_buffer_and_arguments_follow_the_results():
    text = """func.func @f(%m: memref<2x3xi32, strided<[5, 1], offset: 2>>, %v: i32, %i: index) -> (index, i32) {
      %column = memref.subview %m[0, 1] [2, 1] [1, 1] : memref<2x3xi32, strided<[5, 1], offset: 2>> to memref<2xi32, strided<[5], offset: 3>>
      memref.store %v, %column[%i] : memref<2xi32, strided<[5], offset: 3>>
      %base, %offset, %size, %stride = memref.extract_strided_metadata %column : memref<2xi32, strided<[5], offset: 3>> -> memref<i32>, index, index, index
      %flat = memref.reinterpret_cast %base to offset: [7], sizes: [3], strides: [1] : memref<i32> to memref<3xi32, strided<[1], offset: 7>>
      %old = memref.atomic_rmw muli %v, %flat[%i] : (i32, memref<3xi32, strided<[1], offset: 7>>) -> i32
      return %stride, %old : index, i32 }"""
    x = np.arange(6, dtype=np.int32).reshape(2, 3)
    assert outputs(text, x, 9, 1) == [5, 9, [[0, 1, 2], [3, 81, 5]]]
    assert execute(text, x, 9, 1).names == ["result 0", "result 1", "argument 0"]
    assert x[1, 1] == 4


@pytest.mark.parametrize(
    ("kind", "expected"),
    {
        "addi": 3,
        "andi": 4,
        "assign": 6,
        "maxs": 6,
        "maxu": -3,
        "mins": -3,
        "minu": 6,
        "muli": -18,
        "ori": -1,
        "xori": -5,
    }.items(),
)
def test_atomic_kinds(kind, expected):
    text = f"func.func @f(%m: memref<i32>, %v: i32) {{ memref.atomic_rmw {kind} %v, %m[] : (i32, memref<i32>) -> i32  return }}"
    assert outputs(text, -3, 6) == [expected]


@pytest.mark.parametrize(
    ("ops", "cause"),
    [
        ("memref.store %v, %m[%two] : memref<2xf32>", "index 2 is out of bounds"),
        ("memref.dealloc %m : memref<2xf32>  linalg.fill ins(%v : f32) outs(%m : memref<2xf32>)", "used after it was freed"),
        ("memref.dealloc %m : memref<2xf32>  memref.dealloc %m : memref<2xf32>", "freed twice"),
        ("%k = memref.get_global @k : memref<2xf32>  memref.copy %m, %k : memref<2xf32> to memref<2xf32>", "is a constant"),
        ("%r = memref.reinterpret_cast %m to offset: [0], sizes: [3], strides: [1] : memref<2xf32> to memref<3xf32>", "out of bounds"),
    ],
)  # fmt: skip
def test_misused_memory_is_a_fault(ops, cause):
    text = f"""memref.global constant @k : memref<2xf32> = dense<1.0>
    func.func @f(%v: f32, %two: index) {{ %m = memref.alloc() : memref<2xf32>  {ops}  return }}"""
    with pytest.raises(Fault, match=cause):
        execute(text, 1, 2)


def test_to_buffer_and_to_tensor_keep_values_apart():
    text = """func.func @f(%x: tensor<2xi32>, %v: i32, %i: index) -> (tensor<2xi32>, tensor<2xi32>) {
      %m = bufferization.to_buffer %x : tensor<2xi32> to memref<2xi32>
      %copy = bufferization.clone %m : memref<2xi32> to memref<2xi32>
      memref.store %v, %copy[%i] : memref<2xi32>
      %t = bufferization.to_tensor %copy : memref<2xi32> to tensor<2xi32>
      return %x, %t : tensor<2xi32>, tensor<2xi32> }"""
    assert outputs(text, [1, 2], 9, 0) == [[1, 2], [9, 2]]


def loop(read, write, source="%m"):
    return f"""func.func @f(%m: memref<?xi32>, %n: index) {{
      %alias = memref.cast %m : memref<?xi32> to memref<?xi32>
      affine.for %i = 1 to %n {{
        %a = affine.load {source}[{read}] : memref<?xi32>
        %b = affine.load %m[%i] : memref<?xi32>
        %s = arith.addi %a, %b : i32
        affine.store %s, %m[{write}] : memref<?xi32> }}
      return }}"""


def test_independent_iterations_run_at_once():
    x = np.arange(200_000)
    assert outputs(loop("%i", "%i"), x, len(x), limit=100) == [(2 * x).tolist()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (loop("%i - 1", "%i"), [1, 3, 6, 10]),
        (loop("%i - 1", "%i", "%alias"), [1, 3, 6, 10]),
        (loop("0", "0"), [10, 2, 3, 4]),
    ],
)
def test_dependent_iterations_run_in_order(text, expected):
    assert outputs(text, [1, 2, 3, 4], 4) == [expected]


def test_a_triangular_nest_and_an_affine_condition():
    text = """func.func @f(%m: memref<4xindex>) {
      affine.for %i = 0 to 4 {
        affine.for %j = 0 to affine_map<(i) -> (i + 1)>(%i) {
          affine.if affine_set<(j) : (j mod 2 == 0, j - 1 >= 0)>(%j) { affine.store %j, %m[%i] : memref<4xindex> } } }
      return }"""
    assert outputs(text, [9] * 4) == [[9, 9, 2, 2]]


def test_select_chooses_a_buffer_not_a_copy():
    text = """func.func @f(%a: memref<?xi32>, %b: memref<?xi32>, %first: i1, %v: i32) {
      %m = arith.select %first, %a, %b : memref<?xi32>
      linalg.fill ins(%v : i32) outs(%m : memref<?xi32>)
      return }"""
    assert outputs(text, [1], [2, 3], False, 9) == [[1], [9, 9]]
