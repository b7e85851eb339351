"""Each family of ops gives the reference's outputs, as host C and as CUDA."""

import numpy as np
import pytest

from tests.gpu.emulation import assert_nvrtc_accepts
from tests.gpu.lower.running import agreed_plan, kernel_names, outcome_of, plan_of

STRUCTURED = """
func.func @f(%x: tensor<6x40xf32>, %w: tensor<40x33xf32>, %image: tensor<1x7x7x2xf32>, %filter: tensor<3x3x2x4xf32>, %scale: f32)
    -> (tensor<6x33xf32>, tensor<1x3x3x4xf32>, tensor<6xf32>, tensor<6xindex>, tensor<40x6xf32>, tensor<240xf32>, tensor<45xf32>) {
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %e0 = tensor.empty() : tensor<6x33xf32>
  %f0 = linalg.fill ins(%scale : f32) outs(%e0 : tensor<6x33xf32>) -> tensor<6x33xf32>
  %product = linalg.matmul ins(%x, %w : tensor<6x40xf32>, tensor<40x33xf32>) outs(%f0 : tensor<6x33xf32>) -> tensor<6x33xf32>
  %ones = arith.constant dense<1.0> : tensor<1x3x3x4xf32>
  %conv = linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}
    ins(%image, %filter : tensor<1x7x7x2xf32>, tensor<3x3x2x4xf32>) outs(%ones : tensor<1x3x3x4xf32>) -> tensor<1x3x3x4xf32>
  %low = arith.constant dense<-9.0> : tensor<6xf32>
  %first = tensor.splat %c0 : tensor<6xindex>
  %best, %where = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
    ins(%x : tensor<6x40xf32>) outs(%low, %first : tensor<6xf32>, tensor<6xindex>) {
  ^bb0(%a: f32, %m: f32, %at: index):
    %j = linalg.index 1 : index
    %wins = arith.cmpf ogt, %a, %m : f32
    %m2 = arith.select %wins, %a, %m : f32
    %at2 = arith.select %wins, %j, %at : index
    linalg.yield %m2, %at2 : f32, index
  } -> (tensor<6xf32>, tensor<6xindex>)
  %e1 = tensor.empty() : tensor<40x6xf32>
  %turned = linalg.transpose ins(%x : tensor<6x40xf32>) outs(%e1 : tensor<40x6xf32>) permutation = [1, 0]
  %e2 = tensor.empty() : tensor<240xf32>
  %flat = linalg.generic {indexing_maps = [affine_map<(i) -> (i mod 6, 39 - i floordiv 6)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
    ins(%x : tensor<6x40xf32>) outs(%e2 : tensor<240xf32>) {
  ^bb0(%a: f32, %unused: f32):
    %b = arith.mulf %a, %scale : f32
    linalg.yield %b : f32
  } -> tensor<240xf32>
  %zeros = arith.constant dense<0.0> : tensor<45xf32>
  %diagonals = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i + j)>], iterator_types = ["reduction", "reduction"]}
    ins(%x : tensor<6x40xf32>) outs(%zeros : tensor<45xf32>) {
  ^bb0(%a: f32, %sum: f32):
    %b = arith.addf %a, %sum : f32
    linalg.yield %b : f32
  } -> tensor<45xf32>
  return %product, %conv, %best, %where, %turned, %flat, %diagonals
    : tensor<6x33xf32>, tensor<1x3x3x4xf32>, tensor<6xf32>, tensor<6xindex>, tensor<40x6xf32>, tensor<240xf32>, tensor<45xf32>
}"""

