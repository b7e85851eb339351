"""Fetch the tensors of an op or of an output, each with what it should be compared with."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, product

from ir.listing import listing
from ir.model import Value
from ir.types import Array
from workbench.tui import tensors
from workbench.tui.position import Selection
from workbench.tui.scene import Scene
from workbench.tui.session import Session

_MOST_CANDIDATES = 4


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
    title = f"@{report.function} after {scene.step.name}, on {report.case}"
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

    def name(self, value: Value) -> str:
        return f"{self.listing.name(value)} of the step before"


def _add_earlier_values(session: Session, now: _Visit, found: dict[Value, Tensor]) -> None:
    """Those of the same op one step before; or else, as rivals, of the ops it was made from."""
    changes = session.lineage.step(now.index)
    itself = changes.of_after(now.op.id).before
    for op in [itself] if itself else changes.made_from(now.op.id)[:_MOST_CANDIDATES]:
        then = _Visit(session, now.index - 1, op.id, now.iteration, now.index)
        if then.runs != now.runs:  # Its iterations are not the same ones.
            continue
        if itself:
            pairs = [
                *_lined_up(now.op.results, op.results),
                *_lined_up(now.op.operands, op.operands),
            ]
            for new, old in pairs:
                if new in found and old in then.arrays:
                    found[new].others[then.name(old)] = then.arrays[old]
            continue
        for new, old in product(now.op.results, op.results):
            if new in found and old in then.arrays:
                found[new].rivals[f"{then.name(old)}, which it was made from"] = then.arrays[old]


def _lined_up(news: list[Value], olds: list[Value]) -> list[tuple[Value, Value]]:
    return list(zip(news, olds, strict=True)) if len(news) == len(olds) else []


def _is_blank(value: Value) -> bool:
    return value.producer is not None and value.producer.name == "tensor.empty"
