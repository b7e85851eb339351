"""The rows of a side-by-side diff, and the ways of lining up plain lines and tokens."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise, zip_longest
from typing import NamedTuple

from ir.diff.changes import Status
from ir.diff.order import around, in_order
from ir.listing import ELIDED, VALUE_NAME

Span = tuple[int, int]
Marks = tuple[list[Span], list[Span]]

TOKEN = re.compile(
    rf'{VALUE_NAME}|{ELIDED}|"[^"]*"|[#!@^]?[A-Za-z_][\w$.]*|-?\d+(?:\.\d+(?:e[+-]\d+)?)?x?|\S'
)
_MOST_COMPARISONS = 250_000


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


def common(lefts: Sequence[Hashable], rights: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The places of the items that two sequences share, in order."""
    if len(lefts) * len(rights) <= _MOST_COMPARISONS:
        blocks = SequenceMatcher(None, lefts, rights, autojunk=False).get_matching_blocks()
        return [(left + n, right + n) for left, right, size in blocks for n in range(size)]
    return _common_in_long(lefts, rights)


def _common_in_long(lefts: Sequence[Hashable], rights: Sequence[Hashable]) -> list[tuple[int, int]]:
    """`difflib` takes quadratic time, so anchor on unique items and match greedily between."""
    left_counts, right_counts = Counter(lefts), Counter(rights)
    place = {item: index for index, item in enumerate(rights) if right_counts[item] == 1}
    pairs = [(i, place[x]) for i, x in enumerate(lefts) if left_counts[x] == 1 and x in place]
    anchors = [pairs[index] for index in in_order([right for _, right in pairs])]
    found: list[tuple[int, int]] = []
    for left, right, anchor in around(anchors, len(lefts), len(rights)):
        gap = _nearest_first(lefts[left.start : left.stop], rights[right.start : right.stop])
        found += [(left[i], right[j]) for i, j in gap]
        found += [anchor] if anchor else []
    return found


def _nearest_first(
    lefts: Sequence[Hashable], rights: Sequence[Hashable]
) -> Iterator[tuple[int, int]]:
    """At each difference, skip the fewest items that bring the two sides into step again."""
    places: dict[Hashable, list[int]] = {}
    for index, item in enumerate(rights):
        places.setdefault(item, []).append(index)
    left = right = 0
    while left < len(lefts) and right < len(rights):
        best: tuple[int, int] | None = None
        for candidate in range(left, len(lefts)):
            if best and candidate + right >= sum(best):
                break
            later = places.get(lefts[candidate], [])
            if (index := bisect_left(later, right)) < len(later):
                best = min(filter(None, [best, (candidate, later[index])]), key=sum)
        if best is None:
            return
        yield best
        left, right = best[0] + 1, best[1] + 1


def line_up(
    lefts: Sequence[Hashable], rights: Sequence[Hashable]
) -> Iterator[tuple[int | None, int | None]]:
    """Pair equal items, and put the others side by side as far as they go."""
    for left, right, anchor in around(common(lefts, rights), len(lefts), len(rights)):
        yield from zip_longest(left, right)
        if anchor:
            yield anchor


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