LAYOUTS = """
func.func @f(%x: tensor<5x7xi16>) -> (tensor<?x9xi32>, tensor<5x17xi16>, tensor<2x3x4x2xi16>, tensor<5x7xi16>, tensor<15xi16>, tensor<2x7xi16>, tensor<5x7xi16>) {
  %crop = arith.constant -2 : index
  %wide = arith.extsi %x : tensor<5x7xi16> to tensor<5x7xi32>
  %padded = tensor.pad %wide low[%crop, 2] high[1, 0] {
  ^bb0(%i: index, %j: index):
    %n = arith.index_cast %j : index to i32
    tensor.yield %n : i32
  } : tensor<5x7xi32> to tensor<?x9xi32>
  %part = tensor.extract_slice %x[0, 1] [5, 3] [1, 2] : tensor<5x7xi16> to tensor<5x3xi16>
  %joined = tensor.concat dim(1) %x, %part, %x : (tensor<5x7xi16>, tensor<5x3xi16>, tensor<5x7xi16>) -> tensor<5x17xi16>
  %fill = arith.constant 99 : i16
  %e = tensor.empty() : tensor<2x3x4x2xi16>
  %packed = linalg.pack %x padding_value(%fill : i16) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 2] into %e : tensor<5x7xi16> -> tensor<2x3x4x2xi16>
  %e2 = tensor.empty() : tensor<5x7xi16>
  %unpacked = linalg.unpack %packed outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 2] into %e2 : tensor<2x3x4x2xi16> -> tensor<5x7xi16>
  %flat = tensor.collapse_shape %part [[0, 1]] : tensor<5x3xi16> into tensor<15xi16>
  %rows = arith.constant dense<[[4], [1]]> : tensor<2x1xindex>
  %others = arith.constant dense<[[0], [3]]> : tensor<2x1xindex>
  %picked = tensor.gather %x[%rows] gather_dims([0]) : (tensor<5x7xi16>, tensor<2x1xindex>) -> tensor<2x7xi16>
  %put = tensor.scatter %picked into %x[%others] scatter_dims([0]) unique : (tensor<2x7xi16>, tensor<5x7xi16>, tensor<2x1xindex>) -> tensor<5x7xi16>
  return %padded, %joined, %packed, %unpacked, %flat, %picked, %put
    : tensor<?x9xi32>, tensor<5x17xi16>, tensor<2x3x4x2xi16>, tensor<5x7xi16>, tensor<15xi16>, tensor<2x7xi16>, tensor<5x7xi16>
}"""

TYPES = """
func.func @f(%h: tensor<24xf16>, %n: tensor<24xi4>, %z: tensor<3xcomplex<f32>>, %bytes: tensor<8xi8>, %one: tensor<bf16>, %none: tensor<0x4xf64>)
    -> (tensor<24xf8E4M3FN>, tensor<24xi4>, tensor<24xi1>, tensor<3xcomplex<f32>>, tensor<16xf4E2M1FN>, tensor<2xi32>, tensor<bf16>, tensor<4xf64>) {
  %third = arith.constant dense<0.333> : tensor<24xf16>
  %scaled = arith.mulf %h, %third : tensor<24xf16>
  %small = arith.truncf %scaled : tensor<24xf16> to tensor<24xf8E4M3FN>
  %wrapped = arith.muli %n, %n : tensor<24xi4>
  %less = arith.cmpi ult, %n, %wrapped : tensor<24xi4>
  %squared = linalg.map { complex.mul } ins(%z, %z : tensor<3xcomplex<f32>>, tensor<3xcomplex<f32>>) outs(%z : tensor<3xcomplex<f32>>)
  %nibbles = flow.tensor.bitcast %bytes : tensor<8xi8> -> tensor<16xf4E2M1FN>
  %words = flow.tensor.bitcast %bytes : tensor<8xi8> -> tensor<2xi32>
  %negated = arith.negf %one : tensor<bf16>
  %start = arith.constant dense<2.5> : tensor<4xf64>
  %sums = linalg.reduce { arith.addf } ins(%none : tensor<0x4xf64>) outs(%start : tensor<4xf64>) dimensions = [0]
  return %small, %wrapped, %less, %squared, %nibbles, %words, %negated, %sums
    : tensor<24xf8E4M3FN>, tensor<24xi4>, tensor<24xi1>, tensor<3xcomplex<f32>>, tensor<16xf4E2M1FN>, tensor<2xi32>, tensor<bf16>, tensor<4xf64>
}"""

