"""Keep a tile in registers when it is made and used element by element.

    float t[64];                                 for (i < 64) {
    for (i < 64) t[i] = exp(x[i]);                 float t = exp(x[i]);
    for (j < 64) y[j] = t[j] + t[j];               y[i] = t + t;  }

This happens only inside one kernel, among ops that the IR has already put in one loop nest.
"""

from gpu.codegen.bounds import substitute
from gpu.codegen.dependence import accumulators, separates
from gpu.codegen.index import Index, Variable, index_of
from gpu.codegen.rewriting import replace_counters
from gpu.codegen.statements import (
    Declare,
    Let,
    Load,
    Loop,
    Memory,
    Statement,
    Store,
    accesses,
    blocks,
    written,
)

_LONGEST_BODY = 200


def keep_in_registers(statements: list[Statement]) -> None:
    for block in blocks(statements):
        _join_neighbours(block)
        _shrink_tiles(block)


def _straight_nest(statement: Statement) -> list[Loop]:
    """Loops with nothing between them, around code with no branches; otherwise none."""
    loops: list[Loop] = []
    body = [statement]
    while len(body) == 1 and isinstance(body[0], Loop):
        loops.append(body[0])
        body = body[0].body
    is_straight = all(isinstance(s, Let | Store | Declare) or _is_plain_load(s) for s in body)
    return loops if is_straight and len(body) < _LONGEST_BODY else []


def _is_plain_load(statement: Statement) -> bool:
    return isinstance(statement, Load) and not statement.guard


def _join_neighbours(block: list[Statement]) -> None:
    kept: list[Statement] = []
    for statement in block:
        last = kept[-1] if kept else None
        if isinstance(statement, Declare) and isinstance(last, Loop):
            kept.insert(-1, statement)
        elif not (last and _join(_straight_nest(last), _straight_nest(statement))):
            kept.append(statement)
    block[:] = kept


def _join(first: list[Loop], second: list[Loop]) -> bool:
    """Append the second body to the first, if each element passes within one iteration."""
    if not first or len(first) != len(second):
        return False
    pairs = list(zip(first, second, strict=True))
    same: dict[Variable, Index] = {b.counter: index_of(a.counter) for a, b in pairs}
    if any(a.limit != substitute(b.limit, same) for a, b in pairs):
        return False
    if accumulators(first[-1]) is None or accumulators(second[-1]) is None:
        return False  # A loop that must run in order would hold the other back.
    body, added = first[-1].body, second[-1].body
    ours, theirs = accesses(body), accesses(added)
    for memory in ours.keys() & theirs.keys() & written(body + added):
        indices = list({substitute(a.index, same) for a in ours[memory] + theirs[memory]})
        if not all(separates(loop.counter, indices, first[0].counter.serial) for loop in first):
            return False
    replace_counters(added, same)
    body += added
    return True


def _shrink_tiles(block: list[Statement]) -> None:
    """A tile that only one loop uses, storing each element before loading it, needs just one."""
    tiles = [s.memory for s in block if isinstance(s, Declare) and s.memory.size > 1]
    everywhere = accesses(block) if tiles else {}
    shrunk: set[Memory] = set()
    for loops in filter(None, map(_straight_nest, block if tiles else [])):
        body = loops[-1].body
        for tile, touches in accesses(body).items():
            is_passing = isinstance(touches[0], Store) and len({a.index for a in touches}) == 1
            if is_passing and tile in tiles and touches == everywhere[tile]:
                scalar = Memory(tile.element, 1)
                for access in touches:
                    access.memory, access.index = scalar, 0
                body.insert(0, Declare(scalar))
                shrunk.add(tile)
    block[:] = [s for s in block if not (isinstance(s, Declare) and s.memory in shrunk)]
