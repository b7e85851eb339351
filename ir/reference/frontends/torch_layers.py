"""Torch's products, convolutions, pooling, attention and losses."""

import math
from typing import Any

import numpy as np

from ir.reference.frontends.arrays import (
    Sizes,
    along,
    check_indices,
    convolve,
    exact,
    last_axes,
    lowest,
    pad_last,
    windows,
    with_channels,
)
from ir.reference.frontends.dialect import Call, aten
from ir.reference.frontends.torch_reductions import log_softmax, safe_softmax
from ir.torch_ops import torch_name
from ir.types import Array

_NO_REDUCTION, _MEAN = 0, 1


def _addmm(x: Array, a: Array, b: Array, beta: float, alpha: float) -> Any:
    """With `beta` 0, not even a NaN in `x` comes through."""
    return alpha * (a @ b) + (beta * x if beta else 0)


def _linear(x: Array, weight: Array, bias: Array | None) -> Array:
    """`tensordot` makes one large product, where `@` would make one for each batch."""
    y = np.tensordot(x, weight.T, 1)
    return y if bias is None else y + bias


aten.table({
    "matmul mm bmm mv dot": np.matmul,
    "outer": np.outer,
    "addmm baddbmm": _addmm,
    "linear": _linear,
})  # fmt: skip


@aten.op("einsum")
def _einsum(call: Call, equation: str, tensors: tuple[Array, ...], path: Any) -> Any:
    return np.einsum(equation, *map(call.cast, tensors), optimize=True)


def _each(option: Sizes, count: int) -> list[int]:
    """One number stands for all the spatial dimensions."""
    return list(option) * count if len(option) == 1 else list(option)


def _spatial_rank(call: Call) -> int:
    """The 2 of `max_pool2d`."""
    return int(next(filter(str.isdigit, torch_name(call.op))))


@aten.pure("convolution _convolution")
def _convolution(x: Array, weight: Array, bias: Array | None, *options: Any) -> Array:
    if x.ndim < weight.ndim:
        unbatched: Array = _convolution(x[None], weight, bias, *options)[0]
        return unbatched
    rank = weight.ndim - 2
    stride, low, dilation = (_each(option, rank) for option in options[:3])
    transposed, extra, groups = options[3:6]
    if transposed:
        x, weight = _as_direct(x, weight, stride, low, dilation, _each(extra, rank), groups)
        stride = [1] * rank
    else:
        x = pad_last(x, 0, low, low)
    y = convolve(x, weight, stride, dilation, groups)
    return y if bias is None else y + with_channels(bias, y.ndim)


