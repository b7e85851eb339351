"""The `affine` dialect."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ir.affine import AffineMap
from ir.errors import Fault, Unsupported
from ir.model import Op
from ir.reference.interpreter import Interpreter, integer
from ir.reference.loops import points, span
from ir.reference.ops import memrefs
from ir.reference.registry import Mode, handles
from ir.reference.shapes import mixed
from ir.reference.unset import Tracked, any_unset, data_of, marked


def _apply(map: AffineMap, operands: Sequence[Any]) -> list[Any]:
    results = [np.int64(r) if type(r) is int else r for r in map(*(data_of(x) for x in operands))]
    unset = any_unset(operands)
    return results if unset is None else [marked(result, unset) for result in results]


@handles("affine.apply", "affine.min", "affine.max", mode=Mode.TRACKS, lanewise=True)
def _evaluate(run: Interpreter, op: Op, *operands: Any) -> Tracked:
    results = op.attributes["map"](*map(data_of, operands))
    value = reduce(np.minimum if op.name == "affine.min" else np.maximum, results)
    return marked(np.int64(value), any_unset(operands))


@handles("affine.load", mode=Mode.TRACKS, lanewise=True)
def _load(run: Interpreter, op: Op, buffer: Any, *operands: Any) -> Tracked:
    return memrefs.load(run, op, buffer, *_apply(op.attributes["map"], operands))


@handles("affine.store", mode=Mode.TRACKS)
def _store(run: Interpreter, op: Op, value: Tracked, buffer: Any, *operands: Any) -> None:
    memrefs.store(run, op, value, buffer, *_apply(op.attributes["map"], operands))


@handles("affine.prefetch", mode=Mode.PEEKS)
def _prefetch(run: Interpreter, op: Op, *operands: Any) -> None:
    """Only a hint."""


@handles("affine.for", mode=Mode.OWNS, lanewise=True)
def _for(run: Interpreter, op: Op, *operands: Any) -> list[Any]:
    lows, highs, carried = run.operand_groups(op)
    low = max(op.attributes["lowerBoundMap"](*map(integer, lows)))
    high = min(op.attributes["upperBoundMap"](*map(integer, highs)))
    for indices in points(run, op, [span(low, high, op.attributes["step"])]):
        carried = run.block(op.body, [*indices, *carried])
    return carried


@handles("affine.if", mode=Mode.OWNS, lanewise=True)
def _if(run: Interpreter, op: Op, *operands: Any) -> list[Any]:
    condition = op.attributes["condition"]
    values = zip(condition.constraints(*map(data_of, operands)), condition.equalities, strict=True)
    tests = [value == 0 if is_equality else value >= 0 for value, is_equality in values]
    holds = marked(np.all(np.broadcast_arrays(True, *tests), axis=0), any_unset(operands))
    region = op.regions[0 if integer(holds) else 1]
    return run.region(region, []) if region else []


@handles("affine.parallel", mode=Mode.TRACKS)
def _parallel(run: Interpreter, op: Op, *operands: Any) -> list[Any]:
    attributes, rest = op.attributes, map(integer, operands)
    lows = map(max, _bounds(attributes["lowerBoundsMap"], attributes["lowerBoundsGroups"], rest))
    highs = map(min, _bounds(attributes["upperBoundsMap"], attributes["upperBoundsGroups"], rest))
    kinds, elements = attributes["reductions"], [value.type.element for value in op.results]
    totals: list[Any] = []
    for indices in points(run, op, list(map(span, lows, highs, attributes["steps"]))):
        terms = run.block(op.body, indices)
        steps = zip(kinds, elements, totals, terms, strict=False)
        totals = [memrefs.combined(run, *step) for step in steps] or terms
    if op.results and not totals:
        raise Unsupported("an affine.parallel that reduces over no iterations cannot be run")
    return totals


def _bounds(map: AffineMap, groups: Sequence[int], operands: Any) -> list[list[int]]:
    values = iter(map(*(next(operands) for _ in range(map.dims + map.symbols))))
    return [[next(values) for _ in range(count)] for count in groups]


def _strides(op: Op, dynamic: Sequence[Any], count: int) -> list[Any]:
    """The weight of each of `count` digits. The outermost digit's bound does not matter."""
    basis = mixed(op.attributes["static_basis"], dynamic)
    basis = basis[len(basis) - count + 1 :]
    if any(np.any(size <= 0) for size in basis):
        raise Fault("the basis must be positive")
    return [math.prod(basis[digit:]) for digit in range(count)]


@handles("affine.linearize_index", lanewise=True)
def _linearize(run: Interpreter, op: Op, *operands: Any) -> Any:
    count = op.attributes["operandSegmentSizes"][0]
    terms = zip(operands, _strides(op, operands[count:], count), strict=False)
    return np.int64(sum(digit * stride for digit, stride in terms))


@handles("affine.delinearize_index", lanewise=True)
def _delinearize(run: Interpreter, op: Op, index: Any, *basis: Any) -> list[Any]:
    digits = []
    for stride in _strides(op, basis, len(op.results)):
        digit, index = divmod(index, stride)
        digits.append(digit)
    return digits
