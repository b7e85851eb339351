"""The op graph: ops, values and blocks as Python objects.

A snapshot's graph never changes. An `Editor` has a graph of its own, which it keeps in step
with each edit.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ir.errors import Source
from ir.types import Type


@dataclass(eq=False, slots=True, repr=False)
class Value:
    """Result `index` of an op, or argument `index` of a block."""

    type: Type
    owner: Op | Block
    index: int
    handle: Any
    uses: dict[tuple[Op, int], None] = field(default_factory=dict)
    """Each user and its operand number. A dict serves as an ordered set."""

    @property
    def producer(self) -> Op | None:
        return self.owner if isinstance(self.owner, Op) else None

    @property
    def users(self) -> list[Op]:
        return list(dict.fromkeys(op for op, _ in self.uses))

    def __repr__(self) -> str:
        return f"<value {self.index} of {self.owner!r}: {self.type}>"


@dataclass(eq=False, slots=True, repr=False)
class Block:
    """Its ops form a linked list, so that an edit costs the same in a block of any length."""

    parent: Op
    handle: Any
    arguments: list[Value] = field(default_factory=list)
    first: Op | None = None
    last: Op | None = None

    @property
    def ops(self) -> list[Op]:
        found, op = [], self.first
        while op is not None:
            found.append(op)
            op = op.next
        return found

    @property
    def terminator(self) -> Op:
        assert self.last is not None
        return self.last

    def link(self, op: Op, before: Op | None = None) -> None:
        op.block, op.next = self, before
        op.previous = before.previous if before else self.last
        self._join(op.previous, op)
        self._join(op, before)

    def unlink(self, op: Op) -> None:
        self._join(op.previous, op.next)
        op.block = op.previous = op.next = None

    def _join(self, left: Op | None, right: Op | None) -> None:
        if left:
            left.next = right
        else:
            self.first = right
        if right:
            right.previous = left
        else:
            self.last = left

    def __repr__(self) -> str:
        return f"<block of {self.parent!r}>"


@dataclass(eq=False, slots=True, repr=False)
class Op:
    """An operation.

    In a snapshot, `id` is the op's place in `Snapshot.ops`. In an editor, it is the id of the
    op in the starting snapshot that this one is, or was made from.
    """

    name: str
    id: int
    source: Source
    attributes: Mapping[str, Any]
    handle: Any
    operands: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    regions: list[list[Block]] = field(default_factory=list)
    successors: list[Block] = field(default_factory=list)
    block: Block | None = None
    previous: Op | None = None
    next: Op | None = None

    @property
    def dialect(self) -> str:
        return self.name.partition(".")[0]

    @property
    def result(self) -> Value:
        (result,) = self.results
        return result

    @property
    def body(self) -> Block:
        """The entry block of the first region."""
        return self.regions[0][0]

    @property
    def parent(self) -> Op | None:
        return self.block.parent if self.block else None

    @property
    def label(self) -> str:
        """The op as a message names it: `%mean (linalg.generic, line 12)`."""
        line = f"line {self.source.line}" if self.source.line else "no line"
        if self.source.name:
            return f"{self.source.name} ({self.name}, {line})"
        return f"{self.name} ({line})"

    def operand_groups(self) -> list[list[Value]]:
        """The operands, split as `operandSegmentSizes` says."""
        operands = iter(self.operands)
        sizes = self.attributes["operandSegmentSizes"]
        return [[next(operands) for _ in range(size)] for size in sizes]

    def ancestors(self) -> Iterator[Op]:
        op = self.parent
        while op:
            yield op
            op = op.parent

    def walk(self) -> Iterator[Op]:
        """This op and all inside it, in pre-order."""
        pending = [self]
        while pending:
            op = pending.pop()
            yield op
            for region in reversed(op.regions):
                for block in reversed(region):
                    pending += reversed(block.ops)

    def __repr__(self) -> str:
        return f"<{self.label}>"
