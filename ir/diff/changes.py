"""What a matching means: which ops were added, removed, changed and moved."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ir.diff.descent import descent
from ir.diff.matching import match
from ir.diff.order import around, in_order
from ir.diff.outline import blocks_of, has_scalar_body, outline
from ir.diff.pairing import Origins
from ir.listing import ELIDED, listing
from ir.model import Op
from ir.snapshot import Snapshot

Status = Literal["same", "added", "removed", "changed", "moved"]
MARKS: dict[Status, str] = {"same": " ", "added": "+", "removed": "-", "changed": "~", "moved": "↕"}


@dataclass(frozen=True, eq=False, slots=True)
class Entry:
    """One op, with its scalar body, on both sides. One that changed and moved is `changed`."""

    status: Status
    before: Op | None
    after: Op | None
    moved: bool = False
    reasons: tuple[str, ...] = ()
    """What changed: any of `name`, `operands`, `types`, `attributes`, `body`, `successors`."""

    @property
    def op(self) -> Op:
        """The op as it was last seen."""
        op = self.after or self.before
        assert op is not None
        return op


class Diff:
    """`entries` has every op of both snapshots, in program order."""

    def __init__(self, before: Snapshot, after: Snapshot, origins: Origins) -> None:
        self.before, self.after = before, after
        self.old, self.new = outline(before), outline(after)
        self.matching = match(self.old, self.new, origins)
        self._stayed = self._find_unmoved()
        self._of_before: dict[int, Entry] = {}
        self._of_after: dict[int, Entry] = {}
        self.entries = list(self._merge())
        self.added = self._with_status("added")
        self.removed = self._with_status("removed")
        self.changed = self._with_status("changed")
        self.moved = self._with_status("moved")

    @property
    def counts(self) -> dict[Status, int]:
        """How many ops have each status, for the statuses that some have."""
        found: dict[Status, list[Entry]] = {
            "added": self.added,
            "removed": self.removed,
            "changed": self.changed,
            "moved": self.moved,
        }
        return {status: len(entries) for status, entries in found.items() if entries}

    @property
    def is_empty(self) -> bool:
        return not self.counts

    @property
    def summary(self) -> str:
        """`+3 -4 ~2 ↕1`."""
        return " ".join(f"{MARKS[s]}{count}" for s, count in self.counts.items()) or "no change"

    @property
    def sentence(self) -> str:
        """`3 added, 4 removed`."""
        return ", ".join(f"{count:,} {s}" for s, count in self.counts.items()) or "no change"

    def of_before(self, op_id: int) -> Entry:
        return self._of_before[self.old.unit_of[op_id].id]

    def of_after(self, op_id: int) -> Entry:
        return self._of_after[self.new.unit_of[op_id].id]

    def made_from(self, after_id: int) -> list[Op]:
        """The ops before that an op after is, was made from, or took the place of."""
        entry = self.of_after(after_id)
        return self._relatives(entry.before, entry.after)

    def became(self, before_id: int) -> list[Op]:
        """The inverse of `made_from`."""
        entry = self.of_before(before_id)
        return self._relatives(entry.after, entry.before, backwards=False)

    def _relatives(self, itself: Op | None, op: Op | None, backwards: bool = True) -> list[Op]:
        assert op is not None
        others = self._descent[0 if backwards else 1].get(op, [])
        return list(dict.fromkeys([itself, *others] if itself else others))

    @cached_property
    def _descent(self) -> tuple[dict[Op, list[Op]], dict[Op, list[Op]]]:
        parents: dict[Op, list[Op]] = {}
        children: dict[Op, list[Op]] = {}
        for before, after in descent(self.matching):
            parents.setdefault(after, []).append(before)
            children.setdefault(before, []).append(after)
        return parents, children

    def _with_status(self, status: Status) -> list[Entry]:
        return [entry for entry in self.entries if entry.status == status]

    def _find_unmoved(self) -> set[Op]:
        """In each block, the most ops that kept their order. The rest are the ones that moved."""
        stayed = {self.after.root}
        for container in filter(self.new.is_container, self.new.units):
            for block in blocks_of(container):
                pairs = [
                    (before.id, after)
                    for after in block.ops
                    if (before := self.matching.before_of[after.id]) and before.block
                    if self.matching.same_block(before.block, block)
                ]
                stayed.update(pairs[index][1] for index in in_order([id for id, _ in pairs]))
        return stayed

    def _merge(self) -> Iterator[Entry]:
        """A removed op stands where it stood, and any other where it now stands."""
        olds, news = self.old.units, self.new.units
        place = {op: index for index, op in enumerate(olds)}
        pairs = [
            (place[before], index)
            for index, after in enumerate(news)
            if after in self._stayed and (before := self.matching.before_of[after.id])
        ]
        anchors = [pairs[index] for index in in_order([left for left, _ in pairs])]
        for lefts, rights, anchor in around(anchors, len(olds), len(news)):
            for before in olds[lefts.start : lefts.stop]:
                if self.matching.after_of[before.id] is None:
                    entry = self._of_before[before.id] = Entry("removed", before, None)
                    yield entry
            for after in news[rights.start : rights.stop + bool(anchor)]:
                entry = self._of_after[after.id] = self._entry(after)
                if entry.before:
                    self._of_before[entry.before.id] = entry
                yield entry

    def _entry(self, after: Op) -> Entry:
        before = self.matching.before_of[after.id]
        if before is None:
            return Entry("added", None, after)
        moved = after not in self._stayed
        reasons = tuple(self._differences(before, after))
        status: Status = "changed" if reasons else "moved" if moved else "same"
        return Entry(status, before, after, moved, reasons)

    def _differences(self, before: Op, after: Op) -> Iterator[str]:
        if not self.matching.same_inputs(before, after):
            yield "operands"
        if not all(map(self.matching.same_block, before.successors, after.successors)):
            yield "successors"
        old, new = self.old, self.new
        header_differs = old.headers[before.id] != new.headers[after.id]
        body_differs = old.bodies[before.id] != new.bodies[after.id]
        if before.name != after.name:
            yield "name"
        elif (header_differs and _types(before) != _types(after)) or (
            body_differs and old.is_container(before)
        ):
            yield "types"
        elif (header_differs or body_differs) and self._only_states_defaults(before, after):
            return
        elif header_differs:
            yield "attributes"
        if body_differs and not old.is_container(before):
            yield "body"

    def _only_states_defaults(self, before: Op, after: Op) -> bool:
        """A pass may set an attribute to its default, which is neither printed nor a change."""
        olds, news = _parts(before), _parts(after)
        if len(olds) != len(news) or all(
            len(old.attributes) == len(new.attributes) for old, new in zip(olds, news, strict=True)
        ):
            return False
        wordings = set()
        for text, op in ((listing(self.before), before), (listing(self.after), after)):
            span = text.span(op.id)
            wordings.add(text.wording(span if has_scalar_body(op) else (span[0], span[-1])))
        return len(wordings) == 1 and ELIDED not in wordings.pop()


def _parts(unit: Op) -> list[Op]:
    return list(unit.walk()) if has_scalar_body(unit) else [unit]


def _types(op: Op) -> list[str]:
    return [value.type.text for value in op.operands + op.results]
