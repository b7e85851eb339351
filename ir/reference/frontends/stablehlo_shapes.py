"""StableHLO ops that make tensors, or rearrange them without computing."""

from typing import Any

import numpy as np

from ir.errors import Fault
from ir.reference.frontends.arrays import Sizes, pad
from ir.reference.frontends.dialect import Call, chlo, stablehlo
from ir.types import Array


def others(rank: int, *taken: Sizes) -> list[int]:
    return [axis for axis in range(rank) if not any(axis in axes for axes in taken)]


def placed(x: Array, axes: Sizes, rank: int) -> Array:
    """Make dimension `i` dimension `axes[i]` of a tensor whose other sizes are 1."""
    return np.expand_dims(x.transpose(np.argsort(axes).tolist()), others(rank, axes))


@stablehlo.op("constant")
@chlo.op("constant")
def _constant(call: Call) -> Any:
    return call["value"]


@stablehlo.op("iota dynamic_iota")
def _iota(call: Call, sizes: Array | None = None) -> Array:
    shape = call.shape if sizes is None else sizes.tolist()
    axis = call["iota_dimension"]
    return np.broadcast_to(placed(call.cast(np.arange(shape[axis])), [axis], len(shape)), shape)


@stablehlo.op("broadcast_in_dim dynamic_broadcast_in_dim")
def _broadcast_in_dim(call: Call, x: Array, sizes: Array | None = None) -> Array:
    shape = call.shape if sizes is None else sizes.tolist()
    return np.broadcast_to(placed(x, call["broadcast_dimensions"], len(shape)), shape)


@stablehlo.op("reshape dynamic_reshape")
def _reshape(call: Call, x: Array, sizes: Array | None = None) -> Array:
    return x.reshape(call.shape if sizes is None else sizes.tolist())


@stablehlo.op("slice real_dynamic_slice")
def _slice(call: Call, x: Array, *bounds: Array) -> Array:
    starts, limits, strides = bounds or (
        call["start_indices"],
        call["limit_indices"],
        call["strides"],
    )
    for start, limit, size in zip(starts, limits, x.shape, strict=True):
        if not 0 <= start <= limit <= size:
            raise Fault(f"the slice {start}:{limit} is out of bounds for size {size}")
    return x[tuple(map(slice, starts, limits, strides))]


def _clamped_window(x: Array, starts: tuple[Array, ...], sizes: Sizes) -> tuple[slice, ...]:
    rooms = (size - wanted for size, wanted in zip(x.shape, sizes, strict=True))
    firsts = (min(max(int(start), 0), room) for start, room in zip(starts, rooms, strict=True))
    return tuple(slice(first, first + size) for first, size in zip(firsts, sizes, strict=True))


@stablehlo.op("dynamic_slice")
def _dynamic_slice(call: Call, x: Array, *starts: Array) -> Array:
    return x[_clamped_window(x, starts, call["slice_sizes"])]


@stablehlo.pure("dynamic_update_slice")
def _dynamic_update_slice(x: Array, update: Array, *starts: Array) -> Array:
    result = x.copy()
    result[_clamped_window(x, starts, update.shape)] = update
    return result


@stablehlo.op("pad")
def _pad(call: Call, x: Array, value: Array) -> Array:
    edges = call["edge_padding_low"], call["edge_padding_high"]
    return pad(x, value, *edges, call["interior_padding"])


stablehlo.op("broadcast")(lambda call, x: np.broadcast_to(x, (*call["broadcast_sizes"], *x.shape)))
stablehlo.op("transpose")(lambda call, x: x.transpose(call["permutation"]))
stablehlo.op("reverse")(lambda call, x: np.flip(x, call["dimensions"]))
stablehlo.op("concatenate")(lambda call, *parts: np.concatenate(parts, call["dimension"]))
stablehlo.op("get_dimension_size")(lambda call, x: x.shape[call["dimension"]])
stablehlo.op("get_tuple_element")(lambda call, items: [items[call["index"]]])
stablehlo.table({
    "tuple": lambda *items: items,
    "optimization_barrier": lambda *values: list(values),
    "dynamic_pad": lambda x, value, *widths: pad(x, value, *(side.tolist() for side in widths)),
})  # fmt: skip


@stablehlo.op("custom_call")
def _custom_call(call: Call, *operands: Array) -> None:
    target = call["call_target_name"]
    call.require(target == "shape_assertion", f"the target {target!r}")
    if operands[0].ndim == 0 and not operands[0]:  # It is defined only for a scalar condition.
        raise Fault(f"assertion failed: {call.get('error_message', target)}")
