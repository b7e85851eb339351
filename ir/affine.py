"""Affine expressions and maps as plain data."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "*": operator.mul,
    "mod": operator.mod,
    "floordiv": operator.floordiv,
    "ceildiv": lambda left, right: -(-left // right),
}


@dataclass(frozen=True, slots=True)
class Dim:
    position: int

    def __str__(self) -> str:
        return f"d{self.position}"


@dataclass(frozen=True, slots=True)
class Symbol:
    position: int

    def __str__(self) -> str:
        return f"s{self.position}"


@dataclass(frozen=True, slots=True)
class Binary:
    operator: str
    left: "Expr"
    right: "Expr"

    def __str__(self) -> str:
        return f"({self.left} {self.operator} {self.right})"


Expr = int | Dim | Symbol | Binary


def evaluate(expr: Expr, dims: Sequence[Any], symbols: Sequence[Any] = ()) -> Any:
    """The value of an expression, over integers or over NumPy index arrays."""
    match expr:
        case Dim(position):
            return dims[position]
        case Symbol(position):
            return symbols[position]
        case Binary(name, left, right):
            return _OPERATORS[name](evaluate(left, dims, symbols), evaluate(right, dims, symbols))
    return expr


def linear_form(expr: Expr) -> tuple[dict[int, int], int] | None:
    """`2*d0 + d3 + 1` as `({0: 2, 3: 1}, 1)`; None if it has a symbol, division or remainder."""
    if isinstance(expr, int):
        return {}, expr
    if isinstance(expr, Dim):
        return {expr.position: 1}, 0
    if not isinstance(expr, Binary) or expr.operator not in ("+", "*"):
        return None
    left, right = linear_form(expr.left), linear_form(expr.right)
    if left is None or right is None:
        return None
    if expr.operator == "+":
        terms = {dim: left[0].get(dim, 0) + right[0].get(dim, 0) for dim in left[0] | right[0]}
        return terms, left[1] + right[1]
    if left[0] and right[0]:
        return None
    (terms, offset), (_, factor) = (left, right) if left[0] else (right, left)
    return {dim: weight * factor for dim, weight in terms.items()}, offset * factor


@dataclass(frozen=True, slots=True)
class AffineMap:
    dims: int
    results: tuple[Expr, ...]
    symbols: int = 0

    def __call__(self, *operands: Any) -> tuple[Any, ...]:
        """Apply the map to its dimensions followed by its symbols."""
        dims, symbols = operands[: self.dims], operands[self.dims :]
        return tuple(evaluate(result, dims, symbols) for result in self.results)

    def __str__(self) -> str:
        dims = ", ".join(f"d{n}" for n in range(self.dims))
        symbols = f"[{', '.join(f's{n}' for n in range(self.symbols))}]" if self.symbols else ""
        return f"affine_map<({dims}){symbols} -> ({', '.join(map(str, self.results))})>"

    @property
    def positions(self) -> tuple[int, ...] | None:
        """The loop behind each result, if the map only picks and permutes distinct loops."""
        picked = tuple(result.position for result in self.results if isinstance(result, Dim))
        return picked if len(set(picked)) == len(self.results) else None


@dataclass(frozen=True, slots=True)
class IntegerSet:
    """The condition of an `affine.if`: each result is zero if it is an equality, else >= 0."""

    constraints: AffineMap
    equalities: tuple[bool, ...]
