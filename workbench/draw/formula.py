"""A scalar body as a short formula, such as `(a−b)²`."""

import math
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ir.model import Block, Op, Value

_LONGEST = 34
_INFIX = {
    **dict.fromkeys(("add", "addf", "addi"), ("+", 1)),
    **dict.fromkeys(("subtract", "subf", "subi"), ("−", 1)),
    **dict.fromkeys(("multiply", "mulf", "muli"), ("·", 2)),
    **dict.fromkeys(("divide", "divf", "divsi", "divui"), ("/", 2)),
}
_COMPARISONS = {
    "cmpf": ("false", *("=", ">", "≥", "<", "≤", "≠"), "ord", *("=", ">", "≥", "<", "≤", "≠")),
    "cmpi": ("=", "≠", *("<", "≤", ">", "≥") * 2),
}
_CAST = re.compile(r"(ext|trunc)(f|i|si|ui)|[su]itofp|fpto[su]i|index_cast(ui)?|convert")
_TYPED = re.compile(r"(add|sub|mul|div|rem|neg|abs|pow|max|min|and|x?or)(imum|num)?(f|i|si|ui)?")
_ATOM = 9


class Term(NamedTuple):
    """`strength` says how tightly the text binds, and so whether it needs brackets."""

    text: str
    strength: int = _ATOM

    def bracketed(self, needed: int) -> str:
        return self.text if self.strength >= needed else f"({self.text})"


def verb(op: Op) -> str:
    """`add` for `arith.addf`, `exp` for `math.exp`."""
    name = op.name.partition(".")[2]
    typed = _TYPED.fullmatch(name)
    return typed[1] if typed else name


def is_cast(op: Op) -> bool:
    return _CAST.fullmatch(op.name.partition(".")[2]) is not None


def is_constant(op: Op) -> bool:
    return op.name.endswith((".constant", ".const", ".const_shape")) or ".constant." in op.name


def number(value: float) -> str:
    if isinstance(value, int):
        return str(value)
    return f"{value:.7g}" if not math.isinf(value) else "∞" if value > 0 else "-∞"


def terms(
    body: Block, known: Mapping[Value, str], outside: Callable[[Value], str]
) -> dict[Value, Term | None]:
    """A term for each value of the body; None where it would be too long to read."""
    found: dict[Value, Term | None] = {value: Term(name) for value, name in known.items()}
    for op in body.ops[:-1]:
        operands = [found[v] if v in found else Term(outside(v)) for v in op.operands]
        readable = [term for term in operands if term]
        for result in op.results:
            term = Term(outside(result)) if is_constant(op) else None
            if term is None and len(readable) == len(operands) and not op.regions:
                term = _apply(op, readable)
            found[result] = term if term and len(term.text) <= _LONGEST else None
    return found


def _apply(op: Op, operands: list[Term]) -> Term:
    name = op.name.partition(".")[2]
    match operands:
        case [] if op.name == "linalg.index":
            return Term(f"i{op.attributes['dim']}")
        case [only] if is_cast(op):
            return only
        case [only] if verb(op) in ("neg", "negate"):
            return Term(f"−{only.bracketed(_ATOM)}", 1)
        case [left, right] if name in _INFIX:
            symbol, strength = _INFIX[name]
            if symbol == "·" and left == right:
                return Term(f"{left.bracketed(_ATOM)}²", 3)
            return Term(left.bracketed(strength) + symbol + right.bracketed(strength + 1), strength)
        case [left, right] if op.dialect == "arith" and name in _COMPARISONS:
            symbols, predicate = _COMPARISONS[name], op.attributes["predicate"]
            if predicate < len(symbols) and len(symbols[predicate]) == 1:
                return Term(left.bracketed(1) + symbols[predicate] + right.bracketed(1), 0)
        case [condition, yes, no] if name == "select":
            return Term(f"{condition.text} ? {yes.bracketed(1)} : {no.bracketed(1)}", -1)
    return Term(f"{verb(op)}({', '.join(term.text for term in operands)})")
