"""Slices whose offsets differ from lane to lane."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ir.errors import Unsupported
from ir.model import Op
from ir.reference.buffers import strided
from ir.reference.interpreter import integer
from ir.reference.shapes import kept_axes, require_same, slice_of
from ir.reference.unset import Partial, Tracked, moved
from ir.types import Array

_MOST_ELEMENTS = 2**28


class NotInLanes(Unsupported):
    """The iterations have to run in turn after all."""

    def __init__(self) -> None:
        super().__init__("the loop cannot run in lanes")


def with_lanes(value: Any, rank: int, lanes: int) -> Tracked:
    """A value of `rank` axes; if it comes from outside the nest, the same in every lane."""
    if len(value.shape) > rank:
        return value  # type: ignore[no-any-return]
    return moved(lambda array: np.asarray(array)[(..., *[None] * lanes)], value)


def check_size(shape: Sequence[int]) -> None:
    if math.prod(shape) > _MOST_ELEMENTS:
        raise NotInLanes


@dataclass(frozen=True)
class Window:
    """A slice at `starts[axis] + Σ slopes[axis][lane] * lane`."""

    starts: list[int]
    slopes: list[list[int]]
    sizes: list[int]
    strides: list[int]
    lanes: tuple[int, ...]
    shape: tuple[int, ...]
    """Of the tile, without the axes that the slice drops."""

    @staticmethod
    def of(op: Op, dynamic: Sequence[Any], shape: Sequence[int]) -> "Window":
        """`shape` is that of the sliced tensor, lanes included."""
        part = slice_of(op, dynamic)
        rank = len(part.sizes)
        if any(isinstance(offset, Partial) for offset in part.offsets):
            raise NotInLanes
        offsets = [
            np.asarray(with_lanes(np.asarray(o), 0, len(shape) - rank)) for o in part.offsets
        ]
        sizes, strides = ([integer(n) for n in numbers] for numbers in (part.sizes, part.strides))
        for offset, size, stride, limit in zip(offsets, sizes, strides, shape, strict=False):
            if (
                min(size, stride) < 1
                or offset.min() < 0
                or offset.max() + (size - 1) * stride >= limit
            ):
                raise NotInLanes
        tile = op.result if op.name == "tensor.extract_slice" else op.operands[0]
        kept = kept_axes(op.attributes["static_sizes"], tile.type)
        lanes = np.broadcast_shapes(tuple(shape[rank:]), *(offset.shape for offset in offsets))
        starts = [int(offset.flat[0]) for offset in offsets]
        slopes = [_slopes(offset) for offset in offsets]
        return Window(starts, slopes, sizes, strides, lanes, tuple(sizes[axis] for axis in kept))

    def read(self, tensor: Tracked) -> Tracked:
        return moved(lambda a: self._view(a, self.lanes).reshape(self.shape + self.lanes), tensor)

    def write(self, tile: Tracked, tensor: Tracked, merged: Sequence[int]) -> Tracked:
        """A copy of `tensor` for each lane, except that the lanes in `merged` write to one."""
        rank = len(self.sizes)
        require_same(tile.shape[: len(self.shape)], self.shape)
        tile_lanes = tile.shape[len(self.shape) :]
        lanes = np.broadcast_shapes(self.lanes, tile_lanes)
        self._check_disjoint([lane for lane in merged if lanes[lane] > 1])
        shape = (
            *tensor.shape[:rank],
            *(1 if n in merged else size for n, size in enumerate(lanes)),
        )
        check_size(shape)

        def written(part: Array, whole: Array) -> Array:
            dtype = max(whole.dtype, part.dtype, key=lambda dtype: dtype.itemsize)
            result = _copy_with_lanes_outermost(np.broadcast_to(whole, shape), rank, dtype)
            self._view(result, lanes)[...] = part.reshape(*self.sizes, *tile_lanes)
            return result

        return moved(written, tile, tensor)

    def _check_disjoint(self, lanes: Sequence[int]) -> None:
        """Each lane must step clear of the tile along an axis that no other of them moves."""
        for lane in lanes:
            if not any(
                abs(slopes[lane]) > (size - 1) * stride and sum(slopes[n] != 0 for n in lanes) == 1
                for slopes, size, stride in zip(self.slopes, self.sizes, self.strides, strict=True)
            ):
                raise NotInLanes

    def _view(self, array: Array, lanes: tuple[int, ...]) -> Array:
        rank = len(self.sizes)
        steps = array.strides[:rank]
        lane_steps = [
            (array.strides[rank + lane] if array.shape[rank + lane] > 1 else 0)
            + sum(step * slopes[lane] for step, slopes in zip(steps, self.slopes, strict=True))
            for lane in range(len(lanes))
        ]
        tile_steps = [step * stride for step, stride in zip(steps, self.strides, strict=True)]
        corner = array[tuple(slice(start, None) for start in self.starts)]
        return strided(corner, [*self.sizes, *lanes], [*tile_steps, *lane_steps])


def _slopes(offset: Array) -> list[int]:
    slopes = []
    for lane in range(offset.ndim):
        steps = np.diff(offset, axis=lane)
        if steps.size and (steps != steps.flat[0]).any():
            raise NotInLanes
        slopes.append(int(steps.flat[0]) if steps.size else 0)
    return slopes


def _copy_with_lanes_outermost(array: Array, rank: int, dtype: np.dtype[Any]) -> Array:
    """In memory, that is: the order in which the tiles lie in the tensor that they end up in."""
    order = [*range(rank, array.ndim), *range(rank)]
    return np.array(array.transpose(order), dtype, order="C").transpose(np.argsort(order))
