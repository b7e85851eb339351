"""Find the first op whose value departs, by running both versions and following lineage."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ir import reference
from ir.compare import distance, is_integer, same, widen
from ir.diff import Diff
from ir.errors import Fault, Unsupported
from ir.functions import Function
from ir.model import Block, Op, Value
from ir.structured import structured
from ir.types import Array
from workbench.verify.baseline import Agreement
from workbench.verify.judge import Cause, Finding
from workbench.verify.roundings import is_inexact, limits_of
from workbench.verify.trials import Trial

_RECORDED_BYTES = 200_000_000
_RECORDED_ITERATIONS = 256
_RECORDED_OPS = 500_000
_ROUNDOFFS_IGNORED = 64
_WITHOUT_A_VALUE = ("constant", "empty", "alloc", "alloca", "literal")
_NEVER = math.inf
_ARRAYS = (np.ndarray, np.generic)
_EDITED = ("added", "changed")
_WRAPPERS = ("hal.tensor.export", "hal.tensor.barrier", "tensor.expand_shape", "tensor.cast")


class _Turn(NamedTuple):
    """What an op gave, or wrote, one time that it ran."""

    time: int
    arrays: list[Array]


_Record = dict[Op, list[_Turn]]
_Departures = dict[Op, float | None]


def first_bad_op(
    trial: Trial, before: Function, after: Function, changes: Diff, found: Agreement
) -> Op | None:
    if found.fault:
        return _failing_op(trial, after, changes, found.fault)
    name, finding = next(((n, f) for n, f in found.findings.items() if f.cause), ("", None))
    is_wide = finding is None or finding.cause is not Cause.PRECISION
    old, new = _record(trial, before, wide=True), _record(trial, after, wide=is_wide)
    tolerance = _tolerance(finding)
    departs = {op: _departure(op, changes.made_from(op.id), old, new, tolerance) for op in new}
    returned, ending = _returned(after, name), after.op.regions[0][-1].terminator
    makers = [value.producer for value in returned]
    if makers and all(op is None or departs.get(op) == _NEVER for op in makers):
        if _first_edited({ending, *filter(None, makers)}, changes) is ending:
            return ending  # It returns a right value in the wrong place.
        departs |= dict.fromkeys(filter(None, makers))
    has_buffers = any(v.type.kind == "memref" for op in new for v in op.operands)
    suspects = set(new) if has_buffers or not returned else _feeding(returned, departs)
    times = {op: time for op in suspects if (time := departs.get(op)) is not None and time < _NEVER}
    if not times:
        unwrapped = (_unwrapped(op, departs) for op in makers if op)
        return _first_edited(suspects, changes) or next(unwrapped, None)
    first = min(times, key=times.__getitem__)
    return _new_feeder(first, changes, departs) or _unwrapped(first, departs)


def _failing_op(trial: Trial, function: Function, changes: Diff, fault: Fault) -> Op | None:
    """A fault names its op and a place in the user's file, which many ops may have come from."""
    there = [op for op in changes.after.ops if op.source == fault.source]
    named = [op for op in there if op.name in fault.cause] or there
    under_way: list[Op] = []

    def around(op: Op, operands: list[Any], compute: Callable[[list[Any]], Any]) -> Any:
        try:
            return compute(operands)
        except Fault:
            under_way.append(op)
            raise

    if len(named) != 1:
        with suppress(Fault):
            trial.run(function, around=around)
    return next(iter([op for op in under_way if op in named] or named or under_way), None)


def _record(trial: Trial, function: Function, *, wide: bool) -> _Record:
    record: _Record = defaultdict(list)
    room, clock = _RECORDED_BYTES, itertools.count()

    def observe(op: Op, operands: list[Any], results: list[Any]) -> None:
        nonlocal room
        written = [operands[position] for position in _written(op)]
        arrays: list[Any] = [value for value in (*results, *written) if isinstance(value, _ARRAYS)]
        size = sum(array.nbytes for array in arrays)
        if len(record[op]) < _RECORDED_ITERATIONS and size <= room:
            room -= size
            copies = [array.copy() if array.flags.writeable else array for array in arrays]
            record[op].append(_Turn(next(clock), copies))

    with suppress(Fault, Unsupported):
        inputs, calls = trial.inputs_for(function), trial.case.calls
        limit = _RECORDED_OPS
        reference.run(function, inputs, wide=wide, observer=observe, limit=limit, calls=calls)
    return dict(record)


def _written(op: Op) -> Sequence[int]:
    """The operands that are buffers which `op` writes."""
    if (view := structured(op)) and not op.results:
        return range(len(view.inputs), len(op.operands))
    return [1] if op.name in ("memref.store", "affine.store", "memref.copy") else []


