"""Offsets and sizes as symbolic sums, so that equal ones compare equal however they are spelled."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from ir.affine import Binary, evaluate
from ir.model import Value

Number = int | Fraction
"""A fraction comes from an exact division: `i floordiv 32` is `i/32` if `i` steps by 32."""


@dataclass(frozen=True)
class Size:
    """A dynamic dimension of a tensor."""

    tensor: Value
    axis: int


@dataclass(frozen=True)
class Minimum:
    """`options` keeps the written order, so that the emitted IR is the same on every run."""

    options: tuple[Index, ...] = field(compare=False)
    unordered: frozenset[Index]


@dataclass(frozen=True)
class Clamped:
    """`max(0, index)`: the size of a tile that is empty for a spare thread."""

    index: Index


@dataclass(frozen=True)
class Operation:
    """A product, quotient or remainder that is not linear."""

    operator: str
    left: Index
    right: Index


Atom = Value | Size | Minimum | Clamped | Operation


class Index:
    """`constant + Σ weight * atom`."""

    __slots__ = ("_hash", "constant", "terms")

    def __init__(self, constant: Number = 0, terms: Mapping[Atom, Number] | None = None) -> None:
        self.constant = constant
        self.terms = {atom: weight for atom, weight in (terms or {}).items() if weight}
        self._hash = hash((constant, frozenset(self.terms.items())))

    @staticmethod
    def of(atom: Atom) -> Index:
        return Index(0, {atom: 1})

    @property
    def static(self) -> int | None:
        return None if self.terms else int(self.constant)

    @property
    def denominator(self) -> int:
        return math.lcm(*(number.denominator for number in (self.constant, *self.terms.values())))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Index):
            return not self.terms and self.constant == other
        return self.constant == other.constant and self.terms == other.terms

    def __hash__(self) -> int:
        return self._hash

    def __add__(self, other: Index | int) -> Index:
        if isinstance(other, int):
            return Index(self.constant + other, self.terms)
        atoms = self.terms | other.terms
        terms = {atom: self.terms.get(atom, 0) + other.terms.get(atom, 0) for atom in atoms}
        return Index(self.constant + other.constant, terms)

    def __sub__(self, other: Index | int) -> Index:
        return self + other * -1

    def __mul__(self, other: Index | Number) -> Index:
        if not isinstance(other, Index):
            terms = {atom: weight * other for atom, weight in self.terms.items()}
            return Index(self.constant * other, terms)
        if not other.terms:
            return self * other.constant
        return Index.of(Operation("*", self, other)) if self.terms else other * self.constant

    def options(self) -> tuple[Index, ...]:
        """The sums that this is the least of: `min(a, b) + c` gives `a + c` and `b + c`."""
        for atom, weight in self.terms.items():
            if isinstance(atom, Minimum) and weight > 0:
                rest = self - Index(0, {atom: weight})
                return tuple(option * weight + rest for option in atom.options)
        return (self,)

    def unclamped(self) -> Index:
        """`a`, if this is `max(0, a)`; otherwise itself."""
        atom = next(iter(self.terms), None)
        return atom.index if isinstance(atom, Clamped) and self == Index.of(atom) else self

    def values(self) -> Iterator[Value]:
        """The SSA values that it is computed from."""
        for atom in self.terms:
            match atom:
                case Size(tensor):
                    yield tensor
                case Minimum(options):
                    for option in options:
                        yield from option.values()
                case Clamped(index):
                    yield from index.values()
                case Operation(_, left, right):
                    yield from left.values()
                    yield from right.values()
                case _:
                    yield atom

    def mentions(self, value: Value) -> bool:
        return any(found is value for found in self.values())


def minimum(options: Iterable[Index]) -> Index:
    """The least of `options`, without those that exceed another by a constant."""
    least: dict[Index, Index] = {}
    for option in options:
        varying = Index(0, option.terms)
        if varying not in least or option.constant < least[varying].constant:
            least[varying] = option
    kept = tuple(least.values())
    return kept[0] if len(kept) == 1 else Index.of(Minimum(kept, frozenset(kept)))


def clamped(index: Index) -> Index:
    """`max(0, index)`."""
    if index.static is not None:
        return Index(max(0, index.static))
    is_size = all(isinstance(a, Size | Clamped) and weight > 0 for a, weight in index.terms.items())
    return index if is_size and index.constant >= 0 else Index.of(Clamped(index))


def operation(operator: str, left: Index, right: Index) -> Index:
    """`left operator right`, for an operator of affine maps."""
    if operator == "+":
        return left + right
    if operator == "*":
        return left * right
    if left.static is not None and right.static:
        return Index(evaluate(Binary(operator, left.static, right.static), ()))
    return Index.of(Operation(operator, left, right))
