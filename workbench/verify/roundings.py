"""Which ops round, and which values a compiler could work out before the program runs."""

import importlib
import re
from enum import Enum, auto
from functools import cache
from typing import Any

import numpy as np

from ir.functions import Function
from ir.model import Op, Value
from ir.structured import structured
from ir.types import Type, dtype_of


class Rounding(Enum):
    NONE = auto()
    SUM = auto()
    """Its error is relative to its operands, which may cancel."""
    PRODUCT = auto()
    """Its error is relative to its result."""
    CONVERSION = auto()
    FUNCTION = auto()
    """`exp`, `tanh` and their like, which every library approximates in its own way."""
    REDUCTION = auto()
    """A linalg op that adds or multiplies many terms, in any order it likes."""
    COMPOSITE = auto()
    """An op such as `torch.aten.softmax`, whose inner steps are not spelled out."""


_SCALAR_ROUNDINGS = {
    **dict.fromkeys(("addf", "subf", "fma", "add", "sub"), Rounding.SUM),
    **dict.fromkeys(("mulf", "divf"), Rounding.PRODUCT),
    **dict.fromkeys(("truncf", "convertf", "sitofp", "uitofp"), Rounding.CONVERSION),
}
_EXACT_FUNCTIONS = re.compile(
    r"absf|copysign|ceil|floor|round|roundeven|trunc|clampf|create|re|im|neg|conj|constant|bitcast"
)
_COMPOSITES = re.compile(
    r"(torch|stablehlo|chlo|tosa)\..*|linalg\.softmax"
    r"|vector\.(contract|(multi_)?reduction|outerproduct|scan)"
)
_PLAIN_ARITHMETIC = re.compile(r"\.(add|r?sub(tract)?|mul(tiply)?|div(ide)?)($|\.)")
_MOVING_COMPOSITES = re.compile(
    r"(^|[._])(const\w*|literal|reshape|view|(un)?squeeze|(un)?flatten|expand|broadcast|transpose"
    r"|permute|slice|select|where|gather|pad|cat|concat\w*|reverse|flip|clone|sort"
    r"|a?max(imum)?|a?min(imum)?|abs|neg(ate)?|relu|clamp)($|[._])"
)


def rounding_of(op: Op) -> Rounding:
    if view := structured(op):
        rounds = view.reductions and any(map(accumulates, op.body.terminator.operands))
        return Rounding.REDUCTION if rounds else Rounding.NONE
    if not any(is_inexact(result.type) for result in op.results):
        return Rounding.NONE
    name = op.name.partition(".")[2]
    if op.dialect in ("arith", "math", "complex", "vector") and name in _SCALAR_ROUNDINGS:
        return _SCALAR_ROUNDINGS[name]
    if op.dialect in ("math", "complex"):
        return Rounding.NONE if _EXACT_FUNCTIONS.fullmatch(name) else Rounding.FUNCTION
    is_composite = _COMPOSITES.fullmatch(op.name) and not _MOVING_COMPOSITES.search(op.name)
    return Rounding.COMPOSITE if is_composite else Rounding.NONE


def may_sum(op: Op, rounding: Rounding) -> bool:
    """Whether a framework's op could hide a long sum."""
    return rounding is Rounding.COMPOSITE and not _PLAIN_ARITHMETIC.search(op.name)


def accumulates(yielded: Value) -> bool:
    """Whether a reduction's output is rounded with each term, as a maximum is not."""
    return yielded.producer is not None and rounding_of(yielded.producer) is not Rounding.NONE


def accumulator_type(yielded: Value) -> Type:
    """The type that a reduction's output is summed in: narrower, if it passes through one."""
    widening = yielded.producer
    return widening.operands[0].type if widening and widening.name == "arith.extf" else yielded.type


def is_inexact(type: Type) -> bool:
    return type.is_float or type.element.startswith("complex")


def foldable_values(function: Function) -> set[Value]:
    """The values, in all the module, that depend on no argument."""
    root = [function.op, *function.op.ancestors()][-1]
    found: set[Value] = set()
    for op in root.walk():
        view = structured(op)
        is_foldable = all(operand in found for operand in op.operands)
        if view:
            for position, operand in enumerate(op.operands):
                if operand in found and (is_foldable or position < len(view.inputs)):
                    found.add(op.body.arguments[position])
        if is_foldable and (view or not op.regions) and not op.name.startswith("memref.alloc"):
            found.update(op.results)
    return found


@cache
def limits_of(element: str) -> tuple[float, float, float]:
    """A float type's unit roundoff, its smallest normal number and its largest number."""
    return limits_of_dtype(dtype_of(element))


def limits_of_dtype(dtype: np.dtype[Any]) -> tuple[float, float, float]:
    library = np if dtype.isbuiltin == 1 else importlib.import_module("ml_dtypes")
    limits = library.finfo(dtype)
    return float(limits.eps) / 2, float(limits.smallest_normal), float(limits.max)