def _departure(
    op: Op, origins: Sequence[Op], old: _Record, new: _Record, tolerance: float
) -> float | None:
    """When a value of `op` is first unlike all those of its origins; None if none compares."""
    is_buffer = any(result.type.kind == "memref" for result in op.results)
    if is_buffer or op.name.rpartition(".")[2] in _WITHOUT_A_VALUE:
        return None
    if op.name == "linalg.fill":  # Where a lowering adds one, it is a start and not the result.
        origins = [origin for origin in origins if origin.name == op.name]
    types = [value.type for value in op.results or op.operands if is_inexact(value.type)]
    roundoff = max((limits_of(type.element)[0] for type in types), default=0.0)
    tolerance = min(tolerance, _ROUNDOFFS_IGNORED * roundoff)
    earlier = [old[origin] for origin in origins if len(old.get(origin, ())) == len(new[op])]
    has_peers = False
    for number, turn in enumerate(new[op]):
        for array in turn.arrays:
            peers = [p for turns in earlier for p in turns[number].arrays if _is_like(array, p)]
            if peers and not any(_is_close(array, peer, tolerance) for peer in peers):
                return turn.time
            has_peers = has_peers or bool(peers)
    return _NEVER if has_peers else None


def _is_like(array: Array, peer: Array) -> bool:
    return array.shape == peer.shape and is_integer(array) == is_integer(peer)


def _is_close(array: Array, peer: Array, tolerance: float) -> bool:
    if array.dtype == peer.dtype and same(array, peer).all():
        return True
    sizes = np.nan_to_num(np.abs(widen(peer)).astype(np.float64), nan=0.0, posinf=0.0)
    typical = np.median(sizes) if sizes.size else 0.0
    return bool((distance(array, peer) <= tolerance * (sizes + typical)).all())


def _tolerance(finding: Finding | None) -> float:
    """A relative difference well below the one that showed in the output."""
    if finding is None or not finding.worst.expected or not np.isfinite(finding.worst.error):
        return np.inf
    return finding.worst.error / abs(finding.worst.expected) / 8


def _returned(function: Function, name: str) -> list[Value]:
    """The values returned as the output `name`; all of them, if no one output is wrong."""
    kind, _, number = name.partition(" ")
    endings = [block.terminator for block in function.op.regions[0]]
    returns = [op.operands for op in endings if op.name.endswith(".return")]
    if kind == "result":
        return [operands[int(number)] for operands in returns]
    return [] if name else [value for operands in returns for value in operands]


def _feeding(values: Sequence[Value], departs: _Departures) -> set[Op]:
    """The ops from which a wrong value could have come: a right value ends the search."""
    found: set[Op] = set()
    pending = [value.producer for value in values]
    while pending:
        op = pending.pop()
        if op is not None and op not in found and departs.get(op) != _NEVER:
            found.add(op)
            pending += _sources(op, departs)
    return found


def _sources(op: Op, ran: _Departures) -> Iterator[Op | None]:
    for operand in op.operands:
        owner = operand.owner
        yield owner.parent if isinstance(owner, Block) and owner.parent in ran else operand.producer
    for region in op.regions:
        for block in region:
            yield from block.ops if structured(op) else block.ops[-1:]
    if op.name.endswith(".call"):
        callee = op.attributes["callee"]
        yield from (inner for inner in ran if _function_name(inner) == callee)


def _function_name(op: Op) -> object:
    return op.parent.attributes.get("sym_name") if op.parent else None


def _new_feeder(op: Op, changes: Diff, departs: _Departures) -> Op | None:
    """If `op` itself is as it was, blame a new or changed op that feeds it and has no peer."""
    if set(changes.of_after(op.id).reasons) - {"operands"} or not changes.of_after(op.id).before:
        return None
    feeders = (value.producer for value in op.operands if value.producer)
    unjudged = (feeder for feeder in feeders if feeder.operands and departs.get(feeder) is None)
    return next((f for f in unjudged if changes.of_after(f.id).status in _EDITED), None)


def _first_edited(suspects: set[Op], changes: Diff) -> Op | None:
    """Where no value compares, the first op that the step edited is the best guess."""
    edited = (op for op in suspects if changes.of_after(op.id).status in _EDITED and op.operands)
    return min(edited, key=lambda op: op.id, default=None)


def _unwrapped(op: Op, departs: _Departures) -> Op:
    """An op that only passes a value on is not at fault, unless that value is known to be right."""
    position = 0
    while op.name in _WRAPPERS and (source := op.operands[position].producer):
        if departs.get(source) == _NEVER:
            break
        is_barrier = source.name == "hal.tensor.barrier"
        op, position = source, op.operands[position].index if is_barrier else 0
    return op
