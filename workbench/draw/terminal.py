"""Diffs as lines with ANSI colours. `click.echo` drops the colours when it writes to a pipe."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import click

from ir.diff import MARKS
from ir.diff.rows import Line, Row, Span, hunks, runs
from workbench.draw.cells import Cells

_COLOURS = {"added": "green", "removed": "red", "changed": "yellow", "moved": "cyan"}
_FAINT = ("box", "detail", "stub")
_GUTTER = 8


def graph_lines(cells: Cells) -> Iterator[str]:
    for row in cells.rows:
        yield "".join(_styled(text, style) for text, style in row).rstrip()


def diff_lines(rows: Sequence[Row], context: int, width: int | None = None) -> Iterator[str]:
    """The rows near a change: in two columns if `width` is given, else one under the other."""
    shown = 0
    for hunk in hunks(rows, context):
        yield from _gap(hunk.start - shown)
        for row in rows[hunk.start : hunk.stop]:
            yield from _side_by_side(row, width) if width else _stacked(row)
        shown = hunk.stop
    yield from _gap(len(rows) - shown if shown else 0)


def _gap(count: int) -> list[str]:
    text = f"{'⋮':>5}  {count:,} line{'s' * (count > 1)} the same"
    return [_styled(text, "detail")] if count else []


def _stacked(row: Row) -> Iterator[str]:
    """Each line has its number before, its number after, and the sign of its status."""
    old, new = _number(row.left), _number(row.right)
    if row.status == "same":
        line = row.right or row.left
        assert line
        yield f"{_styled(f'{old} {new}', 'detail')}   {_printable(line.text)}"
        return
    blank, sign = _number(None), MARKS[row.status]
    if row.left:
        yield _styled(f"{old} {blank} {sign} ", row.status) + _body(
            row, row.left.text, row.marks[0]
        )
    if row.right:
        yield _styled(f"{blank} {new} {sign} ", row.status) + _body(
            row, row.right.text, row.marks[1]
        )


def _side_by_side(row: Row, width: int) -> Iterator[str]:
    room = max(20, (width - 3) // 2 - _GUTTER)
    left, right = (
        _wrapped(row, *side, room) for side in zip((row.left, row.right), row.marks, strict=True)
    )
    for one, other in zip_longest(left, right, fillvalue=" " * (room + _GUTTER)):
        yield f"{one} {_styled('│', 'detail')} {other}".rstrip()


def _wrapped(row: Row, line: Line | None, spans: list[Span], room: int) -> Iterator[str]:
    for start in range(0, max(1, len(line.text)), room) if line else ():
        assert line
        gutter = f"{_number(None if start else line)} {MARKS[row.status]} "
        text = line.text[start : start + room].ljust(room)
        inside = [(max(0, a - start), max(0, b - start)) for a, b in spans]
        yield _styled(gutter, row.status if row.status != "same" else "detail") + _body(
            row, text, inside
        )


def _body(row: Row, text: str, spans: list[Span]) -> str:
    """In a changed line only the changed tokens have colour."""
    if row.status != "changed":
        return _styled(_printable(text), row.status)
    return "".join(
        click.style(piece, fg=_COLOURS["changed"], reverse=True) if marked else piece
        for piece, marked in runs(_printable(text), spans)
    )


def _printable(text: str) -> str:
    """Text that does not parse may hold escape sequences, which the terminal must not obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def _number(line: Line | None) -> str:
    return f"{line.number + 1 if line else '':>5}"


def _styled(text: str, style: str) -> str:
    if style in _COLOURS:
        return click.style(text, fg=_COLOURS[style])
    return click.style(text, dim=True) if style in _FAINT else text
