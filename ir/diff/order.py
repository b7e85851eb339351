"""Put two sequences side by side."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

_MOST_COMPARISONS = 20_000


def in_order(positions: Sequence[int]) -> list[int]:
    """The indices of a longest increasing run, with gaps: the items that need not have moved."""
    tails: list[int] = []
    tail_indices: list[int] = []
    previous: list[int] = []
    for index, position in enumerate(positions):
        length = bisect_left(tails, position)
        tails[length : length + 1] = [position]
        tail_indices[length : length + 1] = [index]
        previous.append(tail_indices[length - 1] if length else -1)
    kept = []
    index = tail_indices[-1] if tail_indices else -1
    while index >= 0:
        kept.append(index)
        index = previous[index]
    return kept[::-1]


def around(
    anchors: Sequence[tuple[int, int]], lefts: int, rights: int
) -> Iterator[tuple[range, range, tuple[int, int] | None]]:
    """For each anchor, the unpaired stretches before it; then those after the last anchor."""
    left = right = 0
    for anchor in anchors:
        yield range(left, anchor[0]), range(right, anchor[1]), anchor
        left, right = anchor[0] + 1, anchor[1] + 1
    yield range(left, lefts), range(right, rights), None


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