MEMREFS = """
memref.global @calls : memref<2xi32> = dense<5>
func.func @f(%x: memref<8x8xi32>, %histogram: memref<4xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %one = arith.constant 1 : i32
  %corner = memref.load %x[%c1, %c1] : memref<8x8xi32>
  affine.for %i = 1 to 8 {
    affine.parallel (%j) = (0) to (8) {
      affine.if affine_set<(i, j) : (i - j >= 0)>(%i, %j) {
        %above = affine.load %x[%i - 1, %j] : memref<8x8xi32>
        %more = arith.addi %above, %corner : i32
        affine.store %more, %x[%i, %j] : memref<8x8xi32>
      }
    }
  }
  %copy = memref.alloc() : memref<4x8xi32>
  %top = memref.subview %x[0, 0] [4, 8] [2, 1] : memref<8x8xi32> to memref<4x8xi32, strided<[16, 1]>>
  memref.copy %top, %copy : memref<4x8xi32, strided<[16, 1]>> to memref<4x8xi32>
  linalg.map { arith.muli } ins(%copy, %copy : memref<4x8xi32>, memref<4x8xi32>) outs(%top : memref<4x8xi32, strided<[16, 1]>>)
  memref.dealloc %copy : memref<4x8xi32>
  %total = scf.parallel (%i, %j) = (%c0, %c0) to (%c8, %c8) step (%c1, %c1) init (%one) -> i32 {
    %value = memref.load %x[%i, %j] : memref<8x8xi32>
    %number = arith.index_cast %value : i32 to index
    %bin = arith.remui %number, %c4 : index
    %old = memref.atomic_rmw addi %one, %histogram[%bin] : (i32, memref<4xi32>) -> i32
    scf.reduce(%value : i32) {
    ^bb0(%a: i32, %b: i32):
      %sum = arith.addi %a, %b : i32
      scf.reduce.return %sum : i32
    }
  }
  %calls = memref.get_global @calls : memref<2xi32>
  memref.store %total, %calls[%c1] : memref<2xi32>
  %late = arith.addi %corner, %total : i32
  return %late : i32
}"""

CONTROL = """
util.global private mutable @seen = dense<1> : tensor<4xi32>
func.func @f(%x: tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>, tensor<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %limit = arith.constant 40 : i32
  %start = math.absi %x : tensor<4xi32>
  cf.br ^grow(%start : tensor<4xi32>)
^grow(%now: tensor<4xi32>):
  %seen = util.global.load @seen : tensor<4xi32>
  %next = arith.addi %now, %seen : tensor<4xi32>
  util.global.store %next, @seen : tensor<4xi32>
  %head = tensor.extract %next[%c0] : tensor<4xi32>
  %again = arith.cmpi slt, %head, %limit : i32
  cf.cond_br %again, ^grow(%next : tensor<4xi32>), ^done
^done:
  %steps = linalg.map ins(%next : tensor<4xi32>) outs(%start : tensor<4xi32>) (%n: i32, %unused: i32) {
    %count = func.call @halvings(%n) : (i32) -> i32
    linalg.yield %count : i32
  }
  %first = tensor.extract %steps[%c0] : tensor<4xi32>
  %size = arith.index_cast %first : i32 to index
  %made = tensor.generate %size {
  ^bb0(%i: index):
    %value = scf.index_switch %i -> i32
    case 1 { scf.yield %limit : i32 }
    case 2 { scf.yield %head : i32 }
    default { scf.yield %first : i32 }
    tensor.yield %value : i32
  } : tensor<?xi32>
  return %start, %steps, %made : tensor<4xi32>, tensor<4xi32>, tensor<?xi32>
}
func.func private @halvings(%n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %r:2 = scf.while (%left = %n, %count = %zero) : (i32, i32) -> (i32, i32) {
    %more = arith.cmpi sgt, %left, %one : i32
    scf.condition(%more) %left, %count : i32, i32
  } do {
  ^bb0(%left: i32, %count: i32):
    %half = arith.shrsi %left, %one : i32
    %counted = arith.addi %count, %one : i32
    scf.yield %half, %counted : i32, i32
  }
  return %r#1 : i32
}"""

FAMILIES = {
    "structured": STRUCTURED,
    "layouts": LAYOUTS,
    "types": TYPES,
    "memrefs": MEMREFS,
    "control": CONTROL,
}


