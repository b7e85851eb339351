"""A body that is no plain reduction, such as an argmax: visit the points in order.

The parallel loops still run side by side, in lanes.
"""

import math
from typing import Any

import numpy as np

from ir.reference import lanes, limits
from ir.reference.linalg.access import loops_of
from ir.reference.linalg.nest import Nest, unaliased
from ir.reference.unset import Partial, Tracked, moved


def in_order(nest: Nest) -> None:
    view, sizes = nest.view, nest.sizes
    limits.check_points(sizes)
    written = [loops_of(map) for map in view.init_maps]
    parallel = [
        loop
        for loop in nest.fastest_first()
        if loop not in view.reductions and all(loop in t.separating_loops for t in nest.targets)
    ]
    extents = lanes.chunk_extents(sizes, parallel)
    ordered = [loop for loop in range(len(sizes)) if loop not in parallel and sizes[loop] > 1]
    if not ordered or not nest.analysis.is_total or any(ordered[-1] in loops for loops in written):
        nest.run.expect(math.prod(sizes[loop] for loop in ordered))
        for box in lanes.boxes(sizes, extents):
            _write(nest, box, _evaluate(nest, box)[1])
        return
    widest = lanes.CHUNK // math.prod(extents)
    extents[ordered[-1]] = sizes[ordered[-1]]
    for box in lanes.boxes(sizes, extents):
        _skip_along(nest, box, ordered[-1], widest)


def point_by_point(nest: Nest) -> None:
    """For a body with effects, or with ops that take no arrays."""
    run = nest.run
    run.expect(math.prod(nest.sizes))
    for box in lanes.boxes(nest.sizes, [1] * len(nest.sizes)):
        values = [*nest.read_inputs(box), *(target.read(box) for target in nest.targets)]
        scalars = [None if v is None else moved(lambda a: a.reshape(())[()], v) for v in values]
        indices: Any = [np.int64(span.start) for span in box]
        _write(nest, box, lanes.evaluate(run, nest.view.body, scalars, indices))


def _evaluate(nest: Nest, box: lanes.Box) -> tuple[list[Tracked], list[Tracked]]:
    """The accumulators before and after the body."""
    before = [target.read(box) for target in nest.targets]
    arguments = [*nest.read_inputs(box), *before]
    return before, lanes.evaluate(nest.run, nest.view.body, arguments, nest.indices(box))


def _write(nest: Nest, box: lanes.Box, values: list[Tracked]) -> None:
    for target, value in zip(nest.targets, unaliased(values), strict=True):
        target.write(box, value)


def _skip_along(nest: Nest, box: lanes.Box, loop: int, widest: int) -> None:
    """Try many points against the same accumulators, and go to the first that changes them.

    That is exact for any body, and quick for one that, like an argmax, seldom changes anything.
    """
    start, width = 0, 1
    while start < len(box[loop]):
        span = box[loop][start : start + width]
        window = (*box[:loop], span, *box[loop + 1 :])
        before, after = _evaluate(nest, window)
        first = _first_change(before, after, loop)
        if first is None:
            start, width = start + len(span), min(4 * width, widest)
        else:
            _write(nest, window, [_at(value, loop, first) for value in after])
            start, width = start + first + 1, min(2 * first + 1, widest)


def _first_change(before: list[Tracked], after: list[Tracked], loop: int) -> int | None:
    changed: Any = np.False_
    for old, new in zip(before, after, strict=True):
        if isinstance(old, Partial) or isinstance(new, Partial) or old.itemsize > 8:
            return 0
        bits = f"u{old.itemsize}"
        changed = changed | (old.view(bits) != np.asarray(new, old.dtype).view(bits))
    if not changed.any():
        return None
    return int(changed.any(tuple(n for n in range(changed.ndim) if n != loop)).argmax())


def _at(value: Tracked, loop: int, position: int) -> Tracked:
    if not value.shape or value.shape[loop] == 1:
        return value
    return moved(lambda array: array.take([position], loop), value)
