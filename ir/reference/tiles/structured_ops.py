"""A structured op in lanes is the same op with one more loop for each lane."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from ir.affine import AffineMap, Dim
from ir.model import Op, Value
from ir.reference import lanes
from ir.reference.interpreter import Interpreter
from ir.reference.linalg.analysis import analyse, analyse_view
from ir.reference.linalg.compute import compute
from ir.reference.linalg.nest import Nest
from ir.reference.shapes import loop_sizes
from ir.reference.tiles.slices import NotInLanes, check_size, with_lanes
from ir.reference.unset import Tracked, moved
from ir.structured import Structured


def run_structured(
    run: Interpreter, op: Op, operands: Sequence[Any], rank: int, accumulated: Mapping[int, int]
) -> list[Tracked]:
    """`accumulated` gives the length of each lane along which the op carries on from its result."""
    view = run.once(analyse, op).view
    ranks = [len(map.results) for map in view.maps]
    tiles = [with_lanes(operand, n, rank) for operand, n in zip(operands, ranks, strict=True)]
    sizes = loop_sizes(view.maps, [tile.shape[:n] for tile, n in zip(tiles, ranks, strict=True)])
    captured = {value: run.values[value] for value in _captured(op) if run.values[value].shape}
    shapes = [value.shape[-rank:] for value in (*tiles, *captured.values())]
    counts = [accumulated.get(n, size) for n, size in enumerate(np.broadcast_shapes(*shapes))]
    analysis = analyse_view(_with_lane_loops(view, rank, list(accumulated)))
    inits = tiles[len(view.inputs) :]
    is_threaded = all(init.shape[lane - rank] == 1 for init in inits for lane in accumulated)
    is_reordered = (
        accumulated and analysis.outputs is None and any(sizes[n] > 1 for n in view.reductions)
    )
    if 0 in sizes or not analysis.is_lanewise or not is_threaded or is_reordered:
        raise NotInLanes
    kept = [1 if lane in accumulated else count for lane, count in enumerate(counts)]
    spread = [_spread(tile, counts) for tile in tiles[: len(view.inputs)]]
    axes = tuple(lane - rank for lane in accumulated)
    for init in inits:
        check_size([*init.shape[:-rank], *kept])
        spread.append(moved(lambda array: array.squeeze(axes), _spread(init, kept)))
    try:
        results = compute(_LaneNest(run, analysis, spread, [*sizes, *counts], captured=captured))
    finally:
        run.values.update(captured)
    return [moved(lambda array: np.expand_dims(array, axes), result) for result in results]


def _captured(op: Op) -> set[Value]:
    """The scalars that the body takes from outside itself."""
    used = {value for inner in op.body.ops for value in inner.operands}
    return {value for value in used if value.type.kind == "scalar" and value.owner.parent is not op}


def _with_lane_loops(view: Structured, rank: int, accumulated: Sequence[int]) -> Structured:
    """The lanes come last, so that `linalg.index` means what it did."""
    every = [Dim(view.loops + lane) for lane in range(rank)]
    written = [dim for lane, dim in enumerate(every) if lane not in accumulated]
    maps = [AffineMap(view.loops + rank, (*map.results, *every)) for map in view.input_maps]
    maps += [AffineMap(view.loops + rank, (*map.results, *written)) for map in view.init_maps]
    reductions = (*view.reductions, *(view.loops + lane for lane in sorted(accumulated)))
    return replace(view, maps=tuple(maps), reductions=reductions)


def _spread(tile: Tracked, counts: Sequence[int]) -> Tracked:
    return moved(lambda a: np.broadcast_to(a, (*a.shape[: -len(counts)], *counts)), tile)


class _LaneNest(Nest):
    """Scalars that the body captures may differ by lane, so they are cut like its inputs."""

    def __init__(self, *arguments: Any, captured: Mapping[Value, Tracked]) -> None:
        super().__init__(*arguments)
        self._captured = captured

    def at_once(self) -> list[Tracked] | None:
        return None if self._captured else super().at_once()

    def read_inputs(self, box: lanes.Box) -> list[Tracked | None]:
        for value, held in self._captured.items():
            spans = zip(box[-len(held.shape) :], held.shape, strict=True)
            key = tuple(slice(s.start, s.stop) if size > 1 else slice(None) for s, size in spans)
            self.run.values[value] = moved(itemgetter(key), held)
        return super().read_inputs(box)
