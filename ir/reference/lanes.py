"""Run a scalar body for many points at once: each scalar becomes an array, one lane per point."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ir.model import Block
from ir.reference.interpreter import Diverged, Interpreter
from ir.reference.registry import find_handler
from ir.reference.schedule import Schedule, schedule
from ir.reference.unset import Tracked, moved, settled, updated
from ir.types import Array

CHUNK = 2**16
"""Lanes at a time: enough to hide the interpreter, few enough to stay in the cache."""
Box = tuple[range, ...]


def is_lanewise(block: Block) -> bool:
    """Whether the points can run at once. If not, they must run one by one, in order."""
    for op in itertools.chain.from_iterable(op.walk() for op in block.ops):
        if op.successors or any(value.type.kind != "scalar" for value in op.results):
            return False
        if op.next is not None and not ((handler := find_handler(op)) and handler.lanewise):
            return False
    return True


def boxes(sizes: Sequence[int], extents: Sequence[int]) -> Iterator[Box]:
    """Cut an iteration space into boxes, in row-major order."""
    if not sizes:
        yield ()
        return
    for outer in boxes(sizes[:-1], extents[:-1]):
        for start in range(0, sizes[-1], extents[-1]):
            yield (*outer, range(start, min(start + extents[-1], sizes[-1])))


def chunk_extents(
    sizes: Sequence[int], fastest_first: Sequence[int], lanes: int = CHUNK
) -> list[int]:
    """The shape of a box of at most `lanes` points. Loops that are not listed get 1."""
    extents = [1] * len(sizes)
    for loop in fastest_first:
        extents[loop] = max(1, min(sizes[loop], lanes))
        lanes //= extents[loop]
    return extents


def box_indices(box: Box) -> list[Array]:
    """Each loop's index, along its own axis."""
    return [
        np.arange(span.start, span.stop).reshape([-1 if n == axis else 1 for n in range(len(box))])
        for axis, span in enumerate(box)
    ]


def evaluate(
    run: Interpreter,
    block: Block,
    arguments: Sequence[Any],
    indices: Sequence[Array] = (),
    plan: Schedule | None = None,
) -> list[Tracked]:
    """Run a body on arrays that broadcast together. An argument that it ignores may be None."""
    plan = plan or run.once(schedule, block)
    try:
        return _together(run, block, plan, arguments, indices)
    except Diverged:
        return _in_groups(run, block, plan, [*arguments, *indices])


def evaluate_anyhow(run: Interpreter, block: Block, arguments: Sequence[Any]) -> list[Tracked]:
    """As `evaluate`, for a body that may have to run point by point."""
    if run.once(is_lanewise, block):
        return evaluate(run, block, arguments)
    shape = np.broadcast_shapes(*(value.shape for value in arguments))
    run.expect(math.prod(shape))
    flat = [_flattened(value, shape) for value in arguments]
    results = _results(run, block.terminator.operands, math.prod(shape))
    for lane in range(math.prod(shape)):
        parts = run.region([block], [_picked(value, lane) for value in flat])
        results = [updated(whole, lane, part) for whole, part in zip(results, parts, strict=True)]
    return [moved(lambda array: array.reshape(shape), result) for result in results]


def _together(
    run: Interpreter,
    block: Block,
    plan: Schedule,
    arguments: Sequence[Any],
    indices: Sequence[Array],
) -> list[Tracked]:
    outer, run.loop_indices = run.loop_indices, indices
    try:
        run.values.update(zip(block.arguments, arguments, strict=True))
        return run.follow(plan)
    finally:
        run.loop_indices = outer


def _in_groups(run: Interpreter, block: Block, plan: Schedule, inputs: list[Any]) -> list[Tracked]:
    """Where lanes branch apart, start again with each group that goes the same way."""
    shape = np.broadcast_shapes(*(value.shape for value in inputs if value is not None))
    flat = [None if value is None else _flattened(value, shape) for value in inputs]
    count = len(block.arguments)
    results = _results(run, plan.outputs, math.prod(shape))
    groups = [np.arange(math.prod(shape))]
    while groups:
        lanes = groups.pop()
        picked = [None if value is None else _picked(value, lanes) for value in flat]
        try:
            parts = _together(run, block, plan, picked[:count], picked[count:])  # type: ignore[arg-type]
        except Diverged as split:
            order = np.argsort(split.key, kind="stable")
            _, starts = np.unique(split.key[order], return_index=True)
            groups += np.split(lanes[order], starts[1:])
        else:
            results = [
                updated(whole, lanes, part) for whole, part in zip(results, parts, strict=True)
            ]
    return [moved(lambda array: array.reshape(shape), settled(result)) for result in results]


def _results(run: Interpreter, values: Sequence[Any], lanes: int) -> list[Tracked]:
    return [np.zeros(lanes, run.dtype(value.type)) for value in values]


def _flattened(value: Tracked, shape: tuple[int, ...]) -> Tracked:
    return moved(lambda array: np.broadcast_to(array, shape).reshape(-1), value)


def _picked(value: Tracked, lanes: Any) -> Tracked:
    return moved(lambda array: array[lanes], value)
