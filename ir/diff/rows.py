"""The rows of a side-by-side diff, and the tokens that differ in a row."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from ir.diff.changes import Status
from ir.diff.order import common
from ir.listing import ELIDED, VALUE_NAME

Span = tuple[int, int]
Marks = tuple[list[Span], list[Span]]

TOKEN = re.compile(
    rf'{VALUE_NAME}|{ELIDED}|"[^"]*"|[#!@^]?[A-Za-z_][\w$.]*|-?\d+(?:\.\d+(?:e[+-]\d+)?)?x?|\S'
)


class Line(NamedTuple):
    """`number` counts from 0. `op` is the id of the innermost op that the line belongs to."""

    number: int
    text: str
    op: int | None = None


@dataclass(eq=False)
class Row:
    """A moved op has rows in both places, each with one side empty."""

    status: Status
    left: Line | None
    right: Line | None
    find_marks: Callable[[], Marks] | None = None

    @cached_property
    def marks(self) -> Marks:
        """The columns of the tokens that changed, on the left and on the right."""
        return self.find_marks() if self.find_marks else ([], [])


def runs(text: str, spans: Sequence[Span]) -> list[tuple[str, bool]]:
    """A line cut at its marks: each piece, and whether it is marked."""
    cuts = [0, *(column for span in spans for column in span), len(text)]
    pieces = (text[start:end] for start, end in pairwise(cuts))
    return [(piece, bool(index % 2)) for index, piece in enumerate(pieces) if piece]


def hunks(rows: Sequence[Row], context: int = 3) -> list[range]:
    """The stretches of rows that are within `context` of a change."""
    found: list[range] = []
    for index, row in enumerate(rows):
        if row.status != "same":
            start = max(0, index - context)
            if found and start <= found[-1].stop + 1:
                start = found.pop().start
            found.append(range(start, min(len(rows), index + context + 1)))
    return found


def changed_tokens(
    left: str, right: str, left_keys: Sequence[Hashable], right_keys: Sequence[Hashable]
) -> Marks:
    """Where two lines differ. The keys stand for the lines' tokens, and are what is compared."""
    shared = common(left_keys, right_keys)
    return _spans(left, {i for i, _ in shared}), _spans(right, {j for _, j in shared})


def _spans(text: str, kept: set[int]) -> list[Span]:
    spans: list[Span] = []
    for index, token in enumerate(TOKEN.finditer(text)):
        if index not in kept:
            start = spans.pop()[0] if index and index - 1 not in kept else token.start()
            spans.append((start, token.end()))
    return spans
