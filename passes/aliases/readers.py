"""Who needs a variable's value at a given place. An op's id is its place in the text."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from heapq import nlargest

from ir.functions import Function
from ir.model import Op
from passes.aliases.pairs import Pair, outermost
from passes.tiling.loops import ancestor_in


class Readers:
    """The reads of one variable, in program order, indexed for queries by place."""

    def __init__(self, reads: Sequence[Op], calls: Mapping[Function, Sequence[Op]]) -> None:
        self._places = [read.id for read in reads]
        self._ends = {read: _last_needed(read) for read in reads}
        self._longest: list[list[Op]] = [[]]
        """Of the first n reads, the two that are needed longest. One may be the pair's own."""
        for read in reads:
            self._longest.append(
                nlargest(2, [*self._longest[-1], read], key=self._ends.__getitem__)
            )
        self._through = _calls_that_read(reads, calls)
        self._calls = sorted(self._through)

    def disturbed_by(self, pair: Pair) -> Op | None:
        """A read that needs the old value between the call and the assign, when it is gone."""
        start, end = outermost(pair.call).id, pair.assign.id
        for read in self._longest[bisect_left(self._places, end)]:
            if read is not pair.read and self._ends[read] >= start:
                return read
        first = bisect_left(self._calls, start)
        if first < bisect_left(self._calls, end):
            return self._through[self._calls[first]]
        return None


def _last_needed(read: Op) -> int:
    """A use inside a region counts to the region's end, since it may run again in a loop."""
    ends = [-1]
    for user in (user for result in read.results for user in result.users):
        holder = ancestor_in(read.block, user) or read.parent or user
        ends.append(holder.next.id - 1 if holder.next else max(op.id for op in holder.walk()))
    return max(ends)


def _calls_that_read(reads: Sequence[Op], calls: Mapping[Function, Sequence[Op]]) -> dict[int, Op]:
    """The place of each call that leads to one of the reads, with that read."""
    found: dict[int, Op] = {}
    seen: set[Op] = set()
    pending = [(read, read) for read in reads]
    while pending:
        op, read = pending.pop()
        for holder in (holder for holder in op.ancestors() if holder not in seen):
            seen.add(holder)
            for call in calls.get(Function(holder), ()):
                found[call.id] = read
                pending.append((call, read))
    return found
