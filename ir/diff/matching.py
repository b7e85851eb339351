"""Decide which op of one snapshot is which op of another.

A few pairs are certain: functions of the same name, ops that lineage or a location ties together,
and ops that are alike in all that feeds them and all they feed. Each pair then votes for pairs
among its neighbours, in the dataflow and in the text, and the best-supported pair is taken next.
An op has few neighbours, so the whole takes O(n log n).
"""

import heapq
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from ir.diff.outline import Outline, blocks_of
from ir.model import Block, Op, Value

Origins = Sequence[tuple[int, ...]]
Key = Callable[[Outline, Op], Hashable]

_VOTE = 2
_SAME_SIGNATURE = 5
"""Worth more than two votes, so that a new op does not take the place of the old one beside it."""
_SAME_NAME = 0
_OTHER_NAME = -4
_LINEAGE_VOTES = 2
_LOOK_AHEAD = 4
_MOST_GUESSES = 9


class Matching:
    """`after_of` and `before_of` hold each unit's counterpart, by op id."""

    def __init__(self, old: Outline, new: Outline, origins: Origins) -> None:
        self.old, self.new = old, new
        self.after_of: list[Op | None] = [None] * len(old.ops)
        self.before_of: list[Op | None] = [None] * len(new.ops)
        self._origins = origins
        self._left = min(len(old.units), len(new.units))
        self._silent: deque[tuple[Op, Op]] = deque()
        """Pairs that have yet to vote."""
        self._votes: dict[tuple[int, int], int] = defaultdict(int)
        self._queue: list[tuple[int, int, int]] = []

        self._match_symbols(old.ops[0], new.ops[0])
        self._match_descendants()
        has_places = not any(origins) and old.places and new.places
        if has_places:
            self._match_unique(
                lambda side, op: (side.places.get(op.id, op), side.signatures[op.id])
            )
        self._match_twins()
        self._match_unique(lambda side, op: side.signatures[op.id])
        if has_places:
            self._match_unique(lambda side, op: (side.places.get(op.id, op), op.name))
        self._grow()
        self._match_leftovers()

    def corresponds(self, before: Value, after: Value) -> bool:
        """Whether two values are the same result or argument of a matched pair of ops."""
        return before.index == after.index and self._same_owner(before.owner, after.owner)

    def _same_owner(self, before: Op | Block, after: Op | Block) -> bool:
        if isinstance(before, Op):
            return self.after_of[before.id] is after
        return isinstance(after, Block) and self.same_block(before, after)

    def same_block(self, before: Block, after: Block) -> bool:
        """Entry blocks go by their region. The others go by their first or last op."""
        if self.after_of[before.parent.id] is not after.parent:
            return False
        region = self.old.entry_blocks.get(before)
        if region is not None:
            return region == self.new.entry_blocks.get(after)
        for op in (before.last, before.first):
            if op and (counterpart := self.after_of[op.id]):
                return counterpart.block is after
        return False

    def _pair(self, before: Op, after: Op) -> None:
        self.after_of[before.id], self.before_of[after.id] = after, before
        self._silent.append((before, after))
        self._left -= 1

    def _are_free(self, before: Op, after: Op) -> bool:
        return self.after_of[before.id] is None and self.before_of[after.id] is None

    # The certain pairs.

    def _match_symbols(self, before: Op, after: Op) -> None:
        """Functions and modules go by name; renamed ones by what they hold, then by type."""
        self._pair(before, after)
        olds, news = self.old.symbols.get(before, []), self.new.symbols.get(after, [])
        keys: list[Key] = [
            lambda _, op: op.attributes.get("sym_name"),
            lambda side, op: tuple(side.signatures[o.id] for o in op.walk() if o is not op) or op,
            lambda _, op: (op.name, op.attributes.get("function_type", op)),
        ]
        for key in keys:
            for old_ops, new_ops in self._groups(key, olds, news):
                for old_op, new_op in zip(old_ops, new_ops, strict=False):
                    self._match_symbols(old_op, new_op)
        if len(olds) == len(news) == 1:
            for (old_op,), (new_op,) in self._groups(lambda _, op: op.name, olds, news):
                self._match_symbols(old_op, new_op)

    def _match_descendants(self) -> None:
        """An op that has one look-alike descendant is that op. Other descendants get votes."""
        if not any(self._origins):
            return
        alike: dict[Op, list[Op]] = defaultdict(list)
        links = [(b, a) for a in self.new.units for b in self._sources_of(a) if b.name == a.name]
        for before, after in links:
            if self.old.signatures[before.id] == self.new.signatures[after.id]:
                alike[before].append(after)
                alike[after].append(before)
        for before, after in links:
            is_only_one = alike[before] == [after] and len(alike[after]) == 1
            if is_only_one and self._are_free(before, after):
                self._pair(before, after)
        for before, after in links:
            self._vote(before, after, _LINEAGE_VOTES)

    def _sources_of(self, after: Op) -> list[Op]:
        ids = self._origins[after.id] if self._origins else ()
        return [self.old.ops[id] for id in ids if self.old.unit_of[id].id == id]

    def _match_unique(self, key: Key) -> None:
        """Pair the ops that have no lineage, and are alone with their key on each side."""
        news = (op for op in self.new.units if not self._sources_of(op))
        for old_ops, new_ops in self._groups(key, self.old.units, news):
            if len(old_ops) == len(new_ops) == 1:
                self._pair(old_ops[0], new_ops[0])

    def _match_twins(self) -> None:
        """Pair ops whose whole surroundings are alike. Among equals, order decides."""
        groups = self._groups(lambda side, op: side.contexts[op.id], self.old.units, self.new.units)
        for old_ops, new_ops in sorted(groups, key=lambda group: len(group[0]) > 1):
            waiting = deque(new_ops)
            for before in old_ops:
                while waiting and self.before_of[waiting[0].id]:
                    waiting.popleft()
                if waiting and not self.after_of[before.id]:
                    self._pair_with_surroundings(before, waiting[0])

    def _pair_with_surroundings(self, before: Op, after: Op) -> None:
        """Choosing between equals settles the choice for the ops around them too."""
        pending = deque([(before, after)])
        while pending:
            before, after = pending.popleft()
            alike = self.old.contexts[before.id] == self.new.contexts[after.id]
            if alike and self._are_free(before, after):
                self._pair(before, after)
                pending += self._producers(before, after)
                for olds, news in self._users(before, after, lambda s, op: s.contexts[op.id]):
                    pending += zip(olds, news, strict=True) if len(olds) == len(news) == 1 else ()

    def _groups(
        self, key: Key, olds: Iterable[Op], news: Iterable[Op]
    ) -> list[tuple[list[Op], list[Op]]]:
        """The unmatched ops of each function, grouped by a key that occurs on both sides."""
        groups: dict[Hashable, tuple[list[Op], list[Op]]] = {}
        for op in olds if self._left else ():
            if self.after_of[op.id] is None:
                scope = self.after_of[self.old.scopes[op.id]]
                groups.setdefault((scope, key(self.old, op)), ([], []))[0].append(op)
        for op in news if groups else ():
            if self.before_of[op.id] is None:
                scope = self.new.ops[self.new.scopes[op.id]]
                if group := groups.get((scope, key(self.new, op))):
                    group[1].append(op)
        return [group for group in groups.values() if group[1]]

    # The likely pairs.

    def _grow(self) -> None:
        """Let new pairs vote, and take the best candidate, until there is none."""
        while self._left:
            while self._silent:
                for before, after in self._neighbours(*self._silent.popleft()):
                    self._vote(before, after)
            if not self._queue:
                return
            _, before_id, after_id = heapq.heappop(self._queue)
            before, after = self.old.ops[before_id], self.new.ops[after_id]
            if self._are_free(before, after) and self._may_pair(before, after):
                self._pair(before, after)

    def _vote(self, before: Op, after: Op, votes: int = 1) -> None:
        if not self._are_free(before, after):
            return
        self._votes[before.id, after.id] += votes
        score = _VOTE * (self._votes[before.id, after.id] - self._conflicts(before, after))
        if self.old.signatures[before.id] == self.new.signatures[after.id]:
            score += _SAME_SIGNATURE
        else:
            score += _SAME_NAME if before.name == after.name else _OTHER_NAME
        heapq.heappush(self._queue, (-score, before.id, after.id))

    def _conflicts(self, before: Op, after: Op) -> int:
        """How many of the two ops' inputs are both matched, but not with each other."""
        count = 0
        for old, new in self._producers(before, after):
            counterpart = self.after_of[old.id]
            count += bool(counterpart and counterpart is not new and self.before_of[new.id])
        return count

    def _may_pair(self, before: Op, after: Op) -> bool:
        """An op made from several, or from another, is new, unless it looks just the same."""
        if self.old.signatures[before.id] == self.new.signatures[after.id]:
            return True
        if self._sources_of(after) not in ([], [before]):
            return False
        if self.old.is_container(before) != self.new.is_container(after):
            return False
        if before.name == after.name:
            return True
        olds, news = self.old.inputs[before.id], self.new.inputs[after.id]
        return (
            0 < len(olds) == len(news)
            and all(map(self.corresponds, olds, news))
            and [v.type.text for v in before.results] == [v.type.text for v in after.results]
        )

    def _match_leftovers(self) -> None:
        """Pair, in order, ops that compute the same but that no neighbour has led to."""
        olds, news = self.old.units, self.new.units
        for old_ops, new_ops in self._groups(lambda side, op: side.ancestries[op.id], olds, news):
            for before, after in zip(old_ops, new_ops, strict=False):
                if self._are_free(before, after):
                    self._pair(before, after)
                    self._grow()

    # Neighbours.

    def _neighbours(self, before: Op, after: Op) -> Iterator[tuple[Op, Op]]:
        yield from self._producers(before, after)
        for olds, news in self._users(before, after, lambda _, op: op.name):
            if len(olds) * len(news) <= _MOST_GUESSES:
                yield from ((old, new) for old in olds for new in news)
        if not self.old.is_symbol(before):
            yield from self._in_line(before.next, after.next, "next")
            yield from self._in_line(before.previous, after.previous, "previous")
        if before.block and after.block and not (before.next or after.next):
            yield before.block.parent, after.block.parent
        if self.old.is_container(before) and self.new.is_container(after):
            for old, new in zip(blocks_of(before), blocks_of(after), strict=False):
                yield from self._in_line(old.first, new.first, "next")
                yield from self._in_line(old.last, new.last, "previous")

    def _producers(self, before: Op, after: Op) -> Iterator[tuple[Op, Op]]:
        for old, new in zip(self.old.inputs[before.id], self.new.inputs[after.id], strict=False):
            if isinstance(old.owner, Op) and isinstance(new.owner, Op):
                yield old.owner, new.owner

    def _users(self, before: Op, after: Op, key: Key) -> list[tuple[list[Op], list[Op]]]:
        """The unmatched users of the two ops' values, grouped by `key` and by what they read."""
        groups: dict[Hashable, tuple[list[Op], list[Op]]] = {}
        for number, value in enumerate(self.old.outputs(before)):
            for op, position in self.old.readers.get(value, ()):
                if self.after_of[op.id] is None:
                    found = (number, position, key(self.old, op))
                    groups.setdefault(found, ([], []))[0].append(op)
        for number, value in enumerate(self.new.outputs(after) if groups else ()):
            for op, position in self.new.readers.get(value, ()):
                found = (number, position, key(self.new, op))
                if self.before_of[op.id] is None and found in groups:
                    groups[found][1].append(op)
        return list(groups.values())

    def _in_line(self, before: Op | None, after: Op | None, way: str) -> list[tuple[Op, Op]]:
        """Two ops that stand in the same place; if they differ, look past a short insertion."""
        if before is None or after is None or self.old.is_symbol(before):
            return []
        pairs = [(before, after)]
        wanted, found = self.old.signatures[before.id], self.new.signatures[after.id]
        if wanted != found:
            if not self.after_of[before.id] and (op := _find(self.new, wanted, after, way)):
                pairs.append((before, op))
            if not self.before_of[after.id] and (op := _find(self.old, found, before, way)):
                pairs.append((op, after))
        return pairs


def _find(side: Outline, signature: int, start: Op, way: str) -> Op | None:
    op = start
    for _ in range(_LOOK_AHEAD if signature in side.known_signatures else 0):
        if (op := getattr(op, way)) is None:
            break
        if side.signatures[op.id] == signature:
            return op
    return None