@pytest.mark.parametrize("family", FAMILIES)
def test_agrees_with_the_reference(family, target):
    assert agreed_plan(FAMILIES[family], target).launches


@pytest.mark.parametrize("family", ["types", "control"])
def test_nvrtc_compiles_it(family):
    assert_nvrtc_accepts(plan_of(FAMILIES[family], "cuda").kernels)


def test_softmax_along_each_axis_is_one_kernel(target):
    plan = agreed_plan(
        """func.func @f(%x: tensor<70x150xf32>) -> (tensor<70x150xf32>, tensor<70x150xf32>) {
          %a = linalg.softmax dimension(0) ins(%x : tensor<70x150xf32>) outs(%x : tensor<70x150xf32>) -> tensor<70x150xf32>
          %b = linalg.softmax dimension(1) ins(%x : tensor<70x150xf32>) outs(%x : tensor<70x150xf32>) -> tensor<70x150xf32>
          return %a, %b : tensor<70x150xf32>, tensor<70x150xf32>
        }""",
        target,
        tolerance=1e-5,
    )
    assert kernel_names(plan) == ["linalg_softmax"] * 2


def test_a_tiny_sum_is_added_in_the_written_order(target):
    values = np.array([1e8, 1, -1e8, 1] * 50, np.float32)
    text = """func.func @f(%x: tensor<200xf32>) -> tensor<f32> {
      %zero = arith.constant dense<0.0> : tensor<f32>
      %sum = linalg.reduce { arith.addf } ins(%x : tensor<200xf32>) outs(%zero : tensor<f32>) dimensions = [0]
      return %sum : tensor<f32>
    }"""
    assert outcome_of(text, target, [values]).outputs == [1]


def test_checks_see_their_operands_as_they_were():
    checks = outcome_of("""func.func @f() {
      %x = util.unfoldable_constant dense<[1, 2]> : tensor<2xi32>
      %twice = arith.addi %x, %x : tensor<2xi32>
      check.expect_eq_const(%twice, dense<[2, 4]> : tensor<2xi32>) : tensor<2xi32>
      %more = linalg.map { arith.addi } ins(%twice, %x : tensor<2xi32>, tensor<2xi32>) outs(%twice : tensor<2xi32>)
      check.expect_eq(%more, %x) : tensor<2xi32>
      return
    }""").checks
    assert [(check.source.line, check.passed) for check in checks] == [(4, True), (6, False)]


def test_an_argmax_that_nothing_uses_does_not_slow_the_maximum(target):
    plan = agreed_plan(
        """func.func @f(%x: tensor<9x300xf32>, %low: tensor<9xf32>, %first: tensor<9xindex>) -> tensor<9xf32> {
          %r:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
            ins(%x : tensor<9x300xf32>) outs(%first, %low : tensor<9xindex>, tensor<9xf32>) {
          ^bb0(%a: f32, %at: index, %best: f32):
            %j = linalg.index 1 : index
            %wins = arith.cmpf ogt, %a, %best : f32
            %where = arith.select %wins, %j, %at : index
            %greater = arith.maximumf %a, %best : f32
            linalg.yield %where, %greater : index, f32
          } -> (tensor<9xindex>, tensor<9xf32>)
          return %r#1 : tensor<9xf32>
        }""",
        target,
    )
    assert plan.bytes_moved == (9 * 300 + 2 * 9) * 4


def test_a_memref_argument_is_laid_out_as_its_type_says():
    agreed_plan(
        """func.func @f(%m: memref<2x3xi32, strided<[5, 1], offset: 2>>, %new: i32) {
          %c8 = arith.constant 8 : index
          %flat = memref.reinterpret_cast %m to offset: [0], sizes: [10], strides: [1] : memref<2x3xi32, strided<[5, 1], offset: 2>> to memref<10xi32>
          memref.store %new, %flat[%c8] : memref<10xi32>
          return
        }""",
        "cpu",
        [np.arange(6, dtype=np.int32).reshape(2, 3), np.int32(77)],
    )
