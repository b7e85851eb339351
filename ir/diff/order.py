"""Put two sequences side by side, given which of their items are the same."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence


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
