"""Split a kernel that is one long reduction, so that the whole machine can work on it.

before:  sum = 0; for (…) sum += f(x)
first:   for (chunk) { part = 0; for (…) part += f(x); parts[chunk] = part }
second:  sum = 0; for (chunk) sum += parts[chunk]
"""

from gpu.codegen.bounds import minimum
from gpu.codegen.dependence import Accumulator, accumulators, is_repeatable, names_used
from gpu.codegen.index import Variable, index_of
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
    declared,
    walk,
    work,
    written,
)

_CHUNKS = 256
_LEAST_WORK = 1 << 19


def split_reduction(statements: list[Statement]) -> list[Statement] | None:
    """Take the bulk of the work out, and return it as a kernel to be run first; or None."""
    heavy = [s for s in statements if isinstance(s, Loop) and work([s]) >= _LEAST_WORK]
    if len(heavy) != 1 or not isinstance(heavy[0].limit, int):
        return None
    (loop,) = heavy
    position = statements.index(loop)
    reduced = accumulators(loop)
    changing = written(statements)
    repeated = [s for s in statements[:position] if is_repeatable(s, changing)]
    others = [s for s in statements[:position] if not is_repeatable(s, changing)]
    if not reduced or not _stands_alone(loop, reduced, others, repeated):
        return None
    length = -(-loop.trips // _CHUNKS)
    count = -(-loop.trips // length)
    parts = {accumulator: Memory(accumulator.memory.element, count) for accumulator in reduced}
    statements[position] = _finishing(parts, count)
    return [*repeated, _in_chunks(loop, parts, count, length)]


def _stands_alone(
    loop: Loop, reduced: list[Accumulator], others: list[Statement], repeated: list[Statement]
) -> bool:
    """Whether all that the loop takes from the `others` before it is its accumulators."""
    memories = accesses(loop.body).keys() - {accumulator.memory for accumulator in reduced}
    names = {name for statement in walk([loop, *repeated]) for name in names_used(statement)}
    shares_memory = memories & (written(others) | set(declared(others)))
    overtakes = written(loop.body) & memories & accesses(others).keys()
    shares_values = any(isinstance(s, Let | Load) and s.name in names for s in others)
    return not (shares_memory or overtakes or shares_values)


def _in_chunks(loop: Loop, parts: dict[Accumulator, Memory], count: int, length: int) -> Loop:
    old = loop.counter
    chunk = Variable("chunk", count, old.serial - 1)
    start = index_of(chunk) * length
    loop.counter = Variable(old.name, minimum(length, loop.limit - start), old.serial)
    replace_counters(loop.body, {old: start + index_of(loop.counter)})
    before: list[Statement] = []
    after: list[Statement] = []
    for number, (accumulator, memory) in enumerate(parts.items()):
        tile, name = Memory(memory.element, 1), f"part{number}"
        for access in accesses(loop.body)[accumulator.memory]:
            access.memory, access.index = tile, 0
        before += [Declare(tile), Store(tile, 0, accumulator.combiner.identity)]
        after += [Load(name, tile, 0), Store(memory, index_of(chunk), name)]
    return Loop(chunk, [*before, loop, *after])


def _finishing(parts: dict[Accumulator, Memory], count: int) -> Loop:
    loop = Loop(Variable("chunk", count))
    for number, (accumulator, memory) in enumerate(parts.items()):
        old, part, new = (f"{name}{number}" for name in ("old", "part", "new"))
        combiner = accumulator.combiner
        loop.body += [
            Load(old, accumulator.memory, accumulator.index),
            Load(part, memory, index_of(loop.counter)),
            Let(new, memory.element, combiner.combine(old, part), combiner.name, (old, part)),
            Store(accumulator.memory, accumulator.index, new),
        ]
    return loop
