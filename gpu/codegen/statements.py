"""A kernel before it is mapped to a machine: plain loops, loads and stores, run in order.

Named values never change. Whatever does change, a loop's accumulator too, lives in a `Memory`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gpu.codegen.bounds import highest
from gpu.codegen.index import Index, Variable

_UNKNOWN_TRIPS = 64
"""The guess for a loop whose length depends on the data."""


@dataclass(eq=False)
class Memory:
    """`size` elements in a row: a tile if a kernel declares it, and otherwise a buffer."""

    element: str
    size: int


@dataclass(eq=False)
class Let:
    """`name = text`. If it stands for a scalar op, `op` and `operands` say which."""

    name: str
    element: str
    text: str
    op: str = ""
    operands: tuple[str, ...] = ()


@dataclass(eq=False)
class Load:
    """Where `guard` is given and false, nothing is read, and the value is `otherwise`."""

    name: str
    memory: Memory
    index: Index
    guard: str = ""
    otherwise: str = ""


@dataclass(eq=False)
class Store:
    memory: Memory
    index: Index
    value: str


@dataclass(eq=False)
class Declare:
    memory: Memory


@dataclass(eq=False)
class Require:
    """Unless `condition` holds, put `code` in `flag`, if that is still 0."""

    condition: str
    flag: Memory
    code: int


@dataclass(eq=False)
class Loop:
    counter: Variable
    body: list[Statement] = field(default_factory=list)

    @property
    def limit(self) -> Index:
        assert self.counter.limit is not None
        return self.counter.limit

    @property
    def is_bounded(self) -> bool:
        return highest(self.limit) < 2**62

    @property
    def trips(self) -> int:
        """The most iterations it can have, or a guess if it is not bounded."""
        return max(0, int(highest(self.limit))) if self.is_bounded else _UNKNOWN_TRIPS


@dataclass(eq=False)
class If:
    condition: str
    then: list[Statement] = field(default_factory=list)
    otherwise: list[Statement] = field(default_factory=list)


@dataclass(eq=False)
class Forever:
    """Repeats until a `Leave` directly in its body is taken."""

    body: list[Statement] = field(default_factory=list)


@dataclass(eq=False)
class Leave:
    """Leave the loop unless `condition` holds."""

    condition: str


Statement = Let | Load | Store | Declare | Require | Loop | If | Forever | Leave
Access = Load | Store


def children(statement: Statement) -> list[Statement]:
    if isinstance(statement, Loop | Forever):
        return statement.body
    return statement.then + statement.otherwise if isinstance(statement, If) else []


def walk(statements: Sequence[Statement]) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        yield from walk(children(statement))


def blocks(statements: list[Statement]) -> Iterator[list[Statement]]:
    """Every list of statements, the innermost first."""
    for statement in statements:
        if isinstance(statement, Loop | Forever):
            yield from blocks(statement.body)
        elif isinstance(statement, If):
            yield from blocks(statement.then)
            yield from blocks(statement.otherwise)
    yield statements


def accesses(statements: Sequence[Statement]) -> dict[Memory, list[Access]]:
    """Every load and store, in order, by the memory it touches."""
    found: dict[Memory, list[Access]] = {}
    for statement in walk(statements):
        if isinstance(statement, Load | Store):
            found.setdefault(statement.memory, []).append(statement)
    return found


def written(statements: Sequence[Statement]) -> set[Memory]:
    return {statement.memory for statement in walk(statements) if isinstance(statement, Store)}


def declared(statements: Sequence[Statement]) -> list[Memory]:
    return [statement.memory for statement in walk(statements) if isinstance(statement, Declare)]


def has_loops(statements: Sequence[Statement]) -> bool:
    return any(isinstance(statement, Loop | Forever) for statement in walk(statements))


def work(statements: Sequence[Statement]) -> int:
    """About how many statements get executed."""
    total = 0
    for statement in statements:
        repeats = _UNKNOWN_TRIPS if isinstance(statement, Forever) else 1
        repeats = statement.trips if isinstance(statement, Loop) else repeats
        total += repeats * max(1, work(children(statement)))
    return total
