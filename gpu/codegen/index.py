"""Index arithmetic inside a kernel, kept as formulas so that facts about it can be proved.

An `Index` is a plain int when it is known, and otherwise a sum of multiples of atoms. The same
code therefore works out a slice on the host and a tile inside a loop.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

_serials = itertools.count()


@dataclass(frozen=True, eq=False)
class Variable:
    """A loop counter, from 0 up to `limit`; or, with no limit, a value of which nothing is known.

    `serial` tells the order of making, so a limit mentions only variables with lower serials.
    """

    name: str
    limit: Index | None = None
    serial: int = field(default_factory=lambda: next(_serials))
    size = 1

    def __str__(self) -> str:
        return self.name


Operator = Literal["index_min", "index_max", "floor_div", "floor_mod", "*"]


@dataclass(frozen=True)
class Apply:
    """What is not linear."""

    operator: Operator
    left: Index
    right: Index

    @cached_property
    def serial(self) -> int:
        return max(variable.serial for variable in variables(self.left, self.right))

    @cached_property
    def size(self) -> int:
        return 1 + size_of(self.left) + size_of(self.right)

    def __str__(self) -> str:
        if self.operator == "*":
            return f"{operand_text(self.left)} * {operand_text(self.right)}"
        return f"{self.operator}({self.left}, {self.right})"


Atom = Variable | Apply


@dataclass(frozen=True)
class Sum:
    """`terms` pairs each atom with its weight, outermost atom first."""

    terms: tuple[tuple[Atom, int], ...]
    constant: int = 0

    def __add__(self, other: Index) -> Index:
        weights = terms_of(self)
        for atom, weight in terms_of(other).items():
            weights[atom] = weights.get(atom, 0) + weight
        return linear(weights, self.constant + constant_of(other))

    def __mul__(self, other: Index) -> Index:
        if isinstance(other, Sum):
            return linear({Apply("*", self, other): 1})
        return linear({atom: weight * other for atom, weight in self.terms}, self.constant * other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Index:
        return self * -1

    def __sub__(self, other: Index) -> Index:
        return self + -other

    def __rsub__(self, other: Index) -> Index:
        return -self + other

    def __str__(self) -> str:
        """The C for it."""
        parts = [
            (weight, f"{atom}" if abs(weight) == 1 else f"{atom} * {abs(weight)}")
            for atom, weight in self.terms
        ]
        parts += [(self.constant, str(abs(self.constant)))] if self.constant else []
        parts.sort(key=lambda part: part[0] < 0)
        text = " ".join(f"{'-' if sign < 0 else '+'} {part}" for sign, part in parts)
        return text.removeprefix("+ ")


Index = int | Sum


def linear(weights: Mapping[Atom, int], constant: int = 0) -> Index:
    terms = [(atom, weight) for atom, weight in weights.items() if weight]
    terms.sort(key=lambda term: (term[0].serial, term[0].size, str(term[0])))
    return Sum(tuple(terms), constant) if terms else constant


def index_of(atom: Atom) -> Sum:
    return Sum(((atom, 1),))


def terms_of(index: Index) -> dict[Atom, int]:
    return dict(index.terms) if isinstance(index, Sum) else {}


def constant_of(index: Index) -> int:
    return index.constant if isinstance(index, Sum) else index


def size_of(index: Index) -> int:
    """How many atoms its text has."""
    return sum(atom.size for atom in terms_of(index))


def variables(*indices: Index) -> Iterator[Variable]:
    for index in indices:
        for atom in terms_of(index):
            yield from [atom] if isinstance(atom, Variable) else variables(atom.left, atom.right)


def operand_text(index: Index) -> str:
    """C that may stand next to any operator."""
    text = str(index)
    return text if text.isidentifier() or text.isdigit() else f"({text})"


def product(factors: Sequence[Index]) -> Index:
    total: Index = 1
    for factor in factors:
        total = total * factor
    return total


def dot(left: Sequence[Index], right: Sequence[Index]) -> Index:
    total: Index = 0
    for a, b in zip(left, right, strict=True):
        total = total + a * b
    return total
