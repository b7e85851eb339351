"""Values of which some elements are unset: never written, or left undefined by an op.

A value with no unset element is a bare array, so that tracking costs nothing in the usual case.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from ir.reference.limits import check_shape
from ir.types import Array


@dataclass(frozen=True, slots=True)
class Partial:
    data: Array
    unset: Array
    """Of the same shape as `data`."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape


Tracked = Array | Partial


def blank(shape: Sequence[int], dtype: np.dtype[Any]) -> Partial:
    """A value that is all unset, and takes no memory."""
    check_shape(shape, dtype)
    return Partial(np.broadcast_to(np.zeros((), dtype), shape), np.broadcast_to(True, shape))


def data_of(value: Any) -> Any:
    return value.data if type(value) is Partial else value


def mask_of(value: Tracked) -> Array:
    return value.unset if isinstance(value, Partial) else np.broadcast_to(False, value.shape)


def marked(data: Any, unset: Any) -> Tracked:
    """`data`, unset where `unset` (which may be None, or smaller and broadcast) says."""
    if unset is None or not compact(unset).any():
        return data  # type: ignore[no-any-return]
    return Partial(*np.broadcast_arrays(data, unset))


def settled(value: Any) -> Any:
    """Drop a mask that marks nothing any more."""
    return value.data if type(value) is Partial and not compact(value.unset).any() else value


def any_unset(values: Sequence[Any]) -> Array | None:
    """Element by element, whether one of the values is unset; None if none is."""
    masks = [value.unset for value in values if type(value) is Partial]
    return reduce(np.logical_or, masks) if masks else None


def moved(move: Callable[..., Array], *values: Tracked) -> Tracked:
    """Apply a function that only moves elements about, to the data and to the masks alike."""
    data = move(*map(data_of, values))
    if Partial not in map(type, values):
        return data
    return marked(data, move(*map(mask_of, values)))


def compact(array: Any) -> Any:
    """Undo broadcasting: an axis along which nothing changes gets size 1."""
    if 0 not in getattr(array, "strides", ()):
        return array
    return array[tuple(slice(None if stride else 1) for stride in array.strides)]


def as_dtype(value: Any, dtype: np.dtype[Any]) -> Any:
    """The value in another dtype. What was broadcast stays so."""
    data = data_of(value)
    if data.dtype == dtype:
        return value
    data = np.broadcast_to(compact(data).astype(dtype), data.shape)
    return Partial(data, value.unset) if type(value) is Partial else data


def freeze(value: Any) -> None:
    """Mark an array as shared. One that is still writeable belongs to a single SSA value."""
    data = data_of(value)
    if type(data) is np.ndarray:
        data.setflags(write=False)


def is_exclusive(data: Any) -> bool:
    return type(data) is np.ndarray and data.flags.writeable and data.flags.owndata


def updated(target: Tracked, key: Any, part: Tracked) -> Tracked:
    """`target` with `target[key] = part`: in place if it is not shared, else in a copy."""
    data, new = data_of(target), data_of(part)
    is_own = is_exclusive(data)
    if not is_own or data.itemsize < new.itemsize:
        data = np.array(
            data, max(data.dtype, new.dtype, key=lambda dtype: dtype.itemsize), order="C"
        )
    data[key] = new
    if isinstance(target, Partial) and is_own and target.unset.flags.owndata:
        unset = target.unset
    elif isinstance(target, Partial) or isinstance(part, Partial):
        unset = np.array(mask_of(target), order="C")
    else:
        return data  # type: ignore[no-any-return]
    unset[key] = part.unset if isinstance(part, Partial) else False
    return Partial(data, unset)
