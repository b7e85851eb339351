"""Merge two nested loops that only walk through memory in a row, so that SIMD sees one long one.

for i < 16: for j < 3: y[3*i + j] = …        for i < 48: y[i] = …
"""

from collections.abc import Sequence

from gpu.codegen.dependence import names_used
from gpu.codegen.index import Index, Variable, constant_of, linear, terms_of, variables
from gpu.codegen.statements import Load, Loop, Statement, Store, children, has_loops, walk


def coalesce(statements: Sequence[Statement]) -> None:
    for statement in statements:
        coalesce(children(statement))
        match statement:
            case Loop(body=[Loop() as inner]) if _can_merge(statement, inner):
                _merge(statement, inner)


def _can_merge(outer: Loop, inner: Loop) -> bool:
    if not isinstance(inner.limit, int) or has_loops(inner.body):
        return False
    counters = {outer.counter, inner.counter}
    for statement in walk(inner.body):
        if {counter.name for counter in counters} & names_used(statement, in_addresses=False):
            return False
        if isinstance(statement, Load | Store):
            terms = terms_of(statement.index)
            if terms.pop(outer.counter, 0) != terms.pop(inner.counter, 0) * inner.limit:
                return False
            if counters & set(variables(linear(terms))):
                return False
    return True


def _merge(outer: Loop, inner: Loop) -> None:
    merged = Variable(outer.counter.name, outer.limit * inner.limit, outer.counter.serial)

    def rewritten(index: Index) -> Index:
        terms = terms_of(index)
        terms.pop(outer.counter, None)
        terms[merged] = terms.pop(inner.counter, 0)
        return linear(terms, constant_of(index))

    for statement in walk(inner.body):
        if isinstance(statement, Load | Store):
            statement.index = rewritten(statement.index)
    outer.counter, outer.body = merged, inner.body
