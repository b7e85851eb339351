"""Which loops may run out of order. Nothing is taken on trust, not even `scf.forall`.

A loop is parallel if its counter can be told from any address that it writes, so that no two
iterations touch the same element. A loop reduces if all that stops it is `x = combine(x, …)`.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gpu.codegen.bounds import highest, lowest, substitute
from gpu.codegen.combiners import Combiner, combiner_for
from gpu.codegen.index import Index, Variable, constant_of, index_of, linear, terms_of, variables
from gpu.codegen.statements import (
    Access,
    If,
    Leave,
    Let,
    Load,
    Loop,
    Memory,
    Require,
    Statement,
    Store,
    accesses,
    blocks,
    declared,
    walk,
    written,
)

_COUNTING_STEPS = 20_000


def conflicts(loop: Loop, outermost: Loop | None = None) -> dict[Memory, list[Access]]:
    """The memories through which one iteration may affect another.

    With `outermost`, the two may also lie in different iterations of the loops from there inward.
    """
    shared = written(loop.body) - set(declared(loop.body))
    since = (outermost or loop).counter.serial
    return {
        memory: found
        for memory, found in accesses(loop.body).items()
        if memory in shared and not separates(loop.counter, [a.index for a in found], since)
    }


def separates(counter: Variable, indices: Sequence[Index], since: int) -> bool:
    """Whether equal addresses imply equal counters. Variables older than `since` stand still.

    It reads an address as digits: each larger stride is peeled off, if all below it fits in it.
    """
    fixed = {linear({a: w for a, w in terms_of(i).items() if a.serial < since}) for i in indices}
    steps = {terms_of(index).get(counter, 0) for index in indices}
    if len(fixed) > 1 or len(steps) > 1 or 0 in steps:
        return False
    (step,), (outer,) = steps, fixed
    moving = {index - outer for index in indices}
    larger = {abs(w) for index in moving for w in terms_of(index).values() if abs(w) > abs(step)}
    for stride in sorted(larger | {math.gcd(*larger)}, reverse=True):
        if stride > abs(step):
            remainders = {_remainder(index, stride) for index in moving}
            moving = remainders if _width(remainders) <= stride else moving
    return _width({index - index_of(counter) * step for index in moving}) <= abs(step)


def _remainder(index: Index, stride: int) -> Index:
    rest = linear({a: w for a, w in terms_of(index).items() if w % stride}, constant_of(index))
    least = lowest(rest)
    return rest if math.isinf(least) else rest - int(least) // stride * stride


def _width(indices: set[Index]) -> float:
    return max(map(highest, indices)) - min(map(lowest, indices)) + 1


def spine(statements: Sequence[Statement]) -> list[Loop]:
    """The loops nested one in another from here, with nothing between that may not be repeated."""
    changing = written(statements)
    found: list[Loop] = []
    while True:
        others = [s for s in statements if not is_repeatable(s, changing)]
        if len(others) != 1 or not isinstance(others[0], Loop):
            return found
        found.append(others[0])
        statements = others[0].body


def is_repeatable(statement: Statement, changing: set[Memory]) -> bool:
    if isinstance(statement, Load):
        return statement.memory not in changing
    return isinstance(statement, Let | Require)


def parallel_loops(statements: Sequence[Statement]) -> list[Loop]:
    """The loops of the spine whose iterations may be handed to threads that never wait."""
    loops = spine(statements)
    return [loop for loop in loops if loop.is_bounded and not conflicts(loop, loops[0])]


@dataclass(frozen=True)
class Accumulator:
    memory: Memory
    index: Index
    combiner: Combiner


def accumulators(loop: Loop) -> list[Accumulator] | None:
    """What the loop reduces into, if that is all that orders it; none at all if it is parallel."""
    found = [_accumulator(loop, touches) for touches in conflicts(loop).values()]
    return None if None in found else [accumulator for accumulator in found if accumulator]


def _accumulator(loop: Loop, touches: list[Access]) -> Accumulator | None:
    match touches:
        case [Load(guard="") as load, Store() as store] if load.index == store.index:
            pass
        case _:
            return None
    if any(variable.serial >= loop.counter.serial for variable in variables(load.index)):
        return None
    block = next(block for block in blocks(loop.body) if load in block)
    update = next((s for s in block if isinstance(s, Let) and s.name == store.value), None)
    if store not in block or update is None or update.operands.count(load.name) != 1:
        return None
    mentions = Counter(name for statement in walk(loop.body) for name in names_used(statement))
    combiner = combiner_for(update.op, update.element)
    if combiner is None or mentions[load.name] != 1 or mentions[update.name] != 1:
        return None
    return Accumulator(load.memory, load.index, combiner)


def names_used(statement: Statement, *, in_addresses: bool = True) -> set[str]:
    match statement:
        case Let(text=text) | If(text) | Leave(text) | Require(text):
            pass
        case Load():
            text = f"{statement.guard} {statement.otherwise}"
        case Store():
            text = statement.value
        case Loop():
            text = str(statement.limit)
        case _:
            text = ""
    if in_addresses and isinstance(statement, Load | Store):
        text += f" {statement.index}"
    return set(re.findall(r"\w+", text))


def overwrites(statements: Sequence[Statement], memory: Memory) -> bool:
    """Whether every element of the memory is certainly stored to, and none is ever loaded."""
    if any(isinstance(access, Load) for access in accesses(statements).get(memory, [])):
        return False
    return _some_store_covers(statements, memory, [])


def _some_store_covers(statements: Sequence[Statement], memory: Memory, loops: list[Loop]) -> bool:
    for statement in statements:
        if isinstance(statement, Loop):
            if _some_store_covers(statement.body, memory, [*loops, statement]):
                return True
        elif isinstance(statement, Store) and statement.memory is memory:
            distinct = all(separates(loop.counter, [statement.index], 0) for loop in loops)
            if distinct and _iterations(loops) == memory.size:
                return True
    return False


def _iterations(loops: list[Loop]) -> int | None:
    """The exact count. Only counters on which an inner limit depends are gone through."""
    deciding = set(variables(*(loop.limit for loop in loops)))
    steps = math.prod(loop.trips for loop in loops if loop.counter in deciding)
    if steps > _COUNTING_STEPS or not deciding <= {loop.counter for loop in loops}:
        return None

    def count(depth: int, values: dict[Variable, Index]) -> int:
        if depth == len(loops):
            return 1
        counter = loops[depth].counter
        trips = max(0, constant_of(substitute(loops[depth].limit, values)))
        if counter not in deciding:
            return trips * count(depth + 1, values)
        return sum(count(depth + 1, values | {counter: value}) for value in range(trips))

    return count(0, {})
