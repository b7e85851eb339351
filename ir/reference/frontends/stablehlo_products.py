"""StableHLO's dot products, convolution and Fourier transform."""

import math
import re
from typing import Any

import numpy as np

from ir.reference.frontends.arrays import Sizes, convolve, last_axes, pad_last
from ir.reference.frontends.dialect import Call, stablehlo
from ir.reference.frontends.stablehlo_elementwise import enum
from ir.reference.frontends.stablehlo_shapes import others
from ir.stablehlo_ops import DimensionNumbers
from ir.types import Array


def _factors(call: Call, *operands: Array) -> list[Array]:
    """The products are summed in the result's type, if that is the wider."""
    dtype = call.cast(0).dtype
    keeps_own = any(x.dtype.kind in "fc" and x.itemsize > dtype.itemsize for x in operands)
    return [x if keeps_own else x.astype(dtype, copy=False) for x in operands]


def _grouped(x: Array, *groups: Sizes) -> Array:
    """One dimension for each group of axes."""
    sizes = [math.prod(x.shape[axis] for axis in group) for group in groups]
    return x.transpose([axis for group in groups for axis in group]).reshape(sizes)


@stablehlo.op("dot")
def _dot(call: Call, a: Array, b: Array) -> Any:
    return np.matmul(*_factors(call, a, b))


@stablehlo.op("dot_general")
def _dot_general(call: Call, a: Array, b: Array) -> Any:
    numbers = DimensionNumbers(call["dot_dimension_numbers"])
    a, b = _factors(call, a, b)
    a_batch, b_batch = numbers["lhs_batching_dimensions"], numbers["rhs_batching_dimensions"]
    a_summed, b_summed = (
        numbers["lhs_contracting_dimensions"],
        numbers["rhs_contracting_dimensions"],
    )
    a_free, b_free = others(a.ndim, a_batch, a_summed), others(b.ndim, b_batch, b_summed)
    product = _grouped(a, a_batch, a_free, a_summed) @ _grouped(b, b_batch, b_summed, b_free)
    return product.reshape([a.shape[i] for i in a_batch + a_free] + [b.shape[i] for i in b_free])


def edge_padding(call: Call, rank: int) -> list[list[int]]:
    """The low widths and the high widths."""
    widths: list[list[int]] = call.get("padding", np.zeros((rank, 2), int)).T.tolist()
    return widths


def _order(layout: str, first: str, second: str) -> list[int]:
    """The axes of a layout like `b, 0, 1, f`: two named ones, then the spatial ones."""
    letters = layout.replace(" ", "").split(",")
    return [letters.index(name) for name in (first, second, *map(str, range(len(letters) - 2)))]


@stablehlo.op("convolution")
def _convolution(call: Call, x: Array, weight: Array) -> Array:
    x_layout, weight_layout, result_layout = re.findall(r"\[(.*?)\]", call["dimension_numbers"])
    x, weight = _factors(call, x, weight)
    x, weight = (
        x.transpose(_order(x_layout, "b", "f")),
        weight.transpose(_order(weight_layout, "o", "i")),
    )
    rank = x.ndim - 2
    names = ("window_strides", "lhs_dilation", "rhs_dilation")
    stride, spread, dilation = (call.get(name) or [1] * rank for name in names)
    low, high = edge_padding(call, rank)
    x = pad_last(x, 0, low, high, [step - 1 for step in spread])
    mirrored = [axis for axis, flag in enumerate(call.get("window_reversal", ()), 2) if flag]
    weight = np.flip(weight, tuple(mirrored))
    batches = call["batch_group_count"]
    parts = zip(np.split(x, batches), np.split(weight, batches), strict=True)
    groups = call["feature_group_count"]
    result = np.concatenate([convolve(*part, stride, dilation, groups) for part in parts], 1)
    return result.transpose(np.argsort(_order(result_layout, "b", "f")))


@stablehlo.op("fft")
def _fft(call: Call, x: Array) -> Any:
    transform = getattr(np.fft, f"{enum(call['fft_type']).lower()}n")
    return transform(x, call["fft_length"], last_axes(len(call["fft_length"])))
