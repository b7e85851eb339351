"""Grow a pairing outwards from the pairs that are sure.

Each pair votes for pairs among its neighbours, in the dataflow and in the text, and the candidate
with the best score is taken next. An op has few neighbours, so the whole takes O(n log n).
"""

import heapq
from collections import Counter
from collections.abc import Iterator

from ir.diff.order import common
from ir.diff.outline import Outline, blocks_of, maker
from ir.diff.pairing import Pairing
from ir.model import Op

_VOTE = 2
_LOOK_ALIKE = 5
"""Worth more than two votes, so that a new op does not take the place of the old one beside it."""
_OTHER_NAME = -2
_OBJECTION = 4
_LINEAGE_VOTES = 2
_WINDOW = 4
_NEAR = 4
_LOOK_AHEAD = 4


def pair_by_votes(pairs: Pairing) -> None:
    if pairs.is_complete:
        return
    election = _Election(pairs)
    for after in pairs.new.units if pairs.origins else ():
        for before in pairs.sources_of(after):
            if before.name == after.name:
                election.vote(before, after, _LINEAGE_VOTES)
    if not pairs.origins:
        for left, right in common(_windows(pairs.old), _windows(pairs.new)):
            election.vote(pairs.old.units[left], pairs.new.units[right])
    election.run()
    # Ops that compute the same, but that no neighbour has led to.
    olds, news = pairs.old.units, pairs.new.units
    for old_ops, new_ops in pairs.groups(lambda side, op: side.ancestries[op.id], olds, news):
        for before, after in zip(old_ops, new_ops, strict=False):
            election.vote(before, after)
            election.run()


def _windows(side: Outline) -> list[int]:
    """A hash of each unit and the next few. Most passes keep such stretches, and their order."""
    place = {op: index for index, op in enumerate(side.units)}
    hashes = []
    for op, index in place.items():
        distances = [min(index - place[maker(value)], _NEAR) for value in side.inputs[op.id]]
        hashes.append(hash((side.signatures[op.id], *distances)))
    return [hash(tuple(hashes[start : start + _WINDOW])) for start in range(len(hashes))]


class _Election:
    def __init__(self, pairs: Pairing) -> None:
        self._pairs = pairs
        self._voted = 0
        """How many pairs of the history have voted."""
        self._votes: Counter[tuple[Op, Op]] = Counter()
        self._queue: list[tuple[int, int, int]] = []

    def run(self) -> None:
        """Let new pairs vote, and take the best candidate, until there is none."""
        pairs = self._pairs
        while not pairs.is_complete:
            for voter in pairs.history[self._voted :]:
                for before, after in self._neighbours(*voter):
                    self.vote(before, after)
            self._voted = len(pairs.history)
            if not self._queue:
                return
            promised, before_id, after_id = heapq.heappop(self._queue)
            before, after = pairs.old.ops[before_id], pairs.new.ops[after_id]
            if not pairs.are_free(before, after):
                continue
            # Objections take longer to count than votes, so only the leader's are counted.
            score = self._support(before, after) - self._objections(before, after)
            if score < -promised:
                heapq.heappush(self._queue, (-score, before_id, after_id))
            elif self._may_pair(before, after):
                pairs.pair(before, after)

    def vote(self, before: Op, after: Op, votes: int = 1) -> None:
        if self._pairs.are_free(before, after):
            self._votes[before, after] += votes
            heapq.heappush(self._queue, (-self._support(before, after), before.id, after.id))

    def _support(self, before: Op, after: Op) -> int:
        score = _VOTE * self._votes[before, after]
        if self._pairs.look_alike(before, after):
            return score + _LOOK_ALIKE
        return score if before.name == after.name else score + _OTHER_NAME

    def _objections(self, before: Op, after: Op) -> int:
        """Inputs that differ count against a pair, unless one may be an inserted op."""
        pairs, count = self._pairs, 0
        for old, new in zip(pairs.old.inputs[before.id], pairs.new.inputs[after.id], strict=False):
            if not pairs.corresponds(old, new):
                known = pairs.after_of[maker(old).id], pairs.before_of[maker(new).id]
                count += all(known)
        return _OBJECTION * count

    def _may_pair(self, before: Op, after: Op) -> bool:
        """An op made from several, or from another, is new, unless it looks just the same.

        An op of another name must have the same operands and result types.
        """
        pairs = self._pairs
        if pairs.look_alike(before, after):
            return True
        if pairs.sources_of(after) not in ([], [before]):
            return False
        if pairs.old.is_container(before) != pairs.new.is_container(after):
            return False
        return before.name == after.name or (
            bool(before.operands)
            and pairs.same_inputs(before, after)
            and [v.type.text for v in before.results] == [v.type.text for v in after.results]
        )

    def _neighbours(self, before: Op, after: Op) -> Iterator[tuple[Op, Op]]:
        pairs = self._pairs
        yield from pairs.producers(before, after)
        yield from pairs.users(before, after, lambda _, op: None)
        yield from self._in_line(before.next, after.next, forwards=True)
        yield from self._in_line(before.previous, after.previous, forwards=False)
        if before.block and after.block and not (before.next or after.next):
            yield before.block.parent, after.block.parent
        if pairs.old.is_container(before) and pairs.new.is_container(after):
            for old, new in zip(blocks_of(before), blocks_of(after), strict=False):
                yield from self._in_line(old.first, new.first, forwards=True)
                yield from self._in_line(old.last, new.last, forwards=False)

    def _in_line(self, before: Op | None, after: Op | None, forwards: bool) -> list[tuple[Op, Op]]:
        """Two ops that stand in the same place; if they differ, look past a short insertion."""
        old, new = self._pairs.old, self._pairs.new
        if before is None or after is None or old.is_symbol(before) or new.is_symbol(after):
            return []
        found = [(before, after)]
        if not self._pairs.look_alike(before, after):
            one, other = (op.next if forwards else op.previous for op in (before, after))
            found += [(one, other)] if one and other else []
            if op := _find(new, old.signatures[before.id], after, forwards):
                found.append((before, op))
            if op := _find(old, new.signatures[after.id], before, forwards):
                found.append((op, after))
        return found


def _find(side: Outline, signature: int, start: Op, forwards: bool) -> Op | None:
    op: Op | None = start
    for _ in range(_LOOK_AHEAD if signature in side.known_signatures else 0):
        op = op and (op.next if forwards else op.previous)
        if op and side.signatures[op.id] == signature:
            return op
    return None
