"""The values of one run of one block, each dropped after its last use."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from gpu.codegen.index import Index
from gpu.codegen.statements import Memory
from gpu.lower.buffers import Buffers
from gpu.lower.tensors import Tensor
from gpu.lower.values import Datum
from ir.model import Block, Op, Value


def captured(blocks: Collection[Block]) -> list[Value]:
    """The values from outside that the blocks use."""
    ops = [inner for block in blocks for op in block.ops for inner in op.walk()]
    inside = {*blocks, *ops, *(block for op in ops for region in op.regions for block in region)}
    return list(dict.fromkeys(v for op in ops for v in op.operands if v.owner not in inside))


def captured_by(op: Op) -> list[Value]:
    return captured([block for region in op.regions for block in region])


class Liveness:
    """Which ops of a block use each value, counting uses inside their regions."""

    def __init__(self, block: Block) -> None:
        self.ops = block.ops
        self.position = {op: number for number, op in enumerate(self.ops)}
        self.used = {op: list(dict.fromkeys(op.operands + captured_by(op))) for op in self.ops}
        self.users: dict[Value, list[Op]] = {}
        for op in self.ops:
            for value in self.used[op]:
                self.users.setdefault(value, []).append(op)
        region = next(region for region in block.parent.regions if block in region)
        defined = block.arguments + [result for op in self.ops for result in op.results]
        self.escaping = {v for v in defined if len(region) > 1 and self._is_used_elsewhere(v)}
        """The values that other blocks of the same region use."""

    def _is_used_elsewhere(self, value: Value) -> bool:
        return any(self.position.keys().isdisjoint([op, *op.ancestors()]) for op in value.users)

    def is_needed_after(self, value: Value, op: Op | None) -> bool:
        """With no op, whether it is needed at all."""
        users = self.users.get(value)
        return value in self.escaping or (users is not None and users[-1] is not op)

    def only_user_after(self, value: Value, op: Op) -> Op | None:
        *earlier, last = self.users.get(value, [op])[-2:]
        if value in self.escaping or any(self.position[e] > self.position[op] for e in earlier):
            return None
        return last


@dataclass
class Frame:
    """A value of an enclosing block is read-only here, unless it was handed in."""

    buffers: Buffers
    liveness: Liveness
    enclosing: Frame | None
    values: dict[Value, Datum] = field(default_factory=dict)
    holders: dict[Memory, dict[Value, Tensor]] = field(default_factory=dict)
    iteration: list[Index] | None = None
    """In the body of a structured op, the index of each loop."""
    homes: dict[Value, Tensor] = field(default_factory=dict)
    """Where an aliasing mark would like a value to be put."""

    def find(self, value: Value) -> Datum:
        if value in self.values:
            return self.values[value]
        frame = self.enclosing
        while frame and value not in frame.values:
            frame = frame.enclosing
        if frame is None:
            raise KeyError(value)
        datum = frame.values[value]
        return datum.read_only() if isinstance(datum, Tensor) else datum

    def bind(self, value: Value, datum: Datum) -> None:
        self.drop(value)
        self.values[value] = datum
        self.buffers.hold(datum)
        if isinstance(datum, Tensor):
            self.holders.setdefault(datum.memory, {})[value] = datum

    def drop(self, value: Value) -> None:
        datum = self.values.pop(value, None)
        self.buffers.release(datum)
        if isinstance(datum, Tensor):
            del self.holders[datum.memory][value]

    def drop_dead(self, values: Collection[Value], after: Op | None) -> None:
        """Only tensors are dropped: an index may be looked at early or late."""
        for value in values:
            is_tensor = isinstance(self.values.get(value), Tensor)
            if is_tensor and not self.liveness.is_needed_after(value, after):
                self.drop(value)

    def close(self) -> None:
        for value in list(self.values):
            self.drop(value)
