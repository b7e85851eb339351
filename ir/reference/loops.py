"""Count through a loop. One over memrefs whose iterations are independent runs them in lanes.

That is what keeps a nest of scalar loads and stores, as linalg lowers to, quick to check.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ir.affine import Dim, Symbol
from ir.errors import Fault
from ir.model import Op, Value
from ir.reference import lanes
from ir.reference.interpreter import Interpreter
from ir.reference.registry import find_handler
from ir.reference.shapes import mixed

_LOADS = ("memref.load", "affine.load")
_STORES = ("memref.store", "affine.store")
_LOOPS = ("scf.for", "affine.for", "scf.parallel", "affine.parallel")
_BRANCHES = ("scf.if", "affine.if")
_WATCHED_OPS = 10_000
"""Until a run has executed so many ops, an observer sees the iterations one by one."""


class _Independence(NamedTuple):
    loops: list[int]
    """The induction variables whose iterations touch different elements of each written buffer."""
    written: set[Value]
    buffers: set[Value]


def span(low: int, high: int, step: int) -> range:
    if step <= 0:
        raise Fault(f"the loop's step is {step}, but must be positive")
    return range(low, high, step)


def forall_spans(op: Op, dynamic: Iterable[int]) -> list[range]:
    """The span of each counter of an `scf.forall`, given its dynamic bounds in order."""
    rest = iter(dynamic)
    names = ("staticLowerBound", "staticUpperBound", "staticStep")
    return list(map(span, *(mixed(op.attributes[name], rest) for name in names)))


def trip_count(values: range) -> int:
    """As `len`, which overflows on a span of 2**63 or more."""
    return max(0, -((values.start - values.stop) // values.step))


def points(run: Interpreter, op: Op, spans: Sequence[range]) -> Iterator[list[Any]]:
    """The loop's indices in row-major order; for iterations that run at once, arrays of them."""
    counts = [trip_count(each) for each in spans]
    if 0 in counts:
        return
    outer = run.lane_shape
    is_watched = run.observer and not outer and run.executed + math.prod(counts) < _WATCHED_OPS
    together = [] if is_watched else _at_once(run, op)
    extents = lanes.chunk_extents(counts, together, lanes.CHUNK // math.prod(outer))
    run.expect(math.prod(counts) // math.prod(extents))
    if math.prod(extents) == 1:
        for box in lanes.boxes(counts, extents):
            yield [np.int64(each[turn.start]) for each, turn in zip(spans, box, strict=True)]
        return
    for box in lanes.boxes(counts, extents):
        run.lane_shape = (*map(len, box), *outer)
        turns = [turn.reshape(turn.shape + (1,) * len(outer)) for turn in lanes.box_indices(box)]
        yield [each.start + each.step * turn for each, turn in zip(spans, turns, strict=True)]
    run.lane_shape = outer


def _at_once(run: Interpreter, op: Op) -> list[int]:
    found = run.once(_independence, op)
    for target in found.written:
        buffer = run.values[target]
        others = (run.values[other] for other in found.buffers if other is not target)
        if 0 in buffer.strides or any(other.storage is buffer.storage for other in others):
            return []
    return found.loops


def _independence(loop: Op) -> _Independence:
    inside = list(loop.walk())[1:]
    if loop.results or not all(map(_takes_lanes, inside)) or not _has_uniform_control(loop, inside):
        return _Independence([], set(), set())
    accesses = [
        (op, op.operands[op.name in _STORES]) for op in inside if op.name in _LOADS + _STORES
    ]
    written = {buffer for op, buffer in accesses if op.name in _STORES}
    loops = []
    for number, index in enumerate(loop.body.arguments):
        common = {buffer: set(range(buffer.type.rank)) for buffer in written}
        for op, buffer in accesses:
            if buffer in written:
                common[buffer] &= _axes_indexed_by(op, index)
        if written and all(common.values()):
            loops.append(number)
    return _Independence(loops[::-1], written, {buffer for _, buffer in accesses})


def _takes_lanes(op: Op) -> bool:
    if any(result.type.kind != "scalar" for result in op.results):
        return False
    if op.regions:
        return op.name in _LOOPS + _BRANCHES or (op.name == "scf.reduce" and not op.operands)
    handler = find_handler(op)
    return op.next is None or op.name in _STORES or bool(handler and handler.lanewise)


def _has_uniform_control(loop: Op, inside: list[Op]) -> bool:
    """Whether every iteration goes through the same inner loops and branches."""
    varying = set(loop.body.arguments)
    for op in inside:
        if op.name in _LOOPS + _BRANCHES:
            carried = len(op.results) if op.name.endswith(".for") else 0
            if not varying.isdisjoint(op.operands[: len(op.operands) - carried]):
                return False
            varying.update(op.body.arguments[len(op.body.arguments) - carried :])
        if op.regions or op.name in _LOADS or not varying.isdisjoint(op.operands):
            varying.update(op.results)
    return True


def _axes_indexed_by(access: Op, index: Value) -> set[int]:
    operands: Sequence[Value | None] = access.operands[1 + (access.name in _STORES) :]
    if access.dialect == "affine":
        map = access.attributes["map"]
        named = dict(
            zip(
                [*(Dim(n) for n in range(map.dims)), *(Symbol(n) for n in range(map.symbols))],
                operands,
                strict=True,
            )
        )
        operands = [named.get(result) for result in map.results]
    return {axis for axis, operand in enumerate(operands) if operand is index}
