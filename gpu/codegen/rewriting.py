"""Replace names and loop counters in statements."""

import re
from collections.abc import Mapping, Sequence

from gpu.codegen.bounds import substitute
from gpu.codegen.index import Index, Variable, index_of, operand_text
from gpu.codegen.statements import If, Leave, Let, Load, Loop, Require, Statement, Store, children

_NAME = re.compile(r"\b[iv]\d+\b")


def rename(statement: Statement, names: Mapping[str, str]) -> None:
    """In its C text only: not in its address, and not in the statements inside it."""

    def renamed(text: str) -> str:
        return _NAME.sub(lambda name: names.get(name[0], name[0]), text)

    match statement:
        case Let():
            statement.text = renamed(statement.text)
            statement.operands = tuple(map(renamed, statement.operands))
        case Load():
            statement.guard = renamed(statement.guard)
            statement.otherwise = renamed(statement.otherwise)
        case Store():
            statement.value = renamed(statement.value)
        case If() | Leave() | Require():
            statement.condition = renamed(statement.condition)


def replace_counters(statements: Sequence[Statement], values: Mapping[Variable, Index]) -> None:
    names = {counter.name: operand_text(value) for counter, value in values.items()}
    for statement in statements:
        rename(statement, names)
        inside = values
        if isinstance(statement, Load | Store):
            statement.index = substitute(statement.index, values)
        elif isinstance(statement, Loop):
            old = statement.counter
            statement.counter = Variable(old.name, substitute(statement.limit, values), old.serial)
            inside = {**values, old: index_of(statement.counter)}
        replace_counters(children(statement), inside)
