"""Build the op graph from live MLIR operations."""

import sys
from collections.abc import Sequence
from typing import Any

from ir.attributes import Attributes
from ir.bindings import walk
from ir.errors import Source
from ir.locations import tagged_ids
from ir.model import Block, Op, Value
from ir.types import Type, parse_type


class GraphBuilder:
    """Remembers the values it has made, so that ops added later connect to them."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self._values: dict[Any, Value] = {}
        self._types: dict[Any, Type] = {}

    def build(self, root: Any) -> list[Op]:
        """The ops of `root` in pre-order, itself first."""
        blocks: dict[Any, Block] = {}
        ops: list[Op] = []
        # Only `root` itself owns the module: holding it keeps every other handle valid.
        for handle in [root, *walk(root)[1:]]:
            block = blocks[handle.block] if ops else None
            ids = tagged_ids(handle.location)
            id = ids[0] if ids else block.parent.id if block else 0
            op = Op(sys.intern(handle.name), id, self._sources[id], Attributes(handle), handle)
            op.results = self._define(handle.results, op)
            for region in handle.regions:
                op.regions.append([Block(op, inner) for inner in region.blocks])
                for inner in op.regions[-1]:
                    inner.arguments = self._define(inner.handle.arguments, inner)
                    blocks[inner.handle] = inner
            if block:
                block.link(op)
            ops.append(op)
        for op in ops:
            for position, handle in enumerate(op.handle.operands):
                operand = self._values[handle]
                op.operands.append(operand)
                operand.uses[op, position] = None
            if op.next is None and op is not ops[0]:
                op.successors = [blocks[successor] for successor in op.handle.successors]
        return ops

    def remember(self, value: Value) -> None:
        self._values[value.handle] = value

    def _define(self, handles: Any, owner: Op | Block) -> list[Value]:
        values = []
        for index, handle in enumerate(handles):
            key = handle.type
            type = self._types.get(key) or self._types.setdefault(key, parse_type(str(key)))
            value = self._values[handle] = Value(type, owner, index, handle, {})
            values.append(value)
        return values
