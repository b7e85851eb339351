"""A loop nest is one kernel, spread over the machine where that is proved safe."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ir.editor import Editor
from ir.load import parse
from tests.gpu.emulation import assert_nvrtc_accepts
from tests.gpu.lower.programs import random_program
from tests.gpu.lower.running import agreed_plan, kernel_names, plan_of

RAGGED_TILES = """
func.func @f(%x: tensor<300x500xf32>, %out: tensor<300x500xf32>) -> tensor<300x500xf32> {
  %r = scf.forall (%i, %j) = (0, 0) to (300, 500) step (64, 96) shared_outs(%all = %out) -> tensor<300x500xf32> {
    %rows = affine.min affine_map<(i) -> (64, 300 - i)>(%i)
    %columns = affine.min affine_map<(j) -> (500 - j, 96)>(%j)
    %tile = tensor.extract_slice %x[%i, %j] [%rows, %columns] [1, 1] : tensor<300x500xf32> to tensor<?x?xf32>
    %old = tensor.extract_slice %all[%i, %j] [%rows, %columns] [1, 1] : tensor<300x500xf32> to tensor<?x?xf32>
    %e = tensor.empty(%rows, %columns) : tensor<?x?xf32>
    %size = linalg.map { math.absf } ins(%tile : tensor<?x?xf32>) outs(%e : tensor<?x?xf32>)
    %new = linalg.map { arith.addf } ins(%size, OTHER : tensor<?x?xf32>, tensor<?x?xf32>) outs(%old : tensor<?x?xf32>)
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %all[%i, %j] [%rows, %columns] [1, 1] : tensor<?x?xf32> into tensor<300x500xf32>
    }
  }
  return %r : tensor<300x500xf32>
}"""

ROW_MAXIMUM = """
func.func @f(%x: tensor<40x1000xf32>) -> tensor<40x1000xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000 : index
  %least = arith.constant 0xFF800000 : f32
  %e = tensor.empty() : tensor<40x1000xf32>
  %r = scf.forall (%i) in (40) shared_outs(%all = %e) -> tensor<40x1000xf32> {
    %greatest = scf.for %j = %c0 to %n step %c1 iter_args(%so_far = %least) -> f32 {
      %value = tensor.extract %x[%i, %j] : tensor<40x1000xf32>
      %greater = arith.maximumf %so_far, %value : f32
      scf.yield %greater : f32
    }
    %row = tensor.generate {
    ^bb0(%j: index):
      %value = tensor.extract %x[%i, %j] : tensor<40x1000xf32>
      %shifted = arith.subf %value, %greatest : f32
      tensor.yield %shifted : f32
    } : tensor<1000xf32>
    scf.forall.in_parallel { tensor.parallel_insert_slice %row into %all[%i, 0] [1, 1000] [1, 1] : tensor<1000xf32> into tensor<40x1000xf32> }
  }
  return %r : tensor<40x1000xf32>
}"""

SQUARE_TILES = """
func.func @f(%x: tensor<3xNxNxi32>) -> tensor<3xNxNxi32> {
  %r = scf.forall (%i) in (3) shared_outs(%all = %x) -> tensor<3xNxNxi32> {
    %tile = tensor.extract_slice %x[%i, 0, 0] [1, N, N] [1, 1, 1] : tensor<3xNxNxi32> to tensor<NxNxi32>
    %squares = arith.muli %tile, %tile : tensor<NxNxi32>
    %e = tensor.empty() : tensor<NxNxi32>
    %turned = linalg.transpose ins(%squares : tensor<NxNxi32>) outs(%e : tensor<NxNxi32>) permutation = [1, 0]
    %mixed = arith.subi %turned, %squares : tensor<NxNxi32>
    scf.forall.in_parallel { tensor.parallel_insert_slice %mixed into %all[%i, 0, 0] [1, N, N] [1, 1, 1] : tensor<NxNxi32> into tensor<3xNxNxi32> }
  }
  return %r : tensor<3xNxNxi32>
}"""

OVERLAPPING = """
func.func @f(%x: tensor<9000xi32>) -> tensor<9000xi32> {
  %c0 = arith.constant 0 : index
  %c60 = arith.constant 60 : index
  %end = arith.constant 8900 : index
  %r = scf.for %i = %c0 to %end step %c60 iter_args(%all = %x) -> tensor<9000xi32> {
    %window = tensor.extract_slice %all[%i] [64] [1] : tensor<9000xi32> to tensor<64xi32>
    %twice = linalg.map { arith.addi } ins(%window, %window : tensor<64xi32>, tensor<64xi32>) outs(%window : tensor<64xi32>)
    %next = tensor.insert_slice %twice into %all[%i] [64] [1] : tensor<64xi32> into tensor<9000xi32>
    scf.yield %next : tensor<9000xi32>
  }
  return %r : tensor<9000xi32>
}"""


def test_ragged_tiles_are_one_parallel_kernel_that_never_copies_its_destination(target):
    plan = agreed_plan(RAGGED_TILES.replace("OTHER", "%tile"), target)
    (launch,) = plan.launches
    assert launch.kernel.grid > 1 and "tile" not in launch.kernel.source
    assert plan.bytes_moved == 2 * 300 * 500 * 4


def test_a_destination_that_is_read_is_copied_first(target):
    plan = agreed_plan(RAGGED_TILES.replace("OTHER", "%old"), target)
    assert kernel_names(plan) == ["copy", "scf_forall"]


def test_a_destination_that_is_only_partly_written_is_copied_first():
    text = RAGGED_TILES.replace("OTHER", "%tile").replace("step (64, 96)", "step (65, 96)")
    assert kernel_names(agreed_plan(text, "cpu")) == ["copy", "scf_forall"]


def test_a_carried_maximum_is_split_over_lanes_or_threads(target):
    values = np.random.default_rng(1).normal(size=(40, 1000)).astype(np.float32)
    values[3, 999] = values[4, 17] = np.nan
    (kernel,) = agreed_plan(ROW_MAXIMUM, target, [values]).kernels
    assert {"cpu": "simd reduction(max", "cuda": "__shfl_xor_sync"}[target] in kernel.source


@pytest.mark.parametrize(
    ("size", "place"),
    [(4, "  int tile0[16]"), (40, "__shared__ int tile0[1600]"), (190, "scratch")],
)
def test_a_cuda_tile_lives_where_it_fits(size, place):
    (kernel,) = agreed_plan(SQUARE_TILES.replace("N", str(size)), "cuda").kernels
    assert place in kernel.source


def test_a_tile_too_large_for_the_stack_counts_towards_peak_memory():
    plan = agreed_plan(SQUARE_TILES.replace("N", "200"), "cpu")
    assert plan.peak_bytes > 2 * 3 * 200 * 200 * 4


def test_iterations_that_overlap_stay_in_order(target):
    plan = agreed_plan(OVERLAPPING, target)
    assert (plan.launches[-1].kernel.name, plan.launches[-1].kernel.grid) == ("scf_for", 1)


def test_nvrtc_compiles_nests():
    texts = [ROW_MAXIMUM, SQUARE_TILES.replace("N", "100"), SQUARE_TILES.replace("N", "190")]
    assert_nvrtc_accepts([kernel for text in texts for kernel in plan_of(text, "cuda").kernels])


def test_the_host_drives_a_loop_whose_tensor_grows_and_its_iterations_share_kernels():
    plan = agreed_plan(
        """func.func @f(%x: tensor<5x4xi32>) -> tensor<?xi32> {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c5 = arith.constant 5 : index
          %none = tensor.empty(%c0) : tensor<?xi32>
          %r = scf.for %i = %c0 to %c5 step %c1 iter_args(%list = %none) -> tensor<?xi32> {
            %row = tensor.extract_slice %x[%i, 0] [1, 4] [1, 1] : tensor<5x4xi32> to tensor<4xi32>
            %number = arith.index_cast %i : index to i32
            %numbers = tensor.splat %number : tensor<4xi32>
            %scaled = arith.muli %row, %numbers : tensor<4xi32>
            %longer = tensor.concat dim(0) %list, %scaled : (tensor<?xi32>, tensor<4xi32>) -> tensor<?xi32>
            scf.yield %longer : tensor<?xi32>
          }
          return %r : tensor<?xi32>
        }""",
        "cpu",
    )
    assert kernel_names(plan).count("arith_muli") == 5
    assert [kernel.name for kernel in plan.kernels].count("arith_muli") == 1


@settings(max_examples=16)
@given(st.integers(0, 10_000))
def test_random_programs_agree_on_the_host(seed):
    text, inputs = random_program(seed)
    agreed_plan(text, "cpu", inputs)


@settings(max_examples=5)
@given(st.integers(0, 10_000))
def test_random_programs_agree_in_cuda(seed):
    text, inputs = random_program(seed)
    agreed_plan(text, "cuda", inputs)


@pytest.mark.parametrize(
    "lowering", ["", ",convert-linalg-to-parallel-loops,expand-strided-metadata"]
)
def test_bufferised_nests_agree(lowering):
    editor = Editor(parse(RAGGED_TILES.replace("OTHER", "%old")))
    editor.run_pipeline(
        f"builtin.module(one-shot-bufferize{{bufferize-function-boundaries}}{lowering})"
    )
    assert agreed_plan(editor.finish().text, "cpu").launches[-1].kernel.grid > 1


def test_a_long_loop_that_reduces_to_a_scalar_is_split_and_finished(target):
    plan = agreed_plan(
        """func.func @f(%x: tensor<150001xi32>, %start: tensor<i32>) -> (tensor<i32>, tensor<150001xi32>) {
          %c0 = arith.constant 0 : index
          %step = arith.constant 500 : index
          %end = arith.constant 150001 : index
          %e = tensor.empty() : tensor<150001xi32>
          %r:2 = scf.for %i = %c0 to %end step %step iter_args(%sum = %start, %all = %e) -> (tensor<i32>, tensor<150001xi32>) {
            %n = affine.min affine_map<(i) -> (500, 150001 - i)>(%i)
            %tile = tensor.extract_slice %x[%i] [%n] [1] : tensor<150001xi32> to tensor<?xi32>
            %weighted = linalg.map ins(%tile : tensor<?xi32>) outs(%tile : tensor<?xi32>) (%a: i32, %unused: i32) {
              %weight = arith.index_cast %i : index to i32
              %b = arith.muli %a, %weight : i32
              linalg.yield %b : i32
            }
            %more = linalg.reduce { arith.addi } ins(%weighted : tensor<?xi32>) outs(%sum : tensor<i32>) dimensions = [0]
            %next = tensor.insert_slice %weighted into %all[%i] [%n] [1] : tensor<?xi32> into tensor<150001xi32>
            scf.yield %more, %next : tensor<i32>, tensor<150001xi32>
          }
          return %r#0, %r#1 : tensor<i32>, tensor<150001xi32>
        }""",
        target,
    )
    assert kernel_names(plan) == ["copy", "scf_for", "scf_for_finish"]
    assert plan.launches[1].kernel.grid > 1


PASSED_BETWEEN_THREADS = """
func.func @f(%scale: memref<f32>, %x: memref<1000xf32>) {
  affine.for %round = 0 to 20 {
    %old = affine.load %scale[] : memref<f32>
    %new = arith.negf %old : f32
    affine.store %new, %scale[] : memref<f32>
    affine.for %i = 0 to 1000 {
      %factor = affine.load %scale[] : memref<f32>
      %value = affine.load %x[%i] : memref<1000xf32>
      %sum = arith.addf %value, %factor : f32
      affine.store %sum, %x[%i] : memref<1000xf32>
    }
  }
  return
}"""


def test_memory_that_threads_share_across_a_barrier_is_not_restrict():
    """With `__restrict__`, NVRTC lets the other threads go on with the value they had before."""
    (kernel,) = agreed_plan(PASSED_BETWEEN_THREADS, "cuda").kernels
    assert "__syncthreads" in kernel.source and "__restrict__" not in kernel.source


@pytest.mark.parametrize(
    "text", [PASSED_BETWEEN_THREADS, ROW_MAXIMUM, OVERLAPPING, SQUARE_TILES.replace("N", "40")]
)
def test_the_order_of_threads_and_blocks_changes_nothing(text):
    agreed_plan(text, "cuda backwards")


def test_affine_parallel_reduces_at_the_top_and_inside_a_nest(target):
    text = """func.func @f(%x: memref<90x200xi32>) -> (i32, i32) {
      %least, %total = affine.parallel (%i) = (0) to (90) reduce ("mins", "addi") -> (i32, i32) {
        %row = affine.parallel (%j) = (0) to (200) reduce ("addi") -> i32 {
          %value = affine.load %x[%i, %j] : memref<90x200xi32>
          affine.yield %value : i32
        }
        affine.yield %row, %row : i32, i32
      }
      return %least, %total : i32, i32
    }"""
    assert len(agreed_plan(text, target).launches) == 3
