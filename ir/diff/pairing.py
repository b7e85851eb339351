"""The pairs found so far between the ops of two snapshots."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from ir.diff.outline import Outline
from ir.model import Block, Op, Value

Origins = Sequence[tuple[int, ...]]
Key = Callable[[Outline, Op], Hashable]
Group = tuple[list[Op], list[Op]]


class Pairing:
    """`after_of` and `before_of` hold each unit's counterpart, by op id."""

    def __init__(self, old: Outline, new: Outline, origins: Origins) -> None:
        self.old, self.new = old, new
        self.origins = origins if any(origins) else ()
        self.after_of: list[Op | None] = [None] * len(old.ops)
        self.before_of: list[Op | None] = [None] * len(new.ops)
        self.history: list[tuple[Op, Op]] = []
        """The pairs in the order in which they were made."""

    @property
    def is_complete(self) -> bool:
        return len(self.history) >= min(len(self.old.units), len(self.new.units))

    def pair(self, before: Op, after: Op) -> None:
        self.after_of[before.id], self.before_of[after.id] = after, before
        self.history.append((before, after))

    def are_free(self, before: Op, after: Op) -> bool:
        return self.after_of[before.id] is None and self.before_of[after.id] is None

    def look_alike(self, before: Op, after: Op) -> bool:
        return self.old.signatures[before.id] == self.new.signatures[after.id]

    def sources_of(self, after: Op) -> list[Op]:
        """The units that the pass made `after` from."""
        ids = self.origins[after.id] if self.origins else ()
        return [self.old.ops[id] for id in ids if self.old.unit_of[id].id == id]

    def counterpart(self, before: Op | Block) -> Op | Block | None:
        """Entry blocks go by their region. The others go by their last or first op."""
        if isinstance(before, Op):
            return self.after_of[before.id]
        parent = self.after_of[before.parent.id]
        region = self.old.entry_blocks.get(before)
        if parent and region is not None:
            blocks = parent.regions[region] if region < len(parent.regions) else []
            return blocks[0] if blocks else None
        for op in (before.last, before.first):
            if op and (after := self.after_of[op.id]):
                return after.block if after.parent is parent else None
        return None

    def corresponds(self, before: Value, after: Value) -> bool:
        """Whether two values are the same result or argument of a pair of ops or blocks."""
        return before.index == after.index and self.counterpart(before.owner) is after.owner

    def same_inputs(self, before: Op, after: Op) -> bool:
        olds, news = self.old.inputs[before.id], self.new.inputs[after.id]
        return len(olds) == len(news) and all(map(self.corresponds, olds, news))

    def same_block(self, before: Block, after: Block) -> bool:
        return self.counterpart(before) is after

    def groups(self, key: Key, olds: Iterable[Op], news: Iterable[Op]) -> list[Group]:
        """The unpaired ops of each function, grouped by a key that occurs on both sides."""
        groups: dict[Hashable, Group] = {}
        for op in () if self.is_complete else olds:
            if self.after_of[op.id] is None:
                scope = self.after_of[self.old.scopes[op.id]]
                groups.setdefault((scope, key(self.old, op)), ([], []))[0].append(op)
        for op in news if groups else ():
            if self.before_of[op.id] is None:
                scope = self.new.ops[self.new.scopes[op.id]]
                if group := groups.get((scope, key(self.new, op))):
                    group[1].append(op)
        return [group for group in groups.values() if group[1]]

    def producers(self, before: Op, after: Op) -> Iterator[tuple[Op, Op]]:
        """The ops that make the two ops' first inputs, their second inputs, and so on."""
        for old, new in zip(self.old.inputs[before.id], self.new.inputs[after.id], strict=False):
            if isinstance(old.owner, Op) and isinstance(new.owner, Op):
                yield old.owner, new.owner

    def users(self, before: Op, after: Op, key: Key) -> list[tuple[Op, Op]]:
        """The unpaired users of the two ops that are alone in their key and in what they read."""
        groups: dict[Hashable, Group] = {}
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
        return [(olds[0], news[0]) for olds, news in groups.values() if len(olds) == len(news) == 1]
