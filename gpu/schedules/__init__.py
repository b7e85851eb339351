"""Tuned ways to run one reduction. The choice rests on sizes, strides and types alone."""

import math

from gpu.codegen.reduction import Operand, Reduction
from gpu.recorder import Recorder
from gpu.schedules.cuda import MOST_ACCUMULATORS, reduce_on_cuda
from gpu.schedules.cuda_matmul import multiply_on_cuda
from gpu.schedules.host import reduce_on_host
from gpu.schedules.host_matmul import HostMatmul
from gpu.schedules.loops import extent, loops_by_kind, varies
from gpu.schedules.matmul import as_matmul

LEAST_WORK = 1024
"""A smaller op is left to the general kernel, which is shorter to read and to compile."""


def schedule(reduction: Reduction, recorder: Recorder) -> bool:
    """Record one kernel, and perhaps a finishing kernel. False if the op is not worth tuning."""
    if math.prod(reduction.sizes) < LEAST_WORK or extent(reduction, reduction.reduced) == 1:
        return False
    if not reduction.inputs or len(reduction.outputs) > MOST_ACCUMULATORS:
        return False
    if not all(_has_one_element_per_result(reduction, out) for out in reduction.outputs):
        return False
    on_cuda = recorder.target == "cuda"
    if matmul := as_matmul(reduction):
        if on_cuda:
            multiply_on_cuda(matmul, recorder)
        else:
            HostMatmul(matmul, recorder).launch()
        return True
    reduce = reduce_on_cuda if on_cuda else reduce_on_host
    stage = reduce(reduction, recorder, may_split=True)
    if stage.is_partial:
        reduce(stage.finishing(), recorder, may_split=False)
        for scratch in stage.outputs:
            recorder.free(scratch.view.buffer)
    return True


def _has_one_element_per_result(reduction: Reduction, output: Operand) -> bool:
    """MLIR lets an output's map ignore a parallel loop, follow a reduced one, or add two loops."""
    parallel, reduced = loops_by_kind(reduction)
    elements = output.view.footprint // output.view.dtype.itemsize
    return elements == extent(reduction, parallel) and not varies(output, reduced)
