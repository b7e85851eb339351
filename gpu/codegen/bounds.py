"""The range of an index, and the non-linear operations, which use ranges to stay simple.

The range comes from replacing the innermost atom by its own bounds, again and again. That keeps
relations: with `j < min(64, 500 - 64*i)`, the highest `64*i + j` is 499, not 511.
"""

import math
from collections.abc import Mapping
from functools import lru_cache

from gpu.codegen.index import Apply, Atom, Index, Operator, Sum, Variable, index_of, linear

_BRANCHES = 8
"""After this many minima and maxima on one path, the rest are bounded one by one."""


def highest(index: Index) -> float:
    """A number that the index never exceeds; infinite if none is known."""
    return _highest(index, _BRANCHES)


def lowest(index: Index) -> float:
    return -highest(-index)


def at_most(left: Index, right: Index) -> bool:
    """Whether `left <= right` is certain."""
    return highest(left - right) <= 0


def equal(left: Index, right: Index) -> bool:
    return left == right or (at_most(left, right) and at_most(right, left))


@lru_cache(maxsize=1 << 14)
def _highest(index: Index, branches: int) -> float:
    if isinstance(index, int):
        return index
    atom, weight = max(index.terms, key=_urgency)
    rest = index - index_of(atom) * weight
    match atom:
        case Variable(limit=None):
            return math.inf
        case Variable(limit=int() | Sum() as limit):
            return _highest(rest + (limit - 1) * weight if weight > 0 else rest, branches)
        case Apply("index_min" | "index_max" as operator, left, right) if branches:
            pick = min if (operator == "index_min") == (weight > 0) else max
            return pick(_highest(rest + side * weight, branches - 1) for side in (left, right))
        case Apply("floor_div", left, int(divisor)):
            numerator = left if weight > 0 else left - (divisor - 1)
            scaled = _highest(rest * divisor + numerator * weight, branches)
            return scaled if math.isinf(scaled) else scaled // divisor
    assert isinstance(atom, Apply)
    return _highest(rest, branches) + max(end * weight for end in _interval(atom))


def _urgency(term: tuple[Atom, int]) -> tuple[int, bool, int]:
    """Innermost first. Among equals, cases that must all hold come before a choice of cases."""
    atom, weight = term
    needs_all = isinstance(atom, Apply) and atom.operator == ("index_max", "index_min")[weight < 0]
    return atom.serial, needs_all, atom.size


def _interval(atom: Apply) -> tuple[float, float]:
    left, right = [(lowest(side), highest(side)) for side in (atom.left, atom.right)]
    if atom.operator in ("index_min", "index_max"):
        pick = min if atom.operator == "index_min" else max
        return pick(left[0], right[0]), pick(left[1], right[1])
    if atom.operator == "floor_mod":
        return 0, max(0, right[1] - 1)
    if atom.operator == "*" and not any(map(math.isinf, left + right)):
        corners = [a * b for a in left for b in right]
        return min(corners), max(corners)
    return -math.inf, math.inf


def minimum(left: Index, right: Index) -> Index:
    if at_most(left, right):
        return left
    return right if at_most(right, left) else index_of(Apply("index_min", left, right))


def maximum(left: Index, right: Index) -> Index:
    if at_most(right, left):
        return left
    return right if at_most(left, right) else index_of(Apply("index_max", left, right))


def floor_div(left: Index, right: Index) -> Index:
    """As in an affine map, the divisor should be positive; any other gives 0."""
    if isinstance(right, Sum):
        return index_of(Apply("floor_div", left, right))
    if right <= 0:
        return 0
    whole, rest = _divide(left, right)
    return (
        whole if _is_remainder(rest, right) else whole + index_of(Apply("floor_div", rest, right))
    )


def floor_mod(left: Index, right: Index) -> Index:
    if isinstance(right, Sum):
        return index_of(Apply("floor_mod", left, right))
    if right <= 0:
        return 0
    _, rest = _divide(left, right)
    return rest if _is_remainder(rest, right) else index_of(Apply("floor_mod", rest, right))


def ceil_div(left: Index, right: Index) -> Index:
    return floor_div(left + right - 1, right)


def _divide(index: Index, divisor: int) -> tuple[Index, Index]:
    """The part that divides evenly, divided, and the rest."""
    if isinstance(index, int):
        return divmod(index, divisor)
    even: dict[Atom, int] = {a: w // divisor for a, w in index.terms if w % divisor == 0}
    whole = linear(even, index.constant // divisor)
    return whole, index - whole * divisor


def _is_remainder(index: Index, divisor: int) -> bool:
    return at_most(0, index) and at_most(index, divisor - 1)


def substitute(index: Index, values: Mapping[Variable, Index]) -> Index:
    if isinstance(index, int):
        return index
    total: Index = index.constant
    for atom, weight in index.terms:
        if isinstance(atom, Variable):
            total += values.get(atom, index_of(atom)) * weight
        else:
            left, right = substitute(atom.left, values), substitute(atom.right, values)
            total += _apply(atom.operator, left, right) * weight
    return total


def _apply(operator: Operator, left: Index, right: Index) -> Index:
    if operator == "*":
        return left * right
    functions = {
        "index_min": minimum,
        "index_max": maximum,
        "floor_div": floor_div,
        "floor_mod": floor_mod,
    }
    return functions[operator](left, right)
