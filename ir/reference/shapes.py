"""The arithmetic of slices, reshapes and loop bounds. Generated kernels share it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ir.affine import AffineMap, Dim
from ir.errors import Fault, Unsupported
from ir.model import Op
from ir.reference.limits import spell_shape
from ir.types import Type

DYNAMIC = -(2**63)
Sizes = Sequence[int]


def mixed(static: Iterable[int], dynamic: Iterable[Any]) -> list[Any]:
    """Fill the holes in a list of static numbers. An iterator is advanced only as needed."""
    rest = iter(dynamic)
    return [next(rest) if number == DYNAMIC else number for number in static]


def filled_shape(type: Type, dynamic: Iterable[Any]) -> list[Any]:
    return mixed((DYNAMIC if size is None else size for size in type.shape), dynamic)


def fits(shape: Sizes, type: Type) -> bool:
    pairs = zip(shape, type.shape, strict=False)
    return len(shape) == type.rank and all(static in (None, size) for size, static in pairs)


def require_fit(shape: Sizes, type: Type) -> None:
    if type.kind != "other" and not fits(shape, type):
        raise Fault(f"a value of shape {spell_shape(shape)} is not a {type}")


def require_same(left: Sizes, right: Sizes) -> None:
    if tuple(left) != tuple(right):
        raise Fault(f"the shapes {spell_shape(left)} and {spell_shape(right)} disagree")


class Slice(NamedTuple):
    offsets: Sizes
    sizes: Sizes
    strides: Sizes

    def check(self, shape: Sizes) -> None:
        for axis, (offset, size, stride, bound) in enumerate(zip(*self, shape, strict=True)):
            last = offset + (size - 1) * stride
            if size < 0:
                raise Fault(f"the slice has size {size} in dimension {axis}")
            if 0 not in self.sizes and not (0 <= offset < bound and 0 <= last < bound):
                raise Fault(
                    f"the slice {offset}..{last} is out of bounds in dimension {axis}, "
                    f"of size {bound}"
                )

    def key(self, shape: Sizes) -> tuple[Any, ...]:
        """The NumPy index for this slice of an array of the shape, once it is in bounds."""
        self.check(shape)
        if any(stride == 0 and size > 1 for _, size, stride in zip(*self, strict=True)):
            raise Unsupported("a slice with stride 0 cannot be run")
        return (*(_python_slice(*axis) for axis in zip(*self, strict=True)), ...)


def _python_slice(offset: int, size: int, stride: int) -> slice:
    if size == 0:
        return slice(0, 0)
    stop = offset + size * (stride or 1)
    return slice(offset, stop if stop >= 0 else None, stride or 1)


def slice_of(op: Op, dynamic: Iterable[int]) -> Slice:
    """The slice of an op with offsets, sizes and strides, given its dynamic ones in order."""
    rest: Iterator[int] = iter(dynamic)
    names = ("static_offsets", "static_sizes", "static_strides")
    return Slice(*(mixed(op.attributes[name], rest) for name in names))


def kept_axes(static_sizes: Sizes, result: Type) -> list[int]:
    """The axes of a slice that are left when it drops some of size 1."""
    kept: list[int] = []
    for axis, size in enumerate(static_sizes):
        if len(kept) < result.rank and (size != 1 or result.shape[len(kept)] == 1):
            kept.append(axis)
    return kept


def collapsed_shape(op: Op, shape: Sizes) -> list[int]:
    return [math.prod(shape[axis] for axis in group) for group in op.attributes["reassociation"]]


def expanded_shape(op: Op, shape: Sizes, dynamic: Iterable[int]) -> list[int]:
    expanded = mixed(op.attributes["static_output_shape"], dynamic)
    if min(expanded, default=0) < 0 or collapsed_shape(op, expanded) != list(shape):
        raise Fault(f"{spell_shape(shape)} elements do not expand to {spell_shape(expanded)}")
    return expanded


def loop_sizes(maps: Sequence[AffineMap], shapes: Sequence[Sizes]) -> list[int]:
    """The bounds of a linalg op's loops, on which its operands must agree."""
    found: dict[int, tuple[int, int]] = {}
    for operand, (map, shape) in enumerate(zip(maps, shapes, strict=True)):
        for result, size in zip(map.results, shape, strict=True):
            if isinstance(result, Dim):
                first, known = found.setdefault(result.position, (operand, size))
                if size != known:
                    raise Fault(
                        f"loop d{result.position} has size {known} in operand {first}, but "
                        f"{size} in operand {operand}"
                    )
    if len(found) < maps[0].dims:
        raise Unsupported("no operand gives the bound of one of the loops")
    return [found[loop][1] for loop in range(maps[0].dims)]


class Packing(NamedTuple):
    """How `linalg.pack` lays a tensor out: pad it, split the tiled axes in two, and transpose."""

    padded: list[int]
    split: list[int]
    order: list[int]
    """For each axis of the packed tensor, its place in `split`."""

    @classmethod
    def of(cls, op: Op, plain: Sizes, packed: Sizes) -> "Packing":
        rank, tiled = len(plain), op.attributes["inner_dims_pos"]
        outer = op.attributes.get("outer_dims_perm") or range(rank)
        # An axis that is not tiled is split too, into itself and 1.
        order = [2 * axis for axis in outer] + [2 * axis + 1 for axis in tiled]
        split = [1] * (2 * rank)
        for place, size in zip(order, packed, strict=True):
            split[place] = size
        padded = [split[2 * axis] * split[2 * axis + 1] for axis in range(rank)]
        if any(size > room for size, room in zip(plain, padded, strict=True)):
            raise Fault(f"{spell_shape(plain)} does not fit in tiles of {spell_shape(packed)}")
        used = sorted(order)
        return cls(padded, [split[place] for place in used], [used.index(p) for p in order])
