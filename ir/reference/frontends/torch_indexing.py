"""Torch ops that read or write where an index tensor says, and those that sort."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ir.reference.frontends.arrays import check_indices, sorted_with_order
from ir.reference.frontends.dialect import Call, aten
from ir.reference.frontends.torch_shapes import axis_of
from ir.torch_ops import torch_name
from ir.types import Array


def _key(indices: Sequence[Array | None]) -> tuple[Any, ...]:
    return tuple(slice(None) if index is None else index for index in indices)


def _places(x: Array, dim: int, index: Array) -> tuple[Array, ...]:
    """Each element's own position, but for `dim`, where `index` takes over."""
    places: list[Array] = list(np.indices(index.shape, sparse=True))
    places[axis_of(x, dim)] = check_indices(index, x.shape[dim])
    return tuple(places)


def _written(x: Array, key: tuple[Any, ...], values: Any, accumulate: bool) -> Array:
    result = x.copy()
    if accumulate:
        np.add.at(result, key, values)
    else:
        result[key] = values
    return result


@aten.pure("index.Tensor index.Tensor_hacked_twin")
def _index(x: Array, indices: Sequence[Array | None]) -> Any:
    return x[_key(indices)]


@aten.pure("index_put index_put.hacked_twin")
def _index_put(x: Array, indices: Sequence[Array | None], values: Array, accumulate: bool) -> Array:
    return _written(x, _key(indices), values, accumulate)


@aten.pure("index_select")
def _index_select(x: Array, dim: int, index: Array) -> Array:
    return np.take(x, check_indices(index.reshape(-1), x.shape[dim]), dim)


@aten.pure("embedding")
def _embedding(weight: Array, indices: Array, *gradient_options: Any) -> Any:
    return weight[check_indices(indices, len(weight))]


@aten.pure("gather")
def _gather(x: Array, dim: int, index: Array, sparse_gradient: bool) -> Array:
    return x[_places(x, dim, index)]


@aten.op("scatter.src scatter.value scatter_add")
def _scatter(call: Call, x: Array, dim: int, index: Array, source: Any) -> Array:
    values = source[tuple(map(slice, index.shape))] if np.ndim(source) else source
    return _written(x, _places(x, dim, index), values, torch_name(call.op).endswith("_add"))


@aten.pure("one_hot")
def _one_hot(x: Array, classes: int) -> Any:
    classes = x.max() + 1 if classes == -1 else classes
    return check_indices(x, classes)[..., None] == np.arange(classes)


aten.pure("sort")(sorted_with_order)


@aten.op("topk")
def _topk(call: Call, x: Array, k: int, dim: int, largest: bool, ordered: bool) -> list[Array]:
    call.require(ordered, "sorted=False, which leaves the order open")
    return [np.take(part, np.arange(k), dim) for part in sorted_with_order(x, dim, largest)]
