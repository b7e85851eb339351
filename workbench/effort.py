"""Guess whether compiling a function repays itself in a single run.

The guess rests on the IR and the sizes alone, so the same command always takes the same backend.
"""

import math
from collections.abc import Sequence

from ir.functions import Function
from ir.model import Op
from ir.types import Array

_INTERPRET_OP_SECONDS = 5e-6
_INTERPRET_ELEMENT_SECONDS = 5e-10
_COMPILE_START_SECONDS = 0.15
_COMPILE_KERNEL_SECONDS = 0.04


def is_worth_compiling(function: Function, inputs: Sequence[Array]) -> bool:
    interpreting, compiling = estimated_seconds(function, inputs)
    return interpreting > compiling


def estimated_seconds(function: Function, inputs: Sequence[Array]) -> tuple[float, float]:
    """To run it on the reference, and to compile it."""
    largest = max((array.size for array in inputs), default=1)
    interpreting, compiling = 0.0, _COMPILE_START_SECONDS
    turns: dict[Op | None, int] = {function.op.parent: 1}
    for op in function.op.walk():
        elements = _elements(op, largest)
        if op.parent and op.parent.dialect == "linalg":
            elements = _elements(op.parent, largest)
        turns[op] = turns[op.parent] * _trip_count(op)
        interpreting += turns[op.parent] * _INTERPRET_OP_SECONDS
        if op.dialect not in ("tensor", "memref", "hal", "func", "util"):
            interpreting += turns[op.parent] * elements * _INTERPRET_ELEMENT_SECONDS
            compiling += _COMPILE_KERNEL_SECONDS * (elements > 1 and op.parent is function.op)
    return interpreting, compiling


def _elements(op: Op, if_dynamic: int) -> int:
    shapes = [value.type.shape for value in (*op.operands, *op.results)]
    sizes = (if_dynamic if None in shape else math.prod(filter(None, shape)) for shape in shapes)
    return max(sizes, default=1)


def _trip_count(op: Op) -> int:
    """How often an op runs its body, as far as constants tell."""
    if op.name == "scf.for":
        producers = [value.producer for value in op.operands[:3]]
        bounds = [p.attributes["value"] for p in producers if p and p.name == "arith.constant"]
        if len(bounds) == 3 and bounds[2] > 0:
            return max(1, int((bounds[1] - bounds[0]) // bounds[2]))
    if op.name == "scf.forall" and not any(op.attributes["operandSegmentSizes"][:3]):
        limits = (op.attributes[f"static{name}"] for name in ("LowerBound", "UpperBound", "Step"))
        ranges = zip(*limits, strict=True)
        return math.prod(max(1, int((high - low) // max(step, 1))) for low, high, step in ranges)
    return 1
