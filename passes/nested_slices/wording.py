"""How remarks name levels and regions."""

from collections.abc import Iterable

from ir.model import Op, Value
from passes.tiling.index import Atom, Clamped, Index, Minimum, Operation, Size
from passes.tiling.loops import bounds, enclosing_loops, loop_counted_by
from passes.tiling.regions import ONE, Region

_COUNTER_NAMES = "ijklmn"


def level_name(loop: Op) -> str:
    """`level 2 (scf.for, line 11)`; the outermost loop is level 1."""
    line = f", line {loop.source.line}" if loop.source.line else ""
    return f"level {len(enclosing_loops(loop)) + 1} ({loop.name}{line})"


def place_name(op: Op) -> str:
    loops = enclosing_loops(op)
    return f"at {level_name(loops[-1])}" if loops else "outside the nest"


def describe(region: Region) -> str:
    """`offsets [i + j, 0], sizes [16, 512]`. Counters are i, j, k… from the outermost."""
    text = f"offsets [{_list(a.offset for a in region)}], sizes [{_list(a.size for a in region)}]"
    if any(axis.stride != ONE for axis in region):
        text += f", strides [{_list(axis.stride for axis in region)}]"
    return text


def _list(indices: Iterable[Index]) -> str:
    return ", ".join(map(_sum, indices))


def _sum(index: Index) -> str:
    weights = {"1": "", "-1": "-"}
    terms = [weights.get(str(n), f"{n}*") + _atom(atom) for atom, n in index.terms.items()]
    if index.constant or not terms:
        terms.append(str(index.constant))
    terms.sort(key=lambda term: term.startswith("-"))
    return " + ".join(terms).replace("+ -", "- ")


def _atom(atom: Atom) -> str:
    match atom:
        case Size(tensor, axis):
            return f"dim({_value(tensor)}, {axis})"
        case Minimum(options):
            return f"min({_list(options)})"
        case Clamped(index):
            return f"max(0, {_sum(index)})"
        case Operation(operator, left, right):
            return f"({_factor(left)} {operator} {_factor(right)})"
    return _value(atom)


def _factor(index: Index) -> str:
    is_sum = len(index.terms) + bool(index.constant) > 1
    return f"({_sum(index)})" if is_sum else _sum(index)


def _value(value: Value) -> str:
    if loop := loop_counted_by(value):
        number = value.index + sum(len(bounds(outer)) for outer in enclosing_loops(loop))
        return _COUNTER_NAMES[number] if number < len(_COUNTER_NAMES) else f"i{number}"
    if op := value.producer:
        return op.source.name or op.name
    return f"%arg{value.index}"
