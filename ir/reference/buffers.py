"""Memrefs: strided views of flat storage that knows which of its elements were written."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ir.errors import Fault
from ir.reference.limits import check_shape
from ir.reference.unset import Partial, Tracked, data_of, marked
from ir.types import Array, Type

_LAYOUT = re.compile(r"strided<\[([^\]]*)\](?:, offset: (\d+))?")


@dataclass(eq=False)
class Storage:
    data: Array
    unset: Array
    is_freed: bool = False
    is_constant: bool = False


class MemRef:
    """The offset and the strides count elements."""

    def __init__(
        self, storage: Storage, offset: int, shape: Sequence[int], strides: Sequence[int]
    ) -> None:
        self.storage, self.offset = storage, offset
        self.shape, self.strides = tuple(shape), tuple(strides)
        check_shape(shape, storage.data.dtype)
        low, high = reach(offset, shape, strides)
        if 0 not in self.shape and (low < 0 or high >= storage.data.size):
            raise Fault(
                f"the view reaches elements {low} to {high}, out of bounds for a buffer of "
                f"{storage.data.size}"
            )
        self._data, self._unset = self._view(storage.data), self._view(storage.unset)

    def _view(self, flat: Array) -> Array:
        strides = [stride * flat.itemsize for stride in self.strides]
        return strided(flat[self.offset :], self.shape, strides)

    def arrays(self, writing: bool = False) -> Partial:
        """Writeable views of the contents and of their mask."""
        self._check(writing)
        return Partial(self._data, self._unset)

    def _check(self, writing: bool) -> None:
        if self.storage.is_freed:
            raise Fault("the buffer is used after it was freed")
        if writing and self.storage.is_constant:
            raise Fault("the buffer is a constant, and is written to")

    def load(self, indices: Any) -> Tracked:
        """One element, or one for each lane."""
        self._check(writing=False)
        data, unset = self._data[indices], self._unset[indices]
        return data if unset is np.False_ else marked(data, unset)

    def read(self, key: Any = ...) -> Tracked:
        """A copy of the contents, or of a part."""
        whole = self.arrays()
        return marked(whole.data[key].copy(), whole.unset[key].copy())

    def write(self, value: Tracked, key: Any = ...) -> None:
        self._check(writing=True)
        self._data[key] = data_of(value)
        self._unset[key] = value.unset if isinstance(value, Partial) else False

    def peek(self) -> Array:
        """The contents as they are, even once freed, for those who only watch."""
        return self._data


def allocate(shape: Sequence[int], dtype: np.dtype[Any], type: Type | None = None) -> MemRef:
    """Unset memory, in the layout that `type` fixes, if it does."""
    check_shape(shape, dtype)
    offset, strides = layout_of(shape, type.text if type else "")
    size = 0 if 0 in shape else reach(offset, shape, strides)[1] + 1
    check_shape([size], dtype)
    return MemRef(Storage(np.zeros(size, dtype), np.ones(size, bool)), offset, shape, strides)


def buffer_of(value: Tracked, dtype: np.dtype[Any], type: Type | None = None) -> MemRef:
    buffer = allocate(value.shape, dtype, type)
    buffer.write(value)
    return buffer


def row_major(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def reach(offset: int, shape: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """The least and the greatest position that a strided walk comes to."""
    spans = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return offset + sum(min(0, span) for span in spans), offset + sum(max(0, s) for s in spans)


def strided(array: Array, shape: Sequence[int], byte_strides: Sequence[int]) -> Array:
    """NumPy's `as_strided`, which on its own loses the dtypes that NumPy does not define."""
    if array.dtype.isbuiltin == 1:
        return as_strided(array, shape, byte_strides)
    return as_strided(array.view(f"u{array.itemsize}"), shape, byte_strides).view(array.dtype)


def layout_of(shape: Sequence[int], type_text: str) -> tuple[int, list[int]]:
    if not (layout := _LAYOUT.search(type_text)):
        return 0, row_major(shape)
    texts = re.findall(r"-?\d+|\?", layout[1])
    strides = [None if text == "?" else int(text) for text in texts]
    # An open stride steps over everything that the other strides reach.
    for axis in reversed(range(len(shape))):
        if strides[axis] is None:
            strides[axis] = max(1, reach(1, shape, [stride or 0 for stride in strides])[1])
    return int(layout[2] or 0), [stride or 0 for stride in strides]