def _as_direct(
    x: Array, weight: Array, stride: Sizes, crop: Sizes, dilation: Sizes, extra: Sizes, groups: int
) -> tuple[Array, Array]:
    """A transposed convolution is a direct one, of the spread input with the mirrored weight."""
    inputs, outputs, *window = weight.shape
    low = [(size - 1) * step - cut for size, step, cut in zip(window, dilation, crop, strict=True)]
    high = [width + more for width, more in zip(low, extra, strict=True)]
    swapped = weight.reshape(groups, inputs // groups, outputs, *window).swapaxes(1, 2)
    mirrored = np.flip(swapped.reshape(-1, inputs // groups, *window), last_axes(len(window)))
    return pad_last(x, 0, low, high, [step - 1 for step in stride]), mirrored


@aten.pure("conv1d conv2d conv3d conv1d.padding conv2d.padding conv3d.padding")
def _conv(x: Array, weight: Array, bias: Any, stride: Sizes, padding: Any, *options: Any) -> Array:
    dilation, groups = options
    if padding == "same":
        steps = _each(dilation, weight.ndim - 2)
        spans = [(size - 1) * step for size, step in zip(weight.shape[2:], steps, strict=True)]
        x = pad_last(x, 0, [span // 2 for span in spans], [span - span // 2 for span in spans])
    padding = [0] if isinstance(padding, str) else padding
    return _convolution(x, weight, bias, stride, padding, dilation, False, [0], groups)


@aten.pure("conv_transpose1d conv_transpose2d.input conv_transpose3d.input")
def _conv_transpose(x: Array, weight: Array, bias: Any, *options: Any) -> Array:
    stride, padding, extra, groups, dilation = options
    return _convolution(x, weight, bias, stride, padding, dilation, True, extra, groups)


class _Pool:
    """Where a pooling window goes. With `ceil`, a last window may overhang the padding."""

    def __init__(self, call: Call, window: Sizes, *options: Any) -> None:
        stride, padding, dilation, self.ceil = options
        self.rank = _spatial_rank(call)
        self.axes = last_axes(self.rank)
        self.window, self.stride, self.padding, self.dilation = (
            _each(option, self.rank) for option in (window, stride or window, padding, dilation)
        )

    def windows(self, x: Array, padding: Any, overhang: Any) -> Array:
        more = [self._overhang(axis, x.shape[axis]) for axis in self.axes]
        x = pad_last(x, padding, self.padding, self.padding)
        x = pad_last(x, overhang, [0] * self.rank, more)
        return windows(x, self.window, self.stride, self.dilation)

    def _overhang(self, axis: int, size: int) -> int:
        padding, stride = self.padding[axis], self.stride[axis]
        room = size + 2 * padding - (self.window[axis] - 1) * self.dilation[axis] - 1
        more = -room % stride
        starts_inside = room + more < size + padding
        return more if self.ceil and starts_inside else 0


@aten.op("max_pool1d max_pool2d max_pool3d")
@aten.op("max_pool1d_with_indices max_pool2d_with_indices max_pool3d_with_indices")
def _max_pool(call: Call, x: Array, *options: Any) -> list[Array]:
    pool, fill = _Pool(call, *options), lowest(x.dtype)
    values = pool.windows(x, fill, fill).max(pool.axes)
    unused = not any(result.uses for result in call.op.results[1:])
    call.require(unused, "its indices in use")
    return [values, np.zeros(values.shape, np.int64)]


@aten.op("avg_pool1d avg_pool2d avg_pool3d")
def _avg_pool(call: Call, x: Array, window: Sizes, stride: Sizes, *options: Any) -> Any:
    padding, ceil, count_padding, *divisor = options
    call.require(x.dtype.kind == "f", "integers")
    pool = _Pool(call, window, stride, padding, [1], ceil)
    counts = pool.windows(np.ones(x.shape[-pool.rank :]), count_padding, 0).sum(pool.axes)
    return pool.windows(exact(x), 0, 0).sum(pool.axes) / (divisor[0] if any(divisor) else counts)


@aten.pure("adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d")
def _adaptive_avg_pool(x: Array, sizes: Sizes) -> Array:
    x = exact(x)
    for axis, count in enumerate(sizes, x.ndim - len(sizes)):
        size = x.shape[axis]
        bins = (slice(i * size // count, math.ceil((i + 1) * size / count)) for i in range(count))
        x = np.stack([x[along(axis, bin)].mean(axis) for bin in bins], axis)
    return x


@aten.op("scaled_dot_product_attention")
def _attention(call: Call, query: Array, key: Array, value: Array, *options: Any) -> Any:
    mask, dropout, causal, scale, grouped = options
    call.require(not dropout, "dropout, which is random")
    if grouped:
        key, value = (x.repeat(query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    scale = 1 / math.sqrt(query.shape[-1]) if scale is None else scale
    scores = exact(query) @ key.swapaxes(-1, -2) * scale
    if causal:
        scores = np.where(np.tri(scores.shape[-2], scores.shape[-1]), scores, -np.inf)
    if mask is not None:
        scores = scores + (np.where(mask, 0, -np.inf) if mask.dtype == bool else mask)
    return safe_softmax(scores, -1) @ value


def _loss(losses: Array, reduction: int, count: Any) -> Any:
    if reduction == _NO_REDUCTION:
        return losses
    return losses.sum() / (count if reduction == _MEAN else 1)


@aten.pure("mse_loss")
def _mse_loss(x: Array, target: Array, reduction: int) -> Any:
    losses = (exact(x) - target) ** 2
    return _loss(losses, reduction, losses.size)


@aten.pure("nll_loss_forward nll_loss nll_loss_nd")
def _nll_loss(x: Array, target: Array, weight: Any, reduction: int, ignored: int) -> list[Any]:
    axis, counted = min(x.ndim - 1, 1), target != ignored
    target = check_indices(np.where(counted, target, 0), x.shape[axis])
    weights = np.where(counted, 1.0 if weight is None else weight[target], 0)
    picked = np.take_along_axis(x, np.expand_dims(target, axis), axis).squeeze(axis)
    losses = np.where(counted, -exact(picked) * weights, 0)
    total = 0 if reduction == _NO_REDUCTION and target.ndim else weights.sum()
    return [_loss(losses, reduction, total), total]


@aten.op("cross_entropy_loss")
def _cross_entropy(call: Call, x: Array, target: Array, *options: Any) -> list[Any]:
    *options_of_nll, smoothing = options
    call.require(not smoothing and target.dtype.kind != "f", "smoothing or probabilities")
    return _nll_loss(log_softmax(x, min(x.ndim - 1, 1)), target, *options_of_nll)
