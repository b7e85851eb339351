"""Tuned ways to run one reduction. The choice rests on sizes, strides and types alone."""

import math

from gpu.codegen.reduction import Reduction
from gpu.recorder import Recorder
from gpu.schedules.cuda import reduce_on_cuda
from gpu.schedules.cuda_matmul import multiply_on_cuda
from gpu.schedules.host import reduce_on_host
from gpu.schedules.host_matmul import HostMatmul
from gpu.schedules.loops import extent
from gpu.schedules.matmul import as_matmul

LEAST_WORK = 1024
"""A smaller op is left to the general kernel, which is shorter to read and to compile."""


def schedule(reduction: Reduction, recorder: Recorder) -> bool:
    """Record one kernel, and perhaps a finishing kernel. False if the op is not worth tuning."""
    if math.prod(reduction.sizes) < LEAST_WORK or extent(reduction, reduction.reduced) == 1:
        return False
    if not reduction.inputs:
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
