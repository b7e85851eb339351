"""The `affine` ops that work out indices."""

from collections.abc import Callable, Sequence
from functools import reduce

from gpu.codegen.bounds import ceil_div, floor_div, floor_mod, maximum, minimum
from gpu.codegen.index import Index, dot, size_of
from gpu.lower.tensors import dense_strides
from gpu.lower.values import Datum
from gpu.lower.walker import Walker, handles, in_register
from ir.affine import AffineMap, Binary, Dim, Expr, Symbol
from ir.model import Op
from ir.reference.shapes import mixed

_OPERATORS: dict[str, Callable[[Index, Index], Index]] = {
    "+": lambda a, b: a + b,
    "*": lambda a, b: a * b,
    "mod": floor_mod,
    "floordiv": floor_div,
    "ceildiv": ceil_div,
}
_LONGEST_FORMULA = 64


def apply(map: AffineMap, operands: Sequence[Index]) -> list[Index]:
    def evaluate(expr: Expr) -> Index:
        match expr:
            case Dim(position):
                return operands[position]
            case Symbol(position):
                return operands[map.dims + position]
            case Binary(operator, left, right):
                return _OPERATORS[operator](evaluate(left), evaluate(right))
        return expr

    return [evaluate(result) for result in map.results]


@handles("affine.apply", "affine.min", "affine.max")
def _apply(walker: Walker, op: Op) -> list[Datum]:
    results = apply(op.attributes["map"], walker.indices(op.operands))
    result = reduce(maximum if op.name == "affine.max" else minimum, results)
    if walker.builder and size_of(result) > _LONGEST_FORMULA:
        return [in_register(walker.builder.let("index", str(result)), "index")]
    return [result]


@handles("affine.delinearize_index")
def _delinearize(walker: Walker, op: Op) -> list[Datum]:
    number, *dynamic = walker.indices(op.operands)
    basis = mixed(op.attributes["static_basis"], dynamic)
    found: list[Datum] = []
    for radix in basis[::-1][: len(op.results) - 1]:
        found.append(floor_mod(number, radix))
        number = floor_div(number, radix)
    return [number, *reversed(found)]


@handles("affine.linearize_index")
def _linearize(walker: Walker, op: Op) -> list[Datum]:
    digits, dynamic = map(walker.indices, op.operand_groups())
    basis = [1, *mixed(op.attributes["static_basis"], dynamic)][-len(digits) :]
    return [dot(digits, dense_strides(basis))]
