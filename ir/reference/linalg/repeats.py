"""Along a parallel loop on which no operand changes, every turn gives the same: do only one.

Tests and benchmarks often start from splats, which makes their large ops cheap.
"""

import math
from typing import Any

from ir.reference.linalg.access import Access
from ir.reference.linalg.compute import compute
from ir.reference.linalg.nest import Nest
from ir.reference.ops.tensors import spread
from ir.reference.unset import Tracked, moved

_WORTH_LOOKING = 2**16


def compute_without_repeats(nest: Nest) -> list[Any]:
    repeated = _repeated_loops(nest)
    if not repeated:
        return compute(nest)
    count = len(nest.inputs)
    inits = nest.operands[count:]
    firsts = [
        _first(init, [loop in repeated for loop in map.positions or ()])
        for init, map in zip(inits, nest.view.init_maps, strict=True)
    ]
    sizes = [1 if loop in repeated else size for loop, size in enumerate(nest.sizes)]
    results = compute(Nest(nest.run, nest.analysis, [*nest.operands[:count], *firsts], sizes))
    return [spread(result, init.shape) for result, init in zip(results, inits, strict=True)]


def _repeated_loops(nest: Nest) -> set[int]:
    view = nest.view
    if (
        not view.op.results
        or not nest.analysis.is_lanewise
        or math.prod(nest.sizes) < _WORTH_LOOKING
    ):
        return set()
    repeated = {loop for loop, size in enumerate(nest.sizes) if size > 1} - nest.analysis.indexed
    repeated = repeated.difference(*(access.loops for access in nest.inputs if access))
    for position in range(len(nest.inputs), len(nest.operands)):
        map = view.maps[position]
        repeated &= set(map.positions or ())
        if repeated and view.body.arguments[position].uses:
            repeated -= Access(nest.operands[position], map, nest.sizes, position).loops
    return repeated


def _first(init: Tracked, is_repeated: list[bool]) -> Tracked:
    return moved(lambda array: array[tuple(slice(1 if r else None) for r in is_repeated)], init)
