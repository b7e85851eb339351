"""The part of a tensor that a slice names."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ir.model import Op, Value
from ir.types import Type, tensor_type
from passes.tiling.analysis import index_of, kept_axes, size_of, slice_operands
from passes.tiling.index import Index, Minimum, clamped, minimum

ZERO, ONE = Index(0), Index(1)


@dataclass(frozen=True)
class Span:
    """Elements along one axis. Spans that name the same elements are equal, whatever the type."""

    offset: Index
    size: Index
    stride: Index = ONE
    extent: int | None = field(default=None, compare=False)
    """The size as the tile's type spells it."""
    dropped: bool = field(default=False, compare=False)
    """Whether a rank-reducing slice leaves this unit axis out."""

    @property
    def may_be_empty(self) -> bool:
        """As a spare thread's tile is. A ragged tile is not, or its loop would have ended."""
        return any(not isinstance(atom, Minimum) for atom in self.size.terms)

    def values(self) -> Iterator[Value]:
        for index in (self.offset, self.size, self.stride):
            yield from index.values()

    def mentions(self, value: Value) -> bool:
        return any(found is value for found in self.values())


Region = tuple[Span, ...]


def span(offset: Index, size: Index, stride: Index = ONE) -> Span:
    """A span whose type is as static as its size."""
    return Span(offset, size, stride, size.static)


def clipped(part: Span, limit: Index) -> Span:
    """What lies of `part` before `limit`. An empty tile may start past the tensor's end."""
    return span(part.offset, clamped(minimum([*part.size.options(), limit - part.offset])))


def whole_axis(tensor: Value, axis: int) -> Span:
    return Span(ZERO, size_of(tensor, axis), ONE, tensor.type.shape[axis])


def whole(tensor: Value) -> Region:
    return tuple(whole_axis(tensor, axis) for axis in range(tensor.type.rank))


def region_of(op: Op) -> Region:
    """What an `extract_slice` reads, or an `insert_slice` or `parallel_insert_slice` writes."""
    kept = kept_axes(op)
    return tuple(
        Span(
            index_of(offset),
            index_of(size),
            ONE if size == 1 else index_of(stride),
            extent=size if isinstance(size, int) else None,
            dropped=axis not in kept,
        )
        for axis, (offset, size, stride) in enumerate(zip(*slice_operands(op), strict=True))
    )


def compose(outer: Region, inner: Region) -> Region:
    """Where `inner`, a region of the tile `outer`, lies in the tensor that `outer` is cut from."""
    parts = iter(inner)
    return tuple(axis if axis.dropped else _within(axis, next(parts)) for axis in outer)


def _within(outer: Span, inner: Span) -> Span:
    offset = outer.offset + inner.offset * outer.stride
    stride = ONE if inner.size == 1 else inner.stride * outer.stride
    return replace(inner, offset=offset, stride=stride)


def tile_type(region: Region, element: str) -> Type:
    return tensor_type(tuple(axis.extent for axis in region if not axis.dropped), element)


def shape_text(region: Region) -> str:
    """`16x512`, with `?` for a dynamic size."""
    sizes = (axis.size.static for axis in region)
    return "x".join("?" if size is None else str(size) for size in sizes) or "scalar"
