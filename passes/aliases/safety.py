"""A mark lets the callee overwrite its argument. Say who would notice."""

import math
from collections import defaultdict
from collections.abc import Hashable

from ir.functions import Function, functions
from ir.model import Op, Value
from ir.structured import structured
from ir.types import Type
from passes.aliases.pairs import Pair, outermost, pairs_of
from passes.aliases.readers import Readers
from passes.aliases.variables import callee_of, is_read, module_of, variable_of


class Program:
    """The calls and variable reads of a module, indexed once."""

    def __init__(self, root: Op) -> None:
        named = {(function.op.parent, function.name): function for function in functions(root)}
        self.calls: dict[Function, list[Op]] = defaultdict(list)
        self.unresolved: list[Op] = []
        """The calls of functions that have no body here."""
        self.found: dict[Op, tuple[list[Pair], list[str]]] = {}
        self._taken: dict[Function, Op] = {}
        reads: dict[Hashable, list[Op]] = defaultdict(list)
        for op in root.walk():
            if name := callee_of(op):
                callee = named.get((module_of(op), name))
                (self.calls[callee] if callee else self.unresolved).append(op)
                self.found[op] = pairs_of(op)
            elif is_read(op):
                reads[variable_of(op)].append(op)
            elif op.name == "func.constant" or op.dialect.startswith("tf"):
                keys = ((module_of(op), n) for n in op.attributes.values() if isinstance(n, str))
                self._taken |= {named[key]: op for key in keys if key in named}
        self._readers = {variable: Readers(ops, self.calls) for variable, ops in reads.items()}
        self._safe = {
            (pair.call, pair.argument, pair.output)
            for pairs, _ in self.found.values()
            for pair in pairs
            if not self._stale_read(pair)
        }
        self._harm: dict[tuple[Function, int, int], str | None] = {}

    def hazard(self, pair: Pair, callee: Function) -> str | None:
        key = callee, pair.argument, pair.output
        if key not in self._harm:
            self._harm[key] = _size_hazard(pair, callee) or self._harmed_caller(pair, callee)
        return self._stale_read(pair) or self._harm[key]

    def _harmed_caller(self, pair: Pair, callee: Function) -> str | None:
        if callee in self._taken:
            return f"{self._taken[callee].label} refers to it, so not every caller is known"
        for call in self.calls[callee]:
            agrees = (call, pair.argument, pair.output) in self._safe
            operands = call.operands[pair.argument : pair.argument + 1]
            if not agrees and not any(_is_temporary(operand, call) for operand in operands):
                return f"another caller, {call.label}, does not give up that argument for it"
        return None

    def _stale_read(self, pair: Pair) -> str | None:
        """Between the call and the assign, the variable's buffer already holds the new value."""
        if not pair.read.block is outermost(pair.call).block is pair.assign.block:
            return "the read, the call and the assign are not in one block, so may not all run"
        if read := self._readers[variable_of(pair.read)].disturbed_by(pair):
            return f"{read.label} still needs the variable's old value once the call has begun"
        return None


def _size_hazard(pair: Pair, callee: Function) -> str | None:
    arguments = callee.op.body.arguments
    endings = (block.terminator for block in callee.op.regions[0])
    outputs = next((ending.operands for ending in endings if not ending.successors), [])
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
