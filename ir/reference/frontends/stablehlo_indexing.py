"""StableHLO's gather and scatter. Both pair each element of one tensor with a place in another."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ir.reference.frontends.arrays import Sizes, check_indices, sorted_with_order
from ir.reference.frontends.dialect import Call, chlo, stablehlo
from ir.reference.frontends.stablehlo_elementwise import total_order
from ir.reference.frontends.stablehlo_regions import combine_at
from ir.reference.frontends.stablehlo_shapes import others, placed
from ir.stablehlo_ops import DimensionNumbers
from ir.types import Array

_GATHER_FIELDS = """offset_dims collapsed_slice_dims operand_batching_dims
    start_indices_batching_dims start_index_map"""
_SCATTER_FIELDS = """update_window_dims inserted_window_dims input_batching_dims
    scatter_indices_batching_dims scatter_dims_to_operand_dims"""


@dataclass(frozen=True)
class _Layout:
    """In gather's words. Scatter has the same fields under other names."""

    offset: list[int]
    collapsed: list[int]
    operand_batching: list[int]
    indices_batching: list[int]
    index_map: list[int]
    vector_axis: int

    @classmethod
    def read(cls, text: str, fields: str) -> "_Layout":
        numbers = DimensionNumbers(text)
        values: list[Any] = [numbers[name] for name in fields.split()]
        return cls(*values, *numbers["index_vector_dim"] or [0])

    def window_axes(self, operand: Array) -> list[int]:
        return others(operand.ndim, self.collapsed, self.operand_batching)

    def vectors(self, indices: Array) -> Array:
        """The index vectors, their components along the first axis."""
        if self.vector_axis == indices.ndim:
            return indices[None].astype(np.int64)
        return np.moveaxis(indices, self.vector_axis, 0).astype(np.int64)

    def places(self, operand: Array, vectors: Array, window: Sizes) -> tuple[Array, ...]:
        """For each element of the gathered tensor, its index along each axis of the operand."""
        rank = vectors.ndim - 1 + len(window)
        batch = others(rank, self.offset)
        places: list[Any] = [np.zeros([1] * rank, np.int64)] * operand.ndim
        for axis, starts in zip(self.index_map, vectors, strict=True):
            places[axis] = placed(np.asarray(starts), batch, rank)
        for axis, source in zip(self.operand_batching, self.indices_batching, strict=True):
            source -= source > self.vector_axis
            places[axis] = placed(np.arange(vectors.shape[1 + source]), [batch[source]], rank)
        for axis, target, size in zip(self.window_axes(operand), self.offset, window, strict=True):
            places[axis] = places[axis] + placed(np.arange(size), [target], rank)
        everywhere = placed(np.broadcast_to(0, vectors.shape[1:]), batch, rank)
        return np.broadcast_arrays(*places, everywhere)[:-1]


@stablehlo.op("gather dynamic_gather")
def _gather(call: Call, x: Array, indices: Array, dynamic: Array | None = None) -> Array:
    """A slice that would overhang the operand is moved back inside."""
    layout = _Layout.read(call["dimension_numbers"], _GATHER_FIELDS)
    sizes = call["slice_sizes"] if dynamic is None else dynamic.tolist()
    vectors = layout.vectors(indices)
    for component, axis in enumerate(layout.index_map):
        vectors[component] = np.clip(vectors[component], 0, x.shape[axis] - sizes[axis])
    return x[layout.places(x, vectors, [sizes[axis] for axis in layout.window_axes(x)])]


@stablehlo.op("scatter")
def _scatter(call: Call, *operands: Array) -> list[Array]:
    """An update whose place lies outside the operand is dropped."""
    layout = _Layout.read(call["scatter_dimension_numbers"], _SCATTER_FIELDS)
    count = len(operands) // 2
    inputs, indices, updates = operands[:count], operands[count], operands[count + 1 :]
    call.require(inputs[0].ndim, "an operand of rank 0")
    window = [updates[0].shape[axis] for axis in layout.offset]
    places = layout.places(inputs[0], layout.vectors(indices), window)
    bounds = zip(places, inputs[0].shape, strict=True)
    inside = np.all([(place >= 0) & (place < size) for place, size in bounds], axis=0)
    flat = np.ravel_multi_index([place[inside] for place in places], inputs[0].shape)
    return combine_at(call, inputs, np.asarray(flat), [update[inside] for update in updates])


@stablehlo.op("torch_index_select")
def _torch_index_select(call: Call, x: Array, index: Array) -> Array:
    axis = range(x.ndim)[call["dim"]]
    batch = call["batch_dims"] + (index.ndim if call["batch_dims"] < 0 else 0)
    check_indices(index, x.shape[axis])
    result = np.empty((*x.shape[:axis], *index.shape[batch:], *x.shape[axis + 1 :]), x.dtype)
    for position in np.ndindex(x.shape[:batch]):
        result[position] = np.take(x[position], index[position], axis - batch)
    return result


@chlo.op("top_k")
def _top_k(call: Call, x: Array) -> list[Array]:
    """As in XLA, +0 is greater than -0. Any NaN is the greatest: its sign is the machine's whim."""
    keys = x if x.dtype.kind in "biu" else total_order(np.where(x == x, x.astype(float), np.nan))
    order = sorted_with_order(keys, -1, descending=True)[1][..., : call["k"]]
    return [np.take_along_axis(x, order, -1), order]
