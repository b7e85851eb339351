"""The side-by-side text diff. It follows the matching of ops, so renumbering does not show."""

import re
from collections.abc import Hashable, Iterator
from functools import partial
from itertools import groupby, zip_longest

from ir.diff.changes import Diff, Entry
from ir.diff.order import around, in_order, line_up
from ir.diff.outline import Outline
from ir.diff.rows import TOKEN, Line, Marks, Row, changed_tokens, hunks
from ir.listing import ELIDED, VALUE_NAME, listing
from ir.model import Op, Value
from ir.snapshot import Snapshot

__all__ = ["Line", "Row", "hunks", "plain_diff", "text_diff"]

_NUMBERED = re.compile(rf"{VALUE_NAME}|\^\w+|#map\d*")
_DEFINED = re.compile(rf"({VALUE_NAME})(?=:| =)")
_SHAPE = re.compile(r"\s*(?:%[^=]* = )?(\^|\S*)")


class _Side:
    """One snapshot's lines, cut into pieces that each belong to one unit."""

    def __init__(self, snapshot: Snapshot, outline: Outline) -> None:
        self.listing, self.outline = listing(snapshot), outline
        self.aliased = set(self.listing.aliases.values())
        lines = [Line(n, text, self.listing.op_at(n)) for n, text in enumerate(self.listing.lines)]
        self.pieces: list[tuple[Op | None, list[Line]]] = []
        for unit, group in groupby(lines, self._unit_of):
            if unit:
                self.pieces.append((unit, list(group)))
            else:
                self.pieces += [(None, [line]) for line in group]

    def _unit_of(self, line: Line) -> Op | None:
        return None if line.op is None else self.outline.unit_of[line.op]

    def part(self, unit: Op, lines: list[Line]) -> Hashable:
        """Which piece of its op this is: the head, the tail, or a line such as `} else {`."""
        span = self.listing.span(unit.id)
        if lines[0].number == span.start:
            return "head"
        return "tail" if lines[-1].number == span[-1] else lines[0].text.split(":")[0].strip()


def text_diff(diff: Diff) -> list[Row]:
    """Every line of both listings, each once."""
    return list(_TextDiff(diff).rows())


