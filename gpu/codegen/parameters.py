"""A kernel's parameters: one pointer for each buffer it touches, and the traffic through it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gpu.codegen.index import Index, constant_of, variables
from gpu.codegen.statements import (
    Access,
    Load,
    Loop,
    Memory,
    Require,
    Statement,
    Store,
    accesses,
    declared,
    walk,
)

Use = Literal["read", "write", "update"]
_ROLES = {"read": "in", "write": "out", "update": "inout"}


@dataclass(frozen=True)
class Parameter:
    """It points at element `base`, so that kernels on different slices can share their text."""

    name: str
    memory: Memory
    use: Use
    base: int
    elements: int
    """How many different elements it touches, at most."""


def parameters_of(statements: Sequence[Statement]) -> list[Parameter]:
    tiles = set(declared(statements))
    trips = {s.counter.name: s.trips for s in walk(statements) if isinstance(s, Loop)}
    everything = max(1, math.prod(trips.values()))
    taken: Counter[str] = Counter()
    found = []

    def reach(indices: set[Index]) -> int:
        """An index that comes from the data may be a new one in each iteration."""
        names = [{variable.name for variable in variables(index)} for index in indices]
        counts = [
            [trips[n] for n in used] if used <= trips.keys() else [everything] for used in names
        ]
        return sum(map(math.prod, counts))

    for memory, touches in accesses(statements).items():
        if memory not in tiles:
            loaded, stored = (
                min(memory.size, reach({a.index for a in touches if isinstance(a, kind)}))
                for kind in (Load, Store)
            )
            use = _use(touches, loaded, stored)
            name = f"{_ROLES[use]}{taken[use]}"
            taken[use] += 1
            base = max(0, min(memory.size - 1, *(constant_of(a.index) for a in touches)))
            elements = (loaded + stored) // 2 if use == "update" else max(loaded, stored)
            found.append(Parameter(name, memory, use, base, elements))
    flags = {s.flag for s in walk(statements) if isinstance(s, Require)}
    return found + [Parameter("fault", flag, "write", 0, 0) for flag in flags]


def _use(touches: list[Access], loaded: int, stored: int) -> Use:
    """Reading back what the kernel itself has just stored counts as no traffic."""
    if all(isinstance(access, Load) for access in touches):
        return "read"
    return "write" if isinstance(touches[0], Store) and loaded <= stored else "update"
