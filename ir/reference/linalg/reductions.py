"""Combine a chunk of terms into the accumulator, along the reduced loops.

A short sum is added term by term, as its loops say. A long one in f32 or f64 is blocked, as any
backend's is. A narrower accumulator is always rounded term by term, so that it loses what it
really would.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ir.reference.lanes import Box
from ir.reference.linalg.analysis import Output
from ir.reference.unset import Partial, Tracked, as_dtype, data_of, marked
from ir.scalar import convert, held_dtype
from ir.types import Array

_ROUNDING: dict[str, np.ufunc] = {"arith.addf": np.add, "arith.mulf": np.multiply}
_SHORT_SUM = 1024
_ROWS_WORTH_A_CALL = 256
_TINY_PRODUCT = 2**12
_NARROW_PRODUCT = 2**24
"""Up to so many points, a float matmul is summed like any other reduction."""


def uses_blas(output: Output, sizes: Sequence[int], wide: bool) -> bool:
    if output.combiner is None or output.combiner.name != "arith.addf" or wide:
        return True
    is_narrow = held_dtype(output.combiner.results[0]).itemsize < 4
    return math.prod(sizes) > (_NARROW_PRODUCT if is_narrow else _TINY_PRODUCT)


def accumulate(
    output: Output,
    accumulator: Tracked,
    terms: Sequence[Tracked],
    box: Box,
    sizes: Sequence[int],
    wide: bool,
) -> Tracked:
    """All values have one axis per loop, or none. The result has size 1 along the reduced."""
    assert output.combiner is not None
    name, element, axes = output.combiner.name, output.combiner.results[0], output.reduced
    dtype, extents = held_dtype(element, wide), [len(span) for span in box]
    is_short = not wide and math.prod(sizes[axis] for axis in axes) <= _SHORT_SUM
    arrays = [_along(as_dtype(data_of(term), dtype), axes, extents) for term in terms]
    combine, start = output.combiner.numpy(wide), data_of(accumulator)
    if len(arrays) == 2 and not uses_blas(output, sizes, wide):
        arrays = [arrays[0] * arrays[1]]
    if len(arrays) == 2:
        (total,) = combine(start, convert(_contract(arrays[0], arrays[1], axes), element, wide))
    elif name in _ROUNDING and (is_short or dtype.itemsize < 4):
        total = _in_order(_ROUNDING[name], start, arrays[0], axes)
    elif name == "arith.addf":
        (total,) = combine(start, np.add.reduce(arrays[0], axes, keepdims=True, initial=-0.0))
    else:
        (total,) = combine(start, _by_halves(combine, arrays[0], axes))
    unset: Any = None
    for value in (accumulator, *terms):
        if isinstance(value, Partial):
            mask = value.unset.any(axes, keepdims=True) if value.unset.ndim else value.unset
            unset = mask if unset is None else unset | mask
    return marked(total, unset)


def _along(array: Array, axes: Sequence[int], extents: Sequence[int]) -> Array:
    """A term that does not change along a reduced loop still counts once for each turn."""
    sizes = array.shape or (1,) * len(extents)
    shape = tuple(extents[axis] if axis in axes else size for axis, size in enumerate(sizes))
    return array if shape == array.shape else np.broadcast_to(array, shape)


def _by_halves(combine: Callable[..., list[Array]], terms: Array, axes: Sequence[int]) -> Array:
    for axis in sorted(axes, key=lambda axis: -abs(terms.strides[axis])):
        terms = terms.swapaxes(0, axis)
        while len(terms) > 1:
            half = len(terms) // 2
            (folded,) = combine(terms[:half], terms[half : 2 * half])
            if len(terms) % 2:
                folded[:1] = combine(folded[:1], terms[-1:])[0]
            terms = folded
        terms = terms.swapaxes(0, axis)
    return terms


def _in_order(ufunc: np.ufunc, start: Array, terms: Array, axes: Sequence[int]) -> Array:
    terms = np.broadcast_to(terms, np.broadcast_shapes(terms.shape, start.shape))
    shape = [1 if axis in axes else size for axis, size in enumerate(terms.shape)]
    rows = np.moveaxis(terms, axes, range(len(axes))).reshape(-1, *shape)
    if math.prod(shape) < _ROWS_WORTH_A_CALL:
        rows = np.concatenate([np.broadcast_to(start, (1, *shape)), rows])
        last: Array = ufunc.accumulate(rows, axis=0)[-1]
        return last
    for row in rows:
        start = ufunc(start, row)
    return start


def _contract(left: Array, right: Array, axes: Sequence[int]) -> Array:
    """Sum products as one batched matmul. For a convolution, the reshape is the im2col copy."""
    kept = [axis for axis in range(left.ndim) if axis not in axes]
    batch = [axis for axis in kept if left.shape[axis] > 1 and right.shape[axis] > 1]
    rows = [axis for axis in kept if left.shape[axis] > 1 and axis not in batch]
    columns = [axis for axis in kept if left.shape[axis] == 1]
    dtype = _matmul_dtype(left, right, math.prod(left.shape[axis] for axis in axes))

    def matrices(
        factor: Array, first: Sequence[int], second: Sequence[int], unit: list[int]
    ) -> Array:
        shape = [
            math.prod(factor.shape[axis] for axis in group) for group in (batch, first, second)
        ]
        return (
            factor.transpose(*batch, *first, *second, *unit)
            .astype(dtype, copy=False)
            .reshape(shape)
        )

    product = matrices(left, rows, axes, columns) @ matrices(right, axes, columns, rows)
    if left.dtype.kind in "iu":
        product = product.astype(np.int64)
    order = [*batch, *rows, *columns, *axes]
    shape = [1 if axis in axes else max(left.shape[axis], right.shape[axis]) for axis in order]
    result: Array = product.reshape(shape).transpose(np.argsort(order))
    return result


def _matmul_dtype(left: Array, right: Array, length: int) -> Any:
    """BLAS has no integers, but an f64 is exact for sums that stay below 2**53."""
    if left.dtype.kind not in "iu":
        return left.dtype if left.dtype.itemsize >= 4 else np.float32
    bounds = (max(-int(factor.min()), int(factor.max())) for factor in (left, right))
    return np.float64 if math.prod(bounds) * length < 2**53 else np.int64
