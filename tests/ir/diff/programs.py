"""Random straight-line programs, and edits to them whose right diff is known."""

import random
from dataclasses import dataclass, replace

from ir.diff import diff
from ir.load import parse

KINDS = ("arith.addf", "arith.mulf", "math.exp", "arith.negf", "arith.subf")
UNARY = ("math.exp", "arith.negf", "math.sqrt")


@dataclass(frozen=True)
class Statement:
    result: str
    name: str
    operands: tuple[str, ...]

    def __str__(self):
        if self.name == "return":
            return f"return {self.operands[0]} : f32"
        return f"{self.result} = {self.name} {', '.join(self.operands)} : f32"


def program(seed, size, kinds=KINDS, reach=4):
    """Each op reads some of the `reach` values before it. Few kinds make many look-alikes."""
    rng, values, statements = random.Random(seed), ["%x", "%y"], []
    for number in range(size):
        name = rng.choice(kinds)
        operands = rng.choices(values[-reach:], k=1 if name in UNARY else 2)
        statements.append(Statement(f"%v{number}", name, tuple(operands)))
        values.append(f"%v{number}")
    return [*statements, Statement("", "return", (values[-1],))]


def text(statements):
    return "func.func @f(%x: f32, %y: f32) -> f32 {\n" + "\n".join(map(str, statements)) + "\n}"


def compare(before, after):
    """The diff of two texts, or of two lists of statements, with no lineage."""
    old, new = (parse(side if isinstance(side, str) else text(side)) for side in (before, after))
    return diff(old, new)


def inserted(statements, position, name, result="%new"):
    """A new op that reads the result at `position`, and takes over all its uses."""
    old = statements[position].result
    new = Statement(result, name, (old,) * (1 if name in UNARY else 2))
    later = [
        replace(s, operands=tuple(result if v == old else v for v in s.operands))
        for s in statements[position + 1 :]
    ]
    return [*statements[: position + 1], new, *later]


def shuffled(statements, seed):
    """Another order in which every value is still defined before its uses."""
    rng, known, order = random.Random(seed), {"%x", "%y"}, []
    waiting = statements[:-1]
    while waiting:
        order.append(rng.choice([s for s in waiting if known.issuperset(s.operands)]))
        waiting.remove(order[-1])
        known.add(order[-1].result)
    return [*order, statements[-1]]


def names(entries):
    """What the file called each op's result; the op's name if it has none."""
    return [entry.op.source.name or entry.op.name for entry in entries]
