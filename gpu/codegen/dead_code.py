"""Drop from a kernel what reaches no buffer, such as the argmax beside a maximum that is used."""

from collections import defaultdict

from gpu.codegen.dependence import names_used
from gpu.codegen.statements import (
    Declare,
    If,
    Let,
    Load,
    Loop,
    Memory,
    Statement,
    Store,
    blocks,
    children,
    declared,
    walk,
)


def drop_dead_code(statements: list[Statement]) -> None:
    tiles = set(declared(statements))
    makers: dict[str | Memory, list[Statement]] = defaultdict(list)
    pending: list[Statement] = []
    for statement in walk(statements):
        if isinstance(statement, Let | Load):
            makers[statement.name].append(statement)
        elif isinstance(statement, Store | Declare) and statement.memory in tiles:
            makers[statement.memory].append(statement)
        else:
            pending.append(statement)
    needed = set()
    while pending:
        statement = pending.pop()
        needed.add(statement)
        for name in names_used(statement):
            pending += makers.pop(name, [])
        if isinstance(statement, Load):
            pending += makers.pop(statement.memory, [])
    for block in blocks(statements):
        block[:] = [
            s for s in block if s in needed and (children(s) or not isinstance(s, Loop | If))
        ]
