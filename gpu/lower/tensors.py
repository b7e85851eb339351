"""A tensor is a strided view of some memory, so slicing and most reshaping move no data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gpu.codegen.bounds import at_most, equal, maximum, minimum
from gpu.codegen.index import Index, dot, product
from gpu.codegen.statements import Memory


@dataclass(frozen=True)
class Tensor:
    """On the host its numbers are ints; inside a kernel they may depend on loop counters."""

    memory: Memory
    shape: tuple[Index, ...]
    strides: tuple[Index, ...]
    offset: Index = 0
    writable: bool = False
    """Whether it may be overwritten once nothing else in its block needs it."""
    is_unset: bool = False
    """It comes from `tensor.empty`, so its contents need never be copied."""
    whole: Tensor | None = field(default=None, compare=False, repr=False)
    """The tensor of which it is a slice or a reshaping."""

    @property
    def element(self) -> str:
        return self.memory.element

    @property
    def size(self) -> Index:
        return product(self.shape)

    def address(self, indices: Sequence[Index]) -> Index:
        return self.offset + dot(indices, self.strides)

    def read_only(self) -> Tensor:
        return replace(self, writable=False) if self.writable else self

    def view(self, shape: Sequence[Index], strides: Sequence[Index], offset: Index) -> Tensor:
        return replace(self, shape=tuple(shape), strides=tuple(strides), offset=offset, whole=self)

    def slice(
        self, offsets: Sequence[Index], sizes: Sequence[Index], steps: Sequence[Index] = ()
    ) -> Tensor:
        strides = (
            [a * b for a, b in zip(self.strides, steps, strict=True)] if steps else self.strides
        )
        return self.view(sizes, strides, self.address(offsets))

    def axes(self, kept: Sequence[int]) -> Tensor:
        """Permute the axes, and drop those not listed."""
        return self.view(
            [self.shape[a] for a in kept], [self.strides[a] for a in kept], self.offset
        )

    def repeated(self, shape: Sequence[Index]) -> Tensor:
        """Its first element, seen in every place of a shape."""
        return self.view(shape, [0] * len(shape), self.offset).read_only()

    def collapse(self, groups: Sequence[Sequence[int]]) -> Tensor | None:
        """Merge each group of axes; None if the elements of one are not evenly spaced."""
        shape, strides = [], []
        for group in groups:
            size: Index = 1
            stride: Index = 1
            for axis in reversed([axis for axis in group if self.shape[axis] != 1]):
                if size == 1:
                    stride = self.strides[axis]
                elif self.size != 0 and self.strides[axis] != stride * size:
                    return None
                size = size * self.shape[axis]
            shape.append(size)
            strides.append(stride)
        return self.view(shape, strides, self.offset)

    def expand(self, groups: Sequence[Sequence[int]], shape: Sequence[Index]) -> Tensor:
        """Split each axis into a group of the axes of `shape`."""
        strides: list[Index] = [] if groups else [0] * len(shape)
        for stride, group in zip(self.strides, groups, strict=True):
            strides += [stride * inner for inner in dense_strides([shape[axis] for axis in group])]
        return self.view(shape, strides, self.offset)

    def reshape(self, shape: Sequence[Index]) -> Tensor | None:
        flat = self.collapse([range(len(self.shape))])
        return flat and flat.expand([range(len(shape))], shape)

    def is_same(self, other: Tensor) -> bool:
        """Whether the two are certainly the same elements in the same order."""
        if self.memory is not other.memory or self.offset != other.offset:
            return False
        ours, theirs = self._long_axes(), other._long_axes()
        return len(ours) == len(theirs) and all(
            equal(a[0], b[0]) and a[1] == b[1] for a, b in zip(ours, theirs, strict=True)
        )

    def lies_within(self, other: Tensor) -> bool:
        ancestor: Tensor | None = self
        while ancestor and not ancestor.is_same(other):
            ancestor = ancestor.whole
        return ancestor is not None

    def may_overlap(self, other: Tensor) -> bool:
        if self.memory is not other.memory:
            return False
        (low, high), (other_low, other_high) = self.span(), other.span()
        return not (at_most(high + 1, other_low) or at_most(other_high + 1, low))

    def _long_axes(self) -> list[tuple[Index, Index]]:
        return [axis for axis in zip(self.shape, self.strides, strict=True) if axis[0] != 1]

    def span(self) -> tuple[Index, Index]:
        low = high = self.offset
        for size, stride in self._long_axes():
            low += minimum(0, (size - 1) * stride)
            high += maximum(0, (size - 1) * stride)
        return low, high


def dense_strides(shape: Sequence[Index]) -> tuple[Index, ...]:
    return tuple(product(shape[axis + 1 :]) for axis in range(len(shape)))


def same_shape(left: Sequence[Index], right: Sequence[Index]) -> bool:
    return len(left) == len(right) and all(map(equal, left, right))


def shape_text(shape: Sequence[Index]) -> str:
    return "x".join(str(size) if isinstance(size, int) else "?" for size in shape) or "a scalar"
