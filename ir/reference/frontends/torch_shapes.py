"""Torch ops that make tensors, or rearrange them without computing."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ir.errors import Fault
from ir.reference.frontends.arrays import Sizes, along, converted, pad_last
from ir.reference.frontends.dialect import Call, aten
from ir.types import Array

_NUMPY_MODES: dict[str, Any] = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def axis_of(x: Array, dim: int) -> int:
    """Count from the end if negative. A tensor of rank 0 takes dimension 0 or -1."""
    return range(max(x.ndim, 1))[dim]


@aten.pure("slice.Tensor")
def _slice(x: Array, dim: int, start: int | None, end: int | None, step: int) -> Any:
    if step <= 0:
        raise Fault(f"the step of a slice must be positive, not {step}")
    return x[along(axis_of(x, dim), slice(start, end, step))]


@aten.pure("narrow")
def _narrow(x: Array, dim: int, start: int, length: int) -> Any:
    size = x.shape[dim]
    start += size if start < 0 else 0
    if not 0 <= start <= start + length <= size:
        raise Fault(f"{length} elements from {start} on do not fit in a dimension of size {size}")
    return _slice(x, dim, start, start + length, 1)


@aten.pure("slice_scatter")
def _slice_scatter(x: Array, source: Array, *where: Any) -> Array:
    result = x.copy()
    _slice(result, *where)[...] = source
    return result


@aten.pure("select_scatter")
def _select_scatter(x: Array, source: Array, dim: int, index: int) -> Array:
    result = x.copy()
    result[along(axis_of(x, dim), index)] = source
    return result


@aten.pure("flatten.using_ints")
def _flatten(x: Array, first: int, last: int) -> Array:
    start, end = axis_of(x, first), axis_of(x, last) + 1
    return x.reshape(*x.shape[:start], math.prod(x.shape[start:end]), *x.shape[end:])


@aten.pure("unflatten.int")
def _unflatten(x: Array, dim: int, sizes: Sizes) -> Array:
    axis = axis_of(x, dim)
    return x.reshape(*x.shape[:axis], *sizes, *x.shape[axis + 1 :])


@aten.pure("squeeze.dim squeeze.dims")
def _squeeze(x: Array, dims: int | Sizes) -> Array:
    axes = [dims] if isinstance(dims, int) else dims
    return x.squeeze(tuple(axis for axis in axes if x.ndim and x.shape[axis] == 1))


@aten.pure("expand broadcast_to")
def _expand(x: Array, sizes: Sizes, implicit: bool = False) -> Array:
    shape = [x.shape[axis] if n == -1 else n for axis, n in enumerate(sizes, -len(sizes))]
    return np.broadcast_to(x, shape)


@aten.op("cat")
def _cat(call: Call, tensors: Sequence[Array], dim: int) -> Array:
    parts = [call.cast(part) for part in tensors]
    # An empty vector joins a tensor of any rank, and adds nothing.
    return np.concatenate([part for part in parts if part.shape != (0,)] or parts, dim)


@aten.op("stack")
def _stack(call: Call, tensors: Sequence[Array], dim: int) -> Array:
    return np.stack([call.cast(part) for part in tensors], dim)


@aten.op("split.Tensor split.sizes split_with_sizes")
def _split(call: Call, x: Array, sizes: int | Sizes, dim: int) -> tuple[Array, ...]:
    total = x.shape[dim]
    if isinstance(sizes, int):
        cuts = [*range(0, max(total, 1), sizes), total]
    else:
        cuts = [0, *np.cumsum(sizes)]
    if cuts[-1] != total:
        raise Fault(f"the parts add up to {cuts[-1]}, but the dimension has size {total}")
    return tuple(_slice(x, dim, start, end, 1) for start, end in pairwise(cuts))


@aten.op("chunk")
def _chunk(call: Call, x: Array, chunks: int, dim: int) -> tuple[Array, ...]:
    return _split(call, x, math.ceil(x.shape[dim] / chunks), dim)


@aten.op("constant_pad_nd")
def _constant_pad(call: Call, x: Array, widths: Sizes, value: float) -> Array:
    """The widths come in pairs, the last dimension's first. A negative one crops."""
    low, high = widths[0::2][::-1], widths[1::2][::-1]
    for axis, (before, after) in enumerate(zip(low, high, strict=True), -len(low)):
        cropped = max(-before, 0) + max(-after, 0)
        if cropped > x.shape[axis]:
            raise Fault(f"cannot crop {cropped} elements from a dimension of size {x.shape[axis]}")
    return pad_last(x, call.cast(converted(np.asarray(value), call.type)), low, high)


