"""Drop the one-element tiles that only pass a value from one op to the next.

float tile; tile = v1; float v2 = tile; y[i] = v2;        y[i] = v1;
"""

from gpu.codegen.rewriting import rename
from gpu.codegen.statements import (
    Declare,
    Forever,
    If,
    Load,
    Loop,
    Memory,
    Statement,
    Store,
    accesses,
)


def forward(statements: list[Statement]) -> None:
    _forward(statements, {}, {})


def _forward(block: list[Statement], held: dict[Memory, str], aliases: dict[str, str]) -> None:
    """`held` is what each dropped tile would hold now; `aliases` what each dropped load gave."""
    dropped, kept = _droppable(block), []
    for statement in block:
        rename(statement, aliases)
        if isinstance(statement, Load) and statement.memory in held:
            aliases[statement.name] = held[statement.memory]
        elif isinstance(statement, Store) and statement.memory in dropped:
            held[statement.memory] = statement.value
        elif not (isinstance(statement, Declare) and statement.memory in dropped):
            kept.append(statement)
        if isinstance(statement, Loop | Forever):
            _forward(statement.body, held, aliases)
        elif isinstance(statement, If):
            _forward(statement.then, held, aliases)
            _forward(statement.otherwise, held, aliases)
    block[:] = kept


def _droppable(block: list[Statement]) -> set[Memory]:
    """The tiles that are stored to before they are read, and only by this block itself.

    An index keeps its tile, as its name may be part of a formula.
    """
    tiles = [s.memory for s in block if isinstance(s, Declare) and s.memory.size == 1]
    touches, here = accesses(block) if tiles else {}, set(block)
    return {
        tile
        for tile in tiles
        if tile.element != "index"
        and all(isinstance(first, Store) for first in touches.get(tile, [])[:1])
        and all(a in here if isinstance(a, Store) else not a.guard for a in touches.get(tile, []))
    }