class _TextDiff:
    def __init__(self, diff: Diff) -> None:
        self.diff = diff
        self.old, self.new = _Side(diff.before, diff.old), _Side(diff.after, diff.new)
        self._names: dict[Entry, dict[str, str | None]] = {}

    def rows(self) -> Iterator[Row]:
        olds, news = self.old.pieces, self.new.pieces
        for lefts, rights, anchor in around(self._anchors(), len(olds), len(news)):
            if lefts or rights:
                gone = [row for n in lefts for row in self._alone(*olds[n], is_left=True)]
                come = [row for n in rights for row in self._alone(*news[n], is_left=False)]
                yield from gone + come
            if anchor:
                (_, left), (unit, right) = olds[anchor[0]], news[anchor[1]]
                yield from self._paired(self.diff.of_after(unit.id) if unit else None, left, right)

    def _anchors(self) -> list[tuple[int, int]]:
        """The pieces that stand side by side: those of the ops that stayed in place."""
        places: dict[Hashable, list[int]] = {}
        for index, (unit, lines) in reversed(list(enumerate(self.old.pieces))):
            entry = self.diff.of_before(unit.id) if unit else None
            places.setdefault(self._key(self.old, entry, unit, lines), []).append(index)
        pairs = []
        for index, (unit, lines) in enumerate(self.new.pieces):
            entry = self.diff.of_after(unit.id) if unit else None
            found = places.get(self._key(self.new, entry, unit, lines))
            if found and not (entry and entry.moved):
                pairs.append((found.pop(), index))
        return [pairs[index] for index in in_order([left for left, _ in pairs])]

    def _key(
        self, side: _Side, entry: Entry | None, unit: Op | None, lines: list[Line]
    ) -> Hashable:
        return (
            (entry, side.part(unit, lines)) if unit else side.listing.without_aliases(lines[0].text)
        )

    def _alone(self, unit: Op | None, lines: list[Line], *, is_left: bool) -> Iterator[Row]:
        """The rows of a piece that has nothing beside it."""
        entry = (self.diff.of_before if is_left else self.diff.of_after)(unit.id) if unit else None
        for line in lines:
            row = Row("removed", line, None) if is_left else Row("added", None, line)
            if entry and entry.before and entry.after:
                row.status = "changed" if entry.status == "changed" else "moved"
                row.find_marks = partial(self._marks_from_afar, entry, line, is_left)
            elif not unit and self._is_shared_alias(line, self.new if is_left else self.old):
                row.status = "same"
            yield row

    def _is_shared_alias(self, line: Line, other: _Side) -> bool:
        """Aliases are listed in order of first use, which is no change in itself."""
        return line.text.partition(" = ")[2] in other.aliased

    def _marks_from_afar(self, entry: Entry, line: Line, is_left: bool) -> Marks:
        """An op that both moved and changed is compared with what it is in its other place."""
        assert entry.before and entry.after
        left, right = _own_lines(self.old, entry.before), _own_lines(self.new, entry.after)
        for row in self._paired(entry, left, right):
            if (row.left if is_left else row.right) == line:
                return (row.marks[0], []) if is_left else ([], row.marks[1])
        return [], []

    def _paired(self, entry: Entry | None, left: list[Line], right: list[Line]) -> Iterator[Row]:
        if entry is None or entry.status != "changed":
            yield from (Row("same", *lines) for lines in zip_longest(left, right))
        elif len(left) == len(right) == 1 and not entry.op.regions:
            yield Row("changed", left[0], right[0], partial(self._marks, entry, left[0], right[0]))
        else:
            yield from self._changed_lines(entry, left, right)

    def _changed_lines(self, entry: Entry, left: list[Line], right: list[Line]) -> list[Row]:
        """Line up the bodies by op name, and take the values defined side by side as the same."""
        rows = []
        renamed: dict[str, str] = {}
        for i, j in line_up([_shape(line) for line in left], [_shape(line) for line in right]):
            if i is None or j is None:
                old, new = None if i is None else left[i], None if j is None else right[j]
                rows.append(Row("removed" if old else "added", old, new))
                continue
            definitions = _DEFINED.findall(left[i].text), _DEFINED.findall(right[j].text)
            renamed |= _pair_names(*definitions)
            keys = self._keys(entry, left[i], right[j], renamed)
            marks = partial(changed_tokens, left[i].text, right[j].text, *keys)
            rows.append(Row("same" if keys[0] == keys[1] else "changed", left[i], right[j], marks))
        is_head = right[0].number == self.new.listing.span(entry.op.id).start
        if is_head and all(row.status == "same" for row in rows):
            rows[0].status = "changed"  # The change is in something that is not printed.
        return rows

    def _marks(self, entry: Entry, left: Line, right: Line) -> Marks:
        return changed_tokens(left.text, right.text, *self._keys(entry, left, right, {}))

    def _keys(
        self, entry: Entry, left: Line, right: Line, renamed: dict[str, str]
    ) -> tuple[list[Hashable], list[Hashable]]:
        """The tokens of two lines, with each value before called by its name after."""
        if entry not in self._names:
            self._names[entry] = self._names_after(entry)

        def translate(token: str) -> Hashable:
            if token in self._names[entry]:
                return self._names[entry][token]
            if token[0] == "%" or (token == ELIDED and "attributes" in entry.reasons):
                return renamed.get(token, (token, "gone"))
            return self.old.listing.aliases.get(token, token)

        aliases = self.new.listing.aliases
        return (
            [translate(token) for token in TOKEN.findall(left.text)],
            [aliases.get(token, token) for token in TOKEN.findall(right.text)],
        )

    def _names_after(self, entry: Entry) -> dict[str, str | None]:
        """For each value that the op shared before, its name after; None if it is not there."""
        assert entry.before and entry.after
        pairs, news = self.diff.matching, _named(self.new, entry.after)
        candidates: dict[tuple[object, int], list[str]] = {}
        for name, value in news.items():
            candidates.setdefault((value.owner, value.index), []).append(name)
        found = {}
        for old_name, value in _named(self.old, entry.before).items():
            names = candidates.get((pairs.counterpart(value.owner), value.index), [])
            found[old_name] = next((n for n in names if ("#" in n) == ("#" in old_name)), None)
        return found


def _named(side: _Side, unit: Op) -> dict[str, Value]:
    """The values that a unit shares with other units, by name."""
    outline, name = side.outline, side.listing.name
    named = {name(value): value for value in outline.inputs[unit.id] + outline.outputs(unit)}
    if unit.results:
        named.setdefault(side.listing.result_name(unit), unit.results[0])
    return named


def _own_lines(side: _Side, unit: Op) -> list[Line]:
    lines = (
        Line(n, side.listing.lines[n], side.listing.op_at(n)) for n in side.listing.span(unit.id)
    )
    return [line for line in lines if line.op is not None and side.outline.unit_of[line.op] is unit]


def _pair_names(olds: list[str], news: list[str]) -> dict[str, str]:
    """Body arguments are called `%in` or `%out` by their role, so pair like with like."""
    stems = [[name.rstrip("0123456789_") for name in names] for names in (olds, news)]
    return {olds[i]: news[j] for i, j in line_up(*stems) if i is not None and j is not None}


def _shape(line: Line) -> str:
    """The op's name, for a line that starts an op."""
    found = _SHAPE.match(line.text)
    return found[1] if found else ""


def plain_diff(before: str, after: str) -> list[Row]:
    """A diff of text that does not parse. Lines that differ only in numbering count as the same."""
    lefts, rights = before.splitlines(), after.splitlines()
    blurred = [[_NUMBERED.sub("%", line).strip() for line in side] for side in (lefts, rights)]
    rows = []
    for i, j in line_up(*blurred):
        left = None if i is None else Line(i, lefts[i])
        right = None if j is None else Line(j, rights[j])
        if left is None or right is None:
            rows.append(Row("removed" if left else "added", left, right))
        elif blurred[0][left.number] == blurred[1][right.number]:
            rows.append(Row("same", left, right))
        else:
            rows.append(Row("changed", left, right, partial(_plain_marks, left.text, right.text)))
    return rows


def _plain_marks(left: str, right: str) -> Marks:
    return changed_tokens(left, right, TOKEN.findall(left), TOKEN.findall(right))
