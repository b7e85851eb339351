"""Find sums of squared distances from a mean, and prove that it is the mean of the same data."""

import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from fractions import Fraction

from ir.model import Op, Value
from passes.compute_at.flow import ATTRIBUTE as COMPUTE_AT
from passes.var_mean.dataflow import Element, Extent, Product, Tracer
from passes.var_mean.sums import Data, Sum, sums_of

_WIDEST_FLOAT = 64


class Declined(Exception):
    """Why something that looks like a variance is left alone."""


@dataclass
class Group:
    """Sums over the same data and axes, in program order: of the data, or of its deviations."""

    members: list[Data] = field(default_factory=list)
    variances: set[Value] = field(default_factory=set)


def find(root: Op) -> tuple[list[Group], list[tuple[Op, str]]]:
    """The groups to fuse, and each near miss with its reason."""
    sums = {found.result.value: found for op in root.walk() for found in sums_of(op)}
    groups: dict[Hashable, Group] = defaultdict(Group)
    near_misses = []
    for value, found in sums.items():
        try:
            variance = _variance(found, sums)
        except Declined as reason:
            if not _is_single_pass(found, sums):
                near_misses.append((found.op, str(reason)))
            continue
        data = variance or _plain(found)
        if data and not _obstacle(data):
            group = groups[found.op.block, data.key]
            group.members.append(data)
            group.variances |= {value} if variance else set()
    return [group for group in groups.values() if group.variances], near_misses


def _is_single_pass(found: Sum, sums: dict[Value, Sum]) -> bool:
    """Whether the op also sums what it squares, as this pass's own result does."""
    siblings = (sums[result].term for result in found.op.results if result in sums)
    return tuple(_factors(found)[:1]) in siblings


def _plain(found: Sum) -> Data | None:
    return found.data(found.term[0]) if len(found.term) == 1 else None


def _variance(found: Sum, sums: dict[Value, Sum]) -> Data | None:
    """The data whose variance this is; None if it does not even square a difference."""
    tracer = found.tracer
    differences = [_difference(tracer, factor) for factor in _factors(found)]
    if not differences or not all(differences):
        parts = tracer.product(*found.term).unknowns.items()
        if any(
            n == 2 and isinstance(part, Element) and _difference(tracer, part) for part, n in parts
        ):
            raise Declined("each square is scaled or weighted before it is added")
        return None
    first, second = ([tracer.origin(side) for side in sides] for sides in differences)
    if first != second:
        raise Declined("it multiplies two different differences, so it is not a variance")

    def spread(side: Element) -> tuple[int, int]:
        parts = [part for part in tracer.product(side).unknowns if isinstance(part, Element)]
        loops = {loop for part in parts for loop in part.loops}
        return len(loops), -sum(part.value in sums for part in parts)

    # Either way round, the centre is the side that fewer loops run over, or else the sum.
    subject, centre = sorted(differences[0], key=spread, reverse=True)
    data = found.data(subject)
    if data is None:
        raise Declined("what it centres is not a tensor whose elements are each read once")
    if obstacle := _obstacle(data):
        raise Declined(obstacle)
    _check_centre(data, tracer.product(centre), sums)
    return data


def _difference(tracer: Tracer, element: Element) -> list[Element]:
    """The two sides of `a - b` or of `a + (-b)`; otherwise none."""
    element = tracer.origin(element, rounding=True)
    addends = element.operands_of("arith.addf")
    for kept, other in zip(addends, reversed(addends), strict=True):
        if negated := tracer.origin(other).operands_of("arith.negf"):
            return [kept, *negated]
    return element.operands_of("arith.subf")


def _factors(found: Sum) -> list[Element]:
    """The two factors of the term, if it is a product or a square. A square ignores signs."""
    factors = [found.tracer.origin(factor, rounding=True) for factor in _written_factors(found)]
    if factors and factors[0] == factors[1]:
        return factors[0].operands_of("math.absf") * 2 or factors
    return factors


def _written_factors(found: Sum) -> list[Element]:
    if len(found.term) == 2:
        return list(found.term)
    term = found.tracer.origin(found.term[0], rounding=True)
    power = term.operands_of("math.powf", "math.fpowi")
    if power and found.tracer.constant(power[1]) == 2:
        return [power[0], power[0]]
    return term.operands_of("arith.mulf")


def _obstacle(data: Data) -> str | None:
    found, source = data.sum, data.readable.value
    if not found.starts_at_zero:
        return f"the initial value of {found.op.label} is not known to be zero"
    if max(found.init.type.bits, source.type.bits) > _WIDEST_FLOAT:
        return f"{found.op.label} works in a type wider than f64, which would be narrowed"
    for op in (found.op, source.producer):
        if op and COMPUTE_AT in op.attributes:
            return f"{op.label} has {COMPUTE_AT}, and its loops would be taken apart"
    return None


def _check_centre(data: Data, centre: Product, sums: dict[Value, Sum]) -> None:
    totals = [part for part in centre.unknowns if isinstance(part, Element) and part.value in sums]
    if len(totals) != 1 or centre.unknowns[totals[0]] != 1:
        raise Declined("the centre is not the mean: it is not a sum divided by a count")
    (total,) = totals
    mean = _plain(sums[total.value])
    label = sums[total.value].op.label
    if mean is None or mean.origin.value is not data.origin.value:
        raise Declined(f"the centre comes from {label}, which sums different data")
    if mean.key != data.key:
        raise Declined(
            f"it reduces axes {data.reduced_axes}, but its centre comes from {label}, "
            f"which groups the data differently, over axes {mean.reduced_axes}"
        )
    if data.place(total) != mean.place(mean.sum.result):
        raise Declined(f"the centre is not the mean: {label} is read at another group's index")
    if obstacle := _obstacle(mean):
        raise Declined(obstacle)
    if mean.sum.op.block is not data.sum.op.block:
        raise Declined(f"its mean, {label}, is computed in another block")
    del centre.unknowns[total]
    counts = [_count(mean), _count(data)]
    if not any(_is_reciprocal(centre, count) for count in counts):
        count = "a run-time number of" if counts[0].unknowns else counts[0].exact
        raise Declined(
            f"the centre is not the mean: {label} adds {count} elements, "
            "and is not known to be divided by that"
        )


def _count(data: Data) -> Product:
    source = data.readable.value
    return data.sum.tracer.product(*(Extent(source, axis) for axis in data.reduced_axes))


def _is_reciprocal(scale: Product, count: Product) -> bool:
    """Whether `scale` is 1 / `count`, but for the rounding of one literal to its type."""
    powers = scale.unknowns.copy()
    powers.update(count.unknowns)
    if count.exact == 0:
        return True  # With no elements, the centre is never read.
    if any(powers.values()) or scale.exact == 0:
        return False
    if not all(number and math.isfinite(number) for number, _, _ in scale.literals):
        return False
    literals = [Fraction(number) ** power for number, _, power in scale.literals]
    one = scale.exact * count.exact * math.prod(literals)
    return one == 1 or any(
        float(type.dtype.type(float(Fraction(number) / one**power))) == number
        for number, type, power in scale.literals
        if Fraction(1, 2) < one < 2
    )
