"""Array operations that all three frontends share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ir.errors import Fault
from ir.scalar.numerics import saturate
from ir.types import Array, Type

Sizes = Sequence[int]


def exact(x: Array) -> Array:
    """Sums are taken in f64, so that the order of their terms hardly matters."""
    return x.astype(np.float64, copy=False) if x.dtype.kind == "f" else x


def lowest(dtype: np.dtype[Any]) -> Any:
    return -np.inf if dtype.kind == "f" else False if dtype.kind == "b" else np.iinfo(dtype).min


def highest(dtype: np.dtype[Any]) -> Any:
    return np.inf if dtype.kind == "f" else True if dtype.kind == "b" else np.iinfo(dtype).max


def sigmoid(x: Array) -> Any:
    return 1 / (1 + np.exp(-x))


def as_unsigned(x: Array) -> Array:
    return x.astype(f"u{x.itemsize}")


def as_signed(x: Array) -> Array:
    return x.astype(f"i{x.itemsize}")


def converted(x: Array, type: Type) -> Any:
    """Prepare a conversion: to bool it tests for zero, and from float to integer it truncates."""
    if type.element == "i1":
        return x != 0
    if x.dtype.kind == "c" and type.dtype.kind != "c":
        x = x.real
    if type.is_integer and x.dtype.kind == "f":
        low = 0 if type.element.startswith("u") else -(2 ** (type.bits - 1))
        return saturate(low, low + 2**type.bits - 1)(x)
    return x


def check_indices(indices: Array, size: int, lowest: int = 0) -> Array:
    outside = (indices < lowest) | (indices >= size)
    if outside.any():
        raise Fault(f"index {indices[outside].flat[0]} is out of bounds for size {size}")
    return indices


def along(axis: int, key: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * axis, key)


def pad(x: Array, value: Any, low: Sizes, high: Sizes, interior: Sizes | None = None) -> Array:
    """Element `i` goes to `low + i * (interior + 1)`, or is dropped if that lies outside."""
    if not any((*low, *high, *(interior or ()))):
        return x
    shape, targets, sources = [], [], []
    for size, before, after, gap in zip(x.shape, low, high, interior or [0] * x.ndim, strict=True):
        extent = before + size + max(size - 1, 0) * gap + after
        places = before + np.arange(size) * (gap + 1)
        first, end = np.searchsorted(places, [0, extent])
        shape.append(extent)
        sources.append(slice(first, end))
        targets.append(
            slice(places[first], places[end - 1] + 1, gap + 1) if end > first else slice(0)
        )
    result = np.full(shape, value, x.dtype)
    result[tuple(targets)] = x[tuple(sources)]
    return result


def pad_last(x: Array, value: Any, low: Sizes, high: Sizes, interior: Sizes = ()) -> Array:
    """Pad only the trailing dimensions."""
    lists = ([*[0] * (x.ndim - len(widths)), *widths] for widths in (low, high, interior))
    return pad(x, value, *lists)


def windows(x: Array, window: Sizes, stride: Sizes, dilation: Sizes) -> Array:
    """A view of shape `(*leading, *positions, *window)`, sliding over the trailing dimensions."""
    leading = x.ndim - len(window)
    spans = [(size - 1) * step + 1 for size, step in zip(window, dilation, strict=True)]
    room = [size - span for size, span in zip(x.shape[leading:], spans, strict=True)]
    if any(slack < 0 for slack in room):
        counts = [max(slack // step + 1, 0) for slack, step in zip(room, stride, strict=True)]
        return np.empty((*x.shape[:leading], *counts, *window), x.dtype)
    view: Array = sliding_window_view(x, spans, tuple(range(leading, x.ndim)))
    steps = (*[1] * leading, *stride, *dilation)
    return view[tuple(slice(None, None, step) for step in steps)]


def last_axes(count: int) -> tuple[int, ...]:
    return tuple(range(-count, 0))


def convolve(x: Array, weight: Array, stride: Sizes, dilation: Sizes, groups: int = 1) -> Array:
    """Correlate a padded `(batch, in, *space)` with `(out, in / groups, *window)`."""
    outputs, inputs, *window = weight.shape
    patches = windows(x, window, stride, dilation)
    batch, _, *space = patches.shape[: x.ndim]
    positions = int(np.prod(space))
    dtype = np.result_type(x, weight)
    total = np.zeros((batch, groups, outputs // groups, positions), dtype)
    for offset in np.ndindex(*window):
        taps = weight[(..., *offset)].reshape(groups, outputs // groups, inputs)
        total += taps @ patches[(..., *offset)].reshape(batch, groups, inputs, positions)
    return total.reshape(batch, outputs, *space)


def sorted_with_order(x: Array, axis: int, descending: bool) -> list[Array]:
    """Equal elements keep their order, and NaN counts as the greatest."""
    if descending:
        order = x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, stable=True), axis)
    else:
        order = np.argsort(x, axis, stable=True)
    return [np.take_along_axis(x, order, axis), order]


def with_channels(vector: Array, rank: int, axis: int = 1) -> Array:
    """Shape a vector to broadcast along one axis of a tensor."""
    return vector.reshape(-1, *[1] * (rank - axis - 1))
