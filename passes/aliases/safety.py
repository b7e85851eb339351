"""A mark lets the callee overwrite its argument. Say who would notice."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator

from ir.functions import Function, functions
from ir.model import Op, Value
from ir.structured import structured
from ir.types import Type
from passes.aliases.pairs import Pair, outermost, pairs_of
from passes.aliases.variables import callee_of, is_read, variable_of


class Program:
    """The calls and variable reads of a module, indexed once."""

    def __init__(self, root: Op) -> None:
        self.functions = {function.name: function for function in functions(root)}
        self.calls: dict[str, list[Op]] = defaultdict(list)
        self.taken: dict[str, Op] = {}
        self.reads: dict[Hashable, list[Op]] = defaultdict(list)
        for op in root.walk():
            if callee := callee_of(op):
                self.calls[callee].append(op)
            elif is_read(op):
                self.reads[variable_of(op)].append(op)
            elif op.name == "func.constant" or op.dialect.startswith("tf"):
                names = (name for name in op.attributes.values() if isinstance(name, str))
                self.taken |= {name: op for name in names if name in self.functions}
        self.found = {call: pairs_of(call) for calls in self.calls.values() for call in calls}
        self._harm: dict[tuple[str, int, int], str | None] = {}

    def hazard(self, pair: Pair, callee: Function) -> str | None:
        key = callee.name, pair.argument, pair.output
        if key not in self._harm:
            self._harm[key] = _size_hazard(pair, callee) or self._harmed_caller(pair, callee)
        return self._stale_read(pair) or self._harm[key]

    def _harmed_caller(self, pair: Pair, callee: Function) -> str | None:
        if callee.name in self.taken:
            return f"{self.taken[callee.name].label} refers to it, so not every caller is known"
        for call in self.calls[callee.name]:
            agrees = any(
                (other.argument, other.output) == (pair.argument, pair.output)
                and not self._stale_read(other)
                for other in self.found[call][0]
            )
            operands = call.operands[pair.argument : pair.argument + 1]
            if not agrees and not any(_is_temporary(operand, call) for operand in operands):
                return f"another caller, {call.label}, does not give up that argument for it"
        return None

    def _stale_read(self, pair: Pair) -> str | None:
        """Between the call and the assign, the variable's buffer already holds the new value."""
        call = outermost(pair.call)
        if not pair.read.block is call.block is pair.assign.block:
            return "the read, the call and the assign are not in one block, so may not all run"
        window = list(_between(call, pair.assign))
        for read in self.reads[variable_of(pair.read)]:
            if read is pair.read:
                continue
            late = any(
                _is_before(read, pair.assign) and not _is_before(user, call)
                for result in read.results
                for user in result.users
            )
            if late or self._is_called_from(read, window):
                return f"{read.label} still needs the variable's old value once the call has begun"
        return None

    def _is_called_from(self, read: Op, window: list[Op]) -> bool:
        pending, seen = [read], {read}
        while pending:
            op = pending.pop()
            if op is not read and any(inside in window for inside in (op, *op.ancestors())):
                return True
            for parent in op.ancestors():
                calls = self.calls.get(parent.attributes.get("sym_name", ""), [])
                pending += [call for call in calls if call not in seen]
                seen.update(calls)
        return False


def _size_hazard(pair: Pair, callee: Function) -> str | None:
    arguments = callee.op.body.arguments
    outputs = callee.op.regions[0][-1].terminator.operands
    if len(arguments) != len(pair.call.operands) or pair.output >= len(outputs):
        return "the call does not fit the function's signature"
    argument, output = arguments[pair.argument].type, outputs[pair.output].type
    sizes = _bits(argument), _bits(output)
    if None in sizes:
        return f"{argument} and {output} are not known to be buffers of one size"
    return None if sizes[0] == sizes[1] else f"the sizes of {argument} and {output} differ"


def _bits(type: Type) -> int | None:
    known = type.kind == "tensor" and type.is_static and (type.is_float or type.is_integer)
    return math.prod(size or 0 for size in type.shape) * type.bits if known else None


def _is_temporary(value: Value, call: Op) -> bool:
    """Freshly computed, and needed by nothing but this call."""
    op = value.producer
    fresh = op is not None and op.block is call.block and structured(op) is not None
    return fresh and len(value.uses) == 1


def _between(first: Op, last: Op) -> Iterator[Op]:
    op: Op | None = first
    while op and op is not last:
        yield op
        op = op.next


def _is_before(op: Op, other: Op) -> bool:
    """Whether `op` comes before `other` in the function that holds both."""
    around = {inner.block: inner for inner in (other, *other.ancestors())}
    for inner in (op, *op.ancestors()):
        if inner.block in around:
            inside_function = inner.parent is not None and inner.parent.name != "builtin.module"
            return inside_function and inner.handle.is_before_in_block(around[inner.block].handle)
    return False
