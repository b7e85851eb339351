"""Fetch the tensors of an op or of an output, each with what it should be compared with."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain

from ir.diff import Diff
from ir.functions import FUNCTION_OPS
from ir.listing import listing
from ir.model import Op, Value
from ir.types import Array
from workbench.tui import tensors
from workbench.tui.position import Selection
from workbench.tui.scene import Scene
from workbench.tui.session import Session

_MOST_CANDIDATES = 4
_REPLACED = ", which it replaces"
_MADE_FROM = ", which it was made from"


@dataclass
class Tensor:
    """`others` are arrays to compare it with, by name. Of `rivals`, only the nearest is."""

    name: str
    type: str
    array: Array
    others: dict[str, Array] = field(default_factory=dict)
    rivals: dict[str, Array] = field(default_factory=dict)

    @cached_property
    def statistics(self) -> tensors.Statistics:
        return tensors.statistics(self.array)

    @cached_property
    def errors(self) -> list[tuple[str, tensors.ErrorMap]]:
        nearest = sorted(self._maps(self.rivals), key=lambda found: found[1].worst)[:1]
        return nearest + self._maps(self.others)

    def _maps(self, others: dict[str, Array]) -> list[tuple[str, tensors.ErrorMap]]:
        return [
            (name, tensors.error_map(self.array, other))
            for name, other in others.items()
            if other.shape == self.array.shape and other.size
        ]


@dataclass(frozen=True)
class Probed:
    """The tensors at one run of an op, which runs `runs` times in all."""

    title: str
    tensors: list[Tensor]
    runs: int = 1


def probe_output(scene: Scene, number: int) -> Probed:
    session, index = scene.session, scene.step.index
    report = session.verdict(index).outputs[number]
    with session.running:
        expected, before, after = session.verifier.arrays(index, number)
    others = {"the step before": before, "the f64 result": expected}
    title = f"After {scene.step.name}, on {report.case}: @{report.function}"
    return Probed(title, [Tensor(report.name, report.type, after, others)])


def probe_op(scene: Scene, selection: Selection, iteration: int) -> Probed:
    """Its results, then its operands."""
    session = scene.session
    index, op_id = scene.in_trace(selection)
    with session.running:
        now = _Visit(session, index, op_id, iteration, index)
        found = {value: now.tensor(value) for value in now.arrays if not _is_blank(value)}
        if index and found:
            _add_earlier_values(session, now, found)
    title = f"{now.listing.title(now.op)} after step {index}, {session.names[index]}"
    return Probed(title, list(found.values()), now.runs)


class _Visit:
    """One run of an op of step `index`, on the inputs that step `inputs_of` is verified with."""

    def __init__(
        self, session: Session, index: int, op_id: int, iteration: int, inputs_of: int
    ) -> None:
        snapshot = session.trace[index].after
        self.index, self.iteration = index, iteration
        self.op, self.listing = snapshot.ops[op_id], listing(snapshot)
        operands, results, self.runs = session.verifier.values_at(
            index, op_id, iteration, inputs_of=inputs_of
        )
        pairs = chain(
            zip(self.op.results, results, strict=False),
            zip(self.op.operands, operands, strict=False),
        )
        self.arrays = {value: array for value, array in pairs if array is not None}

    def tensor(self, value: Value) -> Tensor:
        role = "" if value.owner is self.op else " (operand)"
        return Tensor(self.listing.name(value) + role, str(value.type), self.arrays[value])


def _add_earlier_values(session: Session, now: _Visit, found: dict[Value, Tensor]) -> None:
    changes = session.lineage.step(now.index)

    @cache
    def visit(op: Op) -> _Visit:
        return _Visit(session, now.index - 1, op.id, now.iteration, now.index)

    for value, tensor in found.items():
        for op, earlier, relation in _forerunners(changes, now.op, value):
            then = visit(op)
            if then.runs == now.runs and earlier in then.arrays:  # Or its iterations are others.
                name = f"{then.listing.name(earlier)} of the step before{relation}"
                tensor.rivals[name] = then.arrays[earlier]


def _forerunners(changes: Diff, op: Op, value: Value) -> list[tuple[Op, Value, str]]:
    """The values that this one may stand for, each with an op that has it and how it is related.

    A loop that has taken in other ops is still the same op, but it yields something else. So
    unless an op is quite as it was, its result stands for what the result's users read before.
    """
    entry = changes.of_after(op.id)
    if value.owner is not op:
        return _read_before(changes, op, op.operands.index(value), "")
    same = []
    if entry.before and len(entry.before.results) == len(op.results):
        same = [(entry.before, entry.before.results[value.index], "")]
    if same and all(changes.of_after(inner.id).status == "same" for inner in op.walk()):
        return same
    is_top_level = op.parent is not None and op.parent.name in FUNCTION_OPS
    for user, position in value.uses if is_top_level else ():
        if user.block is op.block and (read := _read_before(changes, user, position, _REPLACED)):
            return same if same and same[0][1] is read[0][1] else read
    parents = changes.made_from(op.id)[:_MOST_CANDIDATES]
    return same or [(old, result, _MADE_FROM) for old in parents for result in old.results]


def _read_before(
    changes: Diff, op: Op, position: int, relation: str
) -> list[tuple[Op, Value, str]]:
    earlier = changes.of_after(op.id).before
    if earlier is None or (earlier.name, len(earlier.operands)) != (op.name, len(op.operands)):
        return []
    return [(earlier, earlier.operands[position], relation)]


def _is_blank(value: Value) -> bool:
    return value.producer is not None and value.producer.name == "tensor.empty"
