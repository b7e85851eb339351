"""Choose the ops to draw: the change and its neighbours, up to what `dot` lays out at once."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

from ir.diff import Diff, Entry
from ir.diff.outline import Outline
from ir.listing import listing
from ir.model import Op
from ir.snapshot import Snapshot
from workbench.draw.describe import is_quiet

_DRAWN_IN_FULL, _SAMPLE = 40, 20
MOST_CHANGES = 300
"""Past this many nodes, `dot` takes longer than anyone will wait."""
_USERS_SHOWN = 3
_EXPANSION = 12
_MOST_NESTED = 8


class Side(NamedTuple):
    """One half of a diff, so that code for `before` and for `after` is written once."""

    name: Literal["before", "after"]
    diff: Diff
    snapshot: Snapshot
    outline: Outline

    def op(self, entry: Entry) -> Op | None:
        return entry.before if self.name == "before" else entry.after

    def entry(self, op: Op) -> Entry:
        return self.diff.of_before(op.id) if self.name == "before" else self.diff.of_after(op.id)

    def line(self, op: Op) -> int:
        return listing(self.snapshot).span(op.id).start + 1

    def producers(self, op: Op) -> list[Op]:
        return [value.producer for value in self.outline.inputs[op.id] if value.producer]

    def users(self, op: Op) -> Iterator[Op]:
        readers = self.outline.readers
        return (user for value in self.outline.outputs(op) for user, _ in readers.get(value, ()))


def sides(diff: Diff) -> tuple[Side, Side]:
    return Side("before", diff, diff.before, diff.old), Side("after", diff, diff.after, diff.new)


def select(diff: Diff, focus: Entry | None, limit: int | None) -> set[Entry]:
    """At most `limit` changed ops, and half as many again of their unchanged neighbours.

    With no limit, a small change is drawn in full, and of a large one a sample that reads easily.
    """
    seeds = _seeds(diff, focus)
    limit = limit or (_DRAWN_IN_FULL if len(seeds) <= _DRAWN_IN_FULL else _SAMPLE)
    del seeds[limit:]
    near = (entry for entry in _neighbours(diff, seeds) if entry.status == "same")
    return with_parents(diff, [*seeds, *islice(near, limit // 2 + _USERS_SHOWN)])


def expansion(diff: Diff, shown: set[Entry], folded: list[Entry]) -> set[Entry]:
    """A few more ops out of a stub: those nearest to what is shown, then the first."""
    inside = set(folded)
    chosen: dict[Entry, None] = {}
    frontier = [entry for entry in diff.entries if entry in shown]
    while len(chosen) < min(_EXPANSION, len(folded)):
        near = (e for e in _neighbours(diff, frontier) if e in inside and e not in chosen)
        frontier = list(islice(near, _EXPANSION - len(chosen)))
        frontier = frontier or [next(entry for entry in folded if entry not in chosen)]
        chosen |= dict.fromkeys(frontier)
    return with_parents(diff, chosen)


def with_parents(diff: Diff, entries: Iterable[Entry]) -> set[Entry]:
    """The entries, their functions, and the nearest loops around them, on either side."""
    found = set(entries)
    for entry in list(found):
        for side in sides(diff):
            op = side.op(entry)
            for depth, outer in enumerate(op.ancestors() if op else ()):
                if depth < _MOST_NESTED or side.outline.is_symbol(outer):
                    found.add(side.entry(outer))
    return found


def _seeds(diff: Diff, focus: Entry | None) -> list[Entry]:
    """The changes, nearest to the focus first. With no change, the program itself."""
    changes = [entry for entry in diff.entries if entry.status != "same"]
    loud = [entry for entry in changes if not is_quiet(entry.op) or _is_new_value(entry)]
    seeds = loud or changes or [entry for entry in diff.entries if not is_quiet(entry.op)]
    centre = _depth(diff, focus) if focus else 0
    seeds.sort(key=lambda entry: abs(_depth(diff, entry) - centre))
    return list(dict.fromkeys([focus, *seeds])) if focus else seeds


def _is_new_value(entry: Entry) -> bool:
    return entry.reasons == ("attributes",)


def _depth(diff: Diff, entry: Entry) -> float:
    """How far down its snapshot an op is, so that removed ops and their heirs come together."""
    return entry.op.id / len((diff.new if entry.after else diff.old).ops)


def _neighbours(diff: Diff, entries: Iterable[Entry]) -> Iterator[Entry]:
    seen: set[Entry] = set()
    for entry in entries:
        for side in sides(diff):
            if op := side.op(entry):
                for other in (*side.producers(op), *islice(side.users(op), _USERS_SHOWN)):
                    if not is_quiet(other) and (found := side.entry(other)) not in seen:
                        seen.add(found)
                        yield found
