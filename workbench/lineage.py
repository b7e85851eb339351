"""Diffs between any two steps of a trace, and the life story of any op."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ir.diff import Diff, Origins, diff
from ir.diff.text import Row, plain_diff, text_diff
from ir.listing import listing
from ir.model import Op
from ir.snapshot import Snapshot
from workbench.trace import Trace

Verb = Literal["input", "made", "changed", "moved", "replaced", "removed"]
_MOST_NAMED = 4


@dataclass(frozen=True)
class Event:
    """What step `step` did. `before` are ops of the step before, and `after` ops of this step."""

    step: int
    verb: Verb
    before: tuple[Op, ...]
    after: tuple[Op, ...]
    sentence: str

    def __str__(self) -> str:
        return self.sentence


class Lineage:
    """Steps are named by their index in the trace, and stand for the IR after them."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._diffs: dict[tuple[int, int], Diff] = {}

    def step(self, index: int) -> Diff:
        """What one step did."""
        index = range(len(self.trace))[index]
        return self.diff(max(0, index - 1), index)

    def diff(self, first: int, last: int) -> Diff:
        steps = range(len(self.trace))
        first, last = steps[first], steps[last]
        if (first, last) not in self._diffs:
            before, after = self.trace[first].after, self.trace[last].after
            self._diffs[first, last] = diff(before, after, self._origins(first, last))
        return self._diffs[first, last]

    def is_readable(self, index: int) -> bool:
        """False where a step's IR exists only as text that does not parse."""
        step = self.trace[index]
        return step.texts is None or step.error is None

    def rows(self, first: int, last: int) -> list[Row]:
        """The text diff of two steps; a plain one if either does not parse."""
        if self.is_readable(first) and self.is_readable(last):
            return text_diff(self.diff(first, last))
        if last == first + 1 and (texts := self.trace[last].texts):
            return plain_diff(*texts)
        steps = self.trace[first], self.trace[last]
        return plain_diff(*(step.texts[1] if step.texts else step.after.text for step in steps))

    def _origins(self, first: int, last: int) -> Origins:
        """Lineage composed across the steps between; none if one of them kept none."""
        if first > last:
            return _inverted(self._origins(last, first), len(self.trace[last].after.sources))
        composed: Origins | None = None
        for index in range(last, first, -1):
            if not self.trace.changed(index):
                continue
            step = self.trace[index]
            if step.stage is None or not any(step.after.origins):
                return ()
            composed = _composed(step.after.origins, composed) if composed else step.after.origins
        return composed or ()

    def history(self, index: int, op_id: int) -> list[Event]:
        """Which step made an op of step `index`, from what, and what later steps did with it."""
        index = range(len(self.trace))[index]
        op = self.step(index).of_after(op_id).op
        return [*reversed(list(self._past(index, op))), *self._future(index, op)]

    def _past(self, index: int, op: Op) -> Iterator[Event]:
        for step in range(index, 0, -1):
            if not self.trace.changed(step):
                continue
            changes = self.step(step)
            entry = changes.of_after(op.id)
            if entry.before is None:
                yield self._event(step, "made", changes.made_from(op.id), [op])
                return
            if entry.status in ("changed", "moved"):
                yield self._event(step, entry.status, [entry.before], [op], entry.reasons)
            op = entry.before
        place = f", on line {op.source.line}" if op.source.line else ""
        yield Event(
            0, "input", (), (op,), f"{_names(self.trace[0].after, [op])} is in the input{place}"
        )

    def _future(self, index: int, op: Op) -> Iterator[Event]:
        """Follow the op; once it is replaced, follow what replaced it."""
        alive = [op]
        for step in range(index + 1, len(self.trace)):
            if not alive:
                return
            if not self.trace.changed(step):
                continue
            changes, followed = self.step(step), []
            for op in alive:
                entry, heirs = changes.of_before(op.id), changes.became(op.id)
                if entry.after is None:
                    yield self._event(step, "replaced" if heirs else "removed", [op], heirs)
                elif entry.status in ("changed", "moved"):
                    yield self._event(step, entry.status, [op], [entry.after], entry.reasons)
                if entry.after and len(heirs) > 1:
                    yield self._event(step, "made", [op], heirs[1:])
                followed += [entry.after] if entry.after else heirs
            alive = list(dict.fromkeys(followed))

    def _event(
        self,
        step: int,
        verb: Verb,
        before: list[Op],
        after: list[Op],
        reasons: tuple[str, ...] = (),
    ) -> Event:
        olds = _names(self.trace[step].before, before)
        news = _names(self.trace[step].after, after)
        what = {
            "made": f"made {news} from {olds}" if before else f"made {news}",
            "changed": f"changed the {' and '.join(reasons)} of {news}",
            "moved": f"moved {news}",
            "replaced": f"replaced {olds} with {news}",
            "removed": f"removed {olds}",
        }[verb]
        sentence = f"step {step} ({self.trace[step].name}) {what}"
        return Event(step, verb, tuple(before), tuple(after), sentence)


def _names(snapshot: Snapshot, ops: list[Op]) -> str:
    names = [listing(snapshot).title(op) for op in ops[:_MOST_NAMED]]
    more = f" and {len(ops) - _MOST_NAMED} more" if len(ops) > _MOST_NAMED else ""
    return ", ".join(names) + more


def _composed(earlier: Origins, later: Origins) -> Origins:
    return [tuple(dict.fromkeys(id for middle in ids for id in earlier[middle])) for ids in later]


def _inverted(origins: Origins, size: int) -> Origins:
    heirs: list[list[int]] = [[] for _ in range(size)]
    for heir, ids in enumerate(origins):
        for id in ids:
            heirs[id].append(heir)
    return [tuple(ids) for ids in heirs]
