"""StableHLO ops that take a region: reductions, sorting and control flow.

A region is written for single elements, but is run on whole arrays of them at once.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ir.reference.frontends.arrays import last_axes, pad, windows
from ir.reference.frontends.dialect import Call, stablehlo
from ir.reference.frontends.stablehlo_elementwise import ELEMENTWISE
from ir.reference.frontends.stablehlo_products import edge_padding
from ir.reference.frontends.stablehlo_shapes import others
from ir.reference.limits import open_ended
from ir.types import Array


def apply_region(call: Call, arguments: Sequence[Array], index: int = 0) -> list[Array]:
    region = call.op.regions[index]
    for op in region[0].ops:
        elementwise = op.name in ELEMENTWISE and not any(r.type.rank for r in op.results)
        call.require(elementwise, f"{op.name} in its body")
    shape = np.broadcast_shapes(*(x.shape for x in arguments))
    results = call.run.region(region, call.held(arguments, region[0].arguments))
    return [np.broadcast_to(result, shape) for result in results]


def _fold(call: Call, inputs: Sequence[Array], inits: Sequence[Array], count: int) -> list[Array]:
    """Reduce the last `count` dimensions as a tree of neighbours, which keeps their order."""
    kept = inputs[0].shape[: inputs[0].ndim - count]
    rows = [x.reshape(*kept, math.prod(x.shape[len(kept) :])) for x in inputs]
    if not rows[0].shape[-1]:
        return [np.broadcast_to(init, kept) for init in inits]
    while (length := rows[0].shape[-1]) > 1:
        left, right = [x[..., : length - 1 : 2] for x in rows], [x[..., 1::2] for x in rows]
        pairs = apply_region(call, left + right)
        if length % 2:
            odd = call.held([x[..., -1:] for x in rows], call.op.results)
            pairs = [np.concatenate(parts, -1) for parts in zip(pairs, odd, strict=True)]
        rows = pairs
    return apply_region(call, [*inits, *(x[..., 0] for x in rows)])


@stablehlo.op("reduce")
def _reduce(call: Call, *operands: Array) -> list[Array]:
    count, axes = len(operands) // 2, sorted(call["dimensions"])
    inputs = [x.transpose(others(x.ndim, axes) + axes) for x in operands[:count]]
    return _fold(call, inputs, operands[count:], len(axes))


def _windows(call: Call, x: Array, fill: Any) -> Array:
    names = ("window_dimensions", "window_strides", "window_dilations", "base_dilations")
    window, stride, dilation, spread = (call.get(name) or [1] * x.ndim for name in names)
    low, high = edge_padding(call, x.ndim)
    return windows(pad(x, fill, low, high, [step - 1 for step in spread]), window, stride, dilation)


@stablehlo.op("reduce_window")
def _reduce_window(call: Call, *operands: Array) -> list[Array]:
    inits = operands[len(operands) // 2 :]
    inputs = [_windows(call, x, init) for x, init in zip(operands, inits, strict=False)]
    return _fold(call, inputs, inits, operands[0].ndim)


def combine_at(
    call: Call, targets: Sequence[Array], places: Array, updates: Sequence[Array], index: int = 0
) -> list[Array]:
    """Fold each update into its flat place. Updates of one place take turns, in their order."""
    results = [x.copy() for x in call.held(targets, call.op.results)]
    order = np.argsort(places, stable=True)
    turns = np.arange(len(order)) - np.searchsorted(places[order], places[order])
    by_turn = order[np.argsort(turns, stable=True)]
    for chosen in np.split(by_turn, np.cumsum(np.bincount(turns))[:-1]):
        old = [result.flat[places[chosen]] for result in results]
        new = apply_region(call, [*old, *(update[chosen] for update in updates)], index)
        for result, values in zip(results, new, strict=True):
            result.flat[places[chosen]] = values
    return results


@stablehlo.op("select_and_scatter")
def _select_and_scatter(call: Call, x: Array, source: Array, init: Array) -> list[Array]:
    candidates = _windows(call, np.arange(x.size).reshape(x.shape), -1)
    best = np.full(source.shape, -1)
    for offset in np.ndindex(*(candidates.shape[axis] for axis in last_axes(x.ndim))):
        next = candidates[(..., *offset)]
        (stays,) = apply_region(call, [x.flat[best], x.flat[next]])
        best = np.where((next < 0) | (stays & (best >= 0)), best, next)
    start = np.broadcast_to(init, x.shape)
    return combine_at(call, [start], best[best >= 0], [source[best >= 0]], index=1)


def _sorting_network(size: int) -> Iterator[tuple[Array, Array]]:
    """The rounds of a bitonic sort. Each compares the positions `low` with `high`."""
    positions = np.arange(size)
    for level in range(1, max(size - 1, 0).bit_length() + 1):
        for mask in (2**level - 1, *(2**bit for bit in reversed(range(level - 1)))):
            partners = positions ^ mask
            low = positions[(positions < partners) & (partners < size)]
            yield low, low ^ mask


@stablehlo.op("sort")
def _sort(call: Call, *operands: Array) -> list[Array]:
    axis = call.get("dimension", -1)
    rows = [np.moveaxis(x, axis, -1) for x in operands]
    order = np.broadcast_to(np.arange(rows[0].shape[-1]), rows[0].shape).copy()

    def precedes(a: Array, b: Array) -> Array:
        pairs = [np.take_along_axis(x, side, -1) for x in rows for side in (a, b)]
        return apply_region(call, pairs)[0]

    for low, high in _sorting_network(order.shape[-1]):
        a, b = order[..., low], order[..., high]
        forward, backward = precedes(a, b), precedes(b, a)
        swap = np.where(forward == backward, b < a, backward)  # Ties keep their order.
        order[..., low], order[..., high] = np.where(swap, b, a), np.where(swap, a, b)
    return [np.moveaxis(np.take_along_axis(x, order, -1), -1, axis) for x in rows]


@stablehlo.op("while")
def while_loop(call: Call, *operands: Any) -> list[Any]:
    condition, body = call.op.regions
    values = call.held(operands, call.op.results)
    for _ in open_ended():
        if not call.run.region(condition, values)[0]:
            break
        values = call.run.region(body, values)
    return values


@stablehlo.op("if")
def _if(call: Call, condition: Array) -> list[Any]:
    return call.run.region(call.op.regions[0 if condition else 1], [])


@stablehlo.op("case")
def _case(call: Call, index: Array) -> list[Any]:
    branches = call.op.regions
    return call.run.region(branches[int(index) if 0 <= index < len(branches) else -1], [])


stablehlo.op("map")(lambda call, *operands: apply_region(call, operands))
