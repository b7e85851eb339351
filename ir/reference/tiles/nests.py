"""Run the loops of a nest in lanes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ir.errors import WorkbenchError
from ir.model import Block, Op
from ir.reference.interpreter import Interpreter, integer
from ir.reference.loops import forall_spans, span, trip_count
from ir.reference.registry import Handler, Mode
from ir.reference.schedule import Schedule, schedule
from ir.reference.tiles.patterns import LOOPS, Pattern, counters, find_pattern
from ir.reference.tiles.slices import NotInLanes, Window, check_size, with_lanes
from ir.reference.tiles.structured_ops import run_structured
from ir.reference.unset import Tracked, freeze, moved

FEWEST_ITERATIONS = 256
FEWEST_OBSERVED_ITERATIONS = 5_000
"""An observer sees nothing inside a nest that runs in lanes, so it is worth waiting for longer."""


def run_in_lanes(run: Interpreter, loop: Op, operands: Sequence[Any]) -> list[Any] | None:
    """The results of an `scf.for` or `scf.forall`, or None if it has to run in turn."""
    refused = run.once(_no_loops, None)
    if run.lane_shape or loop in refused or not (pattern := run.once(find_pattern, loop)):
        return None
    fewest = FEWEST_OBSERVED_ITERATIONS if run.observer else FEWEST_ITERATIONS
    try:
        if _iterations(loop, operands) < fewest:
            return None
        for operand in operands:
            freeze(operand)
        results = _Lanes(pattern).loop(run, loop, *operands)
    except WorkbenchError:
        refused.add(loop)
        return None
    first = (..., *[0] * pattern.rank)
    return [moved(lambda array: array[first], result) for result in results]


def _no_loops(_: None) -> set[Op]:
    return set()


def _spans(loop: Op, operands: Sequence[Any]) -> list[range]:
    bounds = map(integer, operands)
    if loop.name == "scf.for":
        return [span(next(bounds), next(bounds), next(bounds))]
    return forall_spans(loop, bounds)


def _iterations(loop: Op, operands: Sequence[Any]) -> int:
    """Of the innermost loops. One whose bounds are computed in the nest is taken to be long."""
    inner = []
    for op in (op for op in loop.body.ops if op.name in LOOPS):
        bounds = op.operands[: len(op.operands) - len(op.results)]
        known = [
            value.producer.attributes["value"]
            if value.producer and value.producer.name == "arith.constant"
            else None
            for value in bounds
        ]
        inner.append(FEWEST_ITERATIONS if None in known else _iterations(op, known))
    return math.prod(map(trip_count, _spans(loop, operands))) * max(1, sum(inner))


class _Lanes:
    """Its methods take the place of the usual handlers."""

    def __init__(self, pattern: Pattern) -> None:
        self._pattern = pattern
        self._rank = pattern.rank
        self._counts: dict[int, int] = {}

    def loop(self, run: Interpreter, op: Op, *operands: Any) -> list[Tracked]:
        own = [self._pattern.lanes[counter] for counter in counters(op)]
        indices = [
            self._open(lane, each) for lane, each in zip(own, _spans(op, operands), strict=True)
        ]
        inits = zip(operands[len(operands) - len(op.results) :], op.results, strict=True)
        results = [with_lanes(init, result.type.rank, self._rank) for init, result in inits]
        run.values.update(zip(op.body.arguments, [*indices, *results], strict=True))

        def publish() -> None:
            for write in op.body.terminator.body.ops:
                values = (run.values[value] for value in write.operands)
                results[write.operands[1].index - len(own)] = self._insert(run, write, *values)

        is_forall = op.name == "scf.forall"
        yielded = run.follow(self._schedule(op.body), publish if is_forall else None)
        for lane in own:
            del self._counts[lane]
        if is_forall:
            return results
        last = (..., slice(-1, None), *[slice(None)] * (self._rank - own[0] - 1))
        return [
            moved(lambda array: array[last], with_lanes(value, result.type.rank, self._rank))
            for value, result in zip(yielded, op.results, strict=True)
        ]

    def _open(self, lane: int, values: range) -> Any:
        self._counts[lane] = trip_count(values)
        check_size(list(self._counts.values()))
        if not self._counts[lane]:
            raise NotInLanes
        shape = [-1 if other == lane else 1 for other in range(self._rank)]
        return np.arange(values.start, values.stop, values.step).reshape(shape)

    def _schedule(self, block: Block) -> Schedule:
        plan = schedule(block)
        for step in plan.steps:
            if function := self._handler(step.op):
                mode = Mode.OWNS if step.op.name in LOOPS else Mode.TRACKS
                step.handler = Handler(function, mode, lanewise=False)
        return replace(plan, is_observed=False)

    def _handler(self, op: Op) -> Callable[..., Any] | None:
        if op.name in LOOPS:
            return self.loop
        if op.dialect == "linalg":
            return self._structured
        if op.name == "tensor.extract_slice":
            return self._extract
        return self._insert if op.name == "tensor.insert_slice" else None

    def _extract(self, run: Interpreter, op: Op, source: Tracked, *dynamic: Any) -> Tracked:
        freeze(source)
        source = with_lanes(source, op.operands[0].type.rank, self._rank)
        return Window.of(op, dynamic, source.shape).read(source)

    def _insert(self, run: Interpreter, op: Op, tile: Any, target: Any, *dynamic: Any) -> Tracked:
        tile = with_lanes(tile, op.operands[0].type.rank, self._rank)
        target = with_lanes(target, op.operands[1].type.rank, self._rank)
        loop = self._pattern.scatters.get(op)
        merged = [self._pattern.lanes[counter] for counter in counters(loop)] if loop else []
        window = Window.of(op, dynamic, target.shape)
        if any(window.lanes[lane] != self._counts[lane] for lane in merged):
            raise NotInLanes
        return window.write(tile, target, merged)

    def _structured(self, run: Interpreter, op: Op, *operands: Any) -> list[Tracked]:
        carried = self._pattern.accumulates.get(op, {})
        if any(count != len(op.results) for count in carried.values()):
            raise NotInLanes
        accumulated = {lane: self._counts[lane] for lane in carried}
        return run_structured(run, op, operands, self._rank, accumulated)
