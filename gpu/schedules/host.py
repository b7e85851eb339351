"""Choose how the host walks a reduction, so that SIMD lanes lie side by side in memory."""

from gpu.codegen.reduction import Reduction
from gpu.recorder import Recorder
from gpu.schedules.host_columns import MOST_ROWS_UNROLLED, TILE_COLUMNS, HostColumns
from gpu.schedules.host_rows import HostRows
from gpu.schedules.loops import (
    evenly_spaced,
    extent,
    is_along_rows,
    loops_by_kind,
    split_loop,
    split_off_run,
    varies,
)
from gpu.schedules.stage import Stage

SHORT_RUN = 256
"""Below this many contiguous elements, a loop's start and end cost as much as its middle."""
MANY_ROWS = 16
"""With this many rows, partial results for every column are small beside the input."""


def reduce_on_host(reduction: Reduction, recorder: Recorder, may_split: bool) -> Stage:
    parallel, reduced = loops_by_kind(reduction)
    if not is_along_rows(reduction):
        if may_split:
            reduction, parallel, reduced = _widen(reduction, parallel, reduced)
        return HostColumns(reduction, recorder, parallel, reduced, may_split).launch()
    outer, row = split_off_run(reduction.inputs, reduced)
    length = extent(reduction, row)
    if may_split and length < SHORT_RUN and extent(reduction, outer) >= MANY_ROWS:
        # NCHW with small images: sum over N alone, and leave H and W to the finishing kernel.
        return HostColumns(reduction, recorder, parallel + row, outer, may_split).launch()
    schedule = HostColumns if length <= MOST_ROWS_UNROLLED else HostRows
    return schedule(reduction, recorder, parallel, reduced, may_split).launch()


def _widen(
    reduction: Reduction, parallel: list[int], reduced: list[int]
) -> tuple[Reduction, list[int], list[int]]:
    """Read several narrow rows as one wide one, as for an image with three channels."""
    streamed = [operand for operand in reduction.inputs if varies(operand, reduced)]
    outer, columns = split_off_run(streamed, parallel)
    width, rows = extent(reduction, columns), extent(reduction, reduced)
    kept: list[int] = []
    summed = list(reduced)
    while summed and width < SHORT_RUN and evenly_spaced(streamed, [summed[-1], *kept, *columns]):
        size = reduction.sizes[summed[-1]]
        most = min(size, TILE_COLUMNS // width, rows // MANY_ROWS)
        factor = max((n for n in range(2, most + 1) if size % n == 0), default=1)
        width, rows = width * factor, rows // factor
        if factor < size:
            if factor > 1:
                kept.insert(0, len(reduction.sizes))
                reduction = split_loop(reduction, summed[-1], factor)
            break
        kept.insert(0, summed.pop())
    return reduction, outer + kept + columns, summed