@aten.op("pad")
def _pad(call: Call, x: Array, widths: Sizes, mode: str, value: float | None = None) -> Array:
    if mode == "constant":
        return _constant_pad(call, x, widths, value or 0)
    call.require(mode in _NUMPY_MODES and min(widths) >= 0, f"mode {mode!r} and widths {widths}")
    pairs = list(zip(widths[0::2], widths[1::2], strict=True))
    for size, pair in zip(x.shape[::-1], pairs, strict=False):
        if mode != "replicate" and max(pair) > size - (mode == "reflect"):
            raise Fault(f"{mode} padding of {max(pair)} is too wide for a size of {size}")
    padded: Array = np.pad(x, [(0, 0)] * (x.ndim - len(pairs)) + pairs[::-1], _NUMPY_MODES[mode])
    return padded


@aten.op("reflection_pad1d reflection_pad2d reflection_pad3d")
def _reflection_pad(call: Call, x: Array, widths: Sizes) -> Array:
    return _pad(call, x, widths, "reflect")


@aten.op("replication_pad1d replication_pad2d replication_pad3d")
def _replication_pad(call: Call, x: Array, widths: Sizes) -> Array:
    return _pad(call, x, widths, "replicate")


@aten.op("copy")
def _copy(call: Call, x: Array, source: Array, non_blocking: bool) -> Array:
    return np.broadcast_to(converted(source, call.type), x.shape)


aten.table({
    "clone contiguous detach alias lift_fresh_copy": lambda x, *_: x,
    "view reshape _unsafe_view": lambda x, shape: x.reshape(shape),
    "view_as reshape_as": lambda x, other: x.reshape(other.shape),
    "expand_as": lambda x, other: np.broadcast_to(x, other.shape),
    "broadcast_tensors": lambda tensors: tuple(np.broadcast_arrays(*tensors)),
    "squeeze": np.squeeze,
    "unsqueeze": np.expand_dims,
    "permute": np.transpose,
    "t numpy_T": lambda x: x.T,
    "transpose.int": lambda x, a, b: x.swapaxes(a, b) if x.ndim else x,
    "movedim.int": np.moveaxis,
    "select.int": lambda x, dim, index: x[along(axis_of(x, dim), index)],
    "unbind.int": lambda x, dim: tuple(np.moveaxis(x, dim, 0)),
    "repeat tile": np.tile,
    "repeat_interleave.self_int": lambda x, count, dim, size: np.repeat(x, count, dim),
    "flip": np.flip,
    "roll": lambda x, shifts, dims: np.roll(x, shifts, dims or None),
    "tril": np.tril,
    "triu": np.triu,
    "diagonal": np.diagonal,
    # The dtype among the options is the result's, which the caller converts to.
    "zeros": lambda shape, *_: np.zeros(shape, bool),
    "ones": lambda shape, *_: np.ones(shape, bool),
    "full": lambda shape, value, *_: np.full(shape, value),
    "new_zeros": lambda x, shape, *_: np.zeros(shape, bool),
    "new_ones": lambda x, shape, *_: np.ones(shape, bool),
    "new_full": lambda x, shape, value, *_: np.full(shape, value),
    "zeros_like zero": lambda x, *_: np.zeros(x.shape, bool),
    "ones_like": lambda x, *_: np.ones(x.shape, bool),
    "full_like fill.Scalar fill.Tensor": lambda x, value, *_: np.full(x.shape, value),
    "scalar_tensor tensor.int tensor.float tensor.bool": lambda value, *_: value,
    "arange": lambda end, *_: np.arange(end),
    "arange.start": lambda start, end, *_: np.arange(start, end),
    "arange.start_step": lambda start, end, step, *_: np.arange(start, end, step),
    "linspace": lambda start, end, steps, *_: np.linspace(start, end, steps),
    "eye": lambda rows, *_: np.eye(rows, dtype=bool),
    "eye.m": lambda rows, columns, *_: np.eye(rows, columns, dtype=bool),
})  # fmt: skip
