"""Torch's reductions, and the softmax and normalisation layers that are built on them."""

import math
from functools import partial
from typing import Any

import numpy as np

from ir.reference.frontends.arrays import Sizes, exact, last_axes, lowest, with_channels
from ir.reference.frontends.dialect import Call, Function, aten, torch
from ir.reference.frontends.torch_shapes import axis_of
from ir.torch_ops import NORM_ARGUMENTS, torch_name
from ir.types import Array

Dims = int | Sizes | None


def _axes(x: Array, dims: Dims) -> tuple[int, ...]:
    """No dimensions means all of them."""
    listed = [dims] if isinstance(dims, int) else dims
    return tuple(axis_of(x, dim) for dim in listed) if listed and x.ndim else tuple(range(x.ndim))


def _count(x: Array, axes: Sizes) -> int:
    return math.prod(x.shape[axis] for axis in axes)


def _mean(x: Array, axes: tuple[int, ...], keepdims: bool) -> Any:
    return x.sum(axes, keepdims=keepdims) / _count(x, axes)


def var_mean(x: Array, dims: Dims, correction: float | None, keep: bool = True) -> list[Array]:
    """Two passes in f64. For an `unbiased` flag, True counts as a correction of 1."""
    x, axes = exact(x), _axes(x, dims)
    mean = _mean(x, axes, keepdims=True)
    squares = (abs(x - mean) ** 2).sum(axes, keepdims=keep)
    freedom = max(_count(x, axes) - (1 if correction is None else correction), 0)
    return [squares / freedom, mean.reshape(squares.shape)]


def _of_all(function: Function, x: Array, unbiased: bool) -> Any:
    return function(x, None, unbiased, False)


def _std_mean(*arguments: Any) -> list[Array]:
    var, mean = var_mean(*arguments)
    return [np.sqrt(var), mean]


# Where the op has one result, the mean is dropped.
aten.table({
    "var_mean.correction var_mean.dim var.correction var.dim": var_mean,
    "std_mean.correction std.correction std.dim": _std_mean,
    "var_mean var": partial(_of_all, var_mean),
    "std": partial(_of_all, _std_mean),
})  # fmt: skip


def _accumulate(function: Function, call: Call, x: Array, *options: Any) -> Any:
    """The options are `dtype`, or `dims, keepdim, dtype`."""
    dims, keep = options[:2] if len(options) > 1 else (None, False)
    return function(exact(call.cast(x)), _axes(x, dims), keepdims=keep)


def _reduce(function: Function, x: Array, dims: Dims = None, keep: bool = False) -> Any:
    return function(x, _axes(x, dims), keepdims=keep)


def _any(x: Array, dims: tuple[int, ...] | None, keep: bool) -> Any:
    """Here an empty list of dimensions does mean none."""
    return np.any(x, dims, keepdims=keep)


def _position(function: Function, x: Array, dim: int | None, keep: bool) -> Any:
    return function(x, dim if x.ndim else None, keepdims=keep)


aten.op("sum sum.dim_IntList")(partial(_accumulate, np.sum))
aten.op("mean mean.dim")(partial(_accumulate, _mean))
aten.op("prod prod.dim_int")(partial(_accumulate, np.prod))
aten.table({
    "max amax": partial(_reduce, np.max),
    "min amin": partial(_reduce, np.min),
    "any any.dim": partial(_reduce, np.any),
    "any.dims": _any,
    "all all.dim": partial(_reduce, np.all),
    "argmax": partial(_position, np.argmax),
    "argmin": partial(_position, np.argmin),
    "max.dim": lambda *given: [_reduce(np.max, *given), _position(np.argmax, *given)],
    "min.dim": lambda *given: [_reduce(np.min, *given), _position(np.argmin, *given)],
})  # fmt: skip


@aten.op("cumsum cumprod")
def _scan(call: Call, x: Array, dim: int, dtype: int | None) -> Array:
    function = np.cumsum if torch_name(call.op).endswith("sum") else np.cumprod
    return function(exact(call.cast(x)), dim).reshape(x.shape)


@aten.op("linalg_vector_norm norm.ScalarOpt_dim")
def _vector_norm(call: Call, x: Array, order: float | None, dims: Dims, keep: bool, *_: Any) -> Any:
    order = 2 if order is None else order
    return np.linalg.vector_norm(exact(x), axis=_axes(x, dims), keepdims=keep, ord=order)


@aten.pure("logsumexp")
def _logsumexp(x: Array, dims: Dims, keep: bool) -> Any:
    x, axes = x.astype(np.float64), _axes(x, dims)
    top = x.max(axes, keepdims=True, initial=-np.inf)
    top = np.where(np.isinf(top), 0, top)
    total = np.log(np.exp(x - top).sum(axes, keepdims=True)) + top
    return total if keep else total.squeeze(axes)


def log_softmax(x: Array, dim: int) -> Any:
    axes = _axes(x, dim)
    shifted = exact(x) - x.max(axes, keepdims=True, initial=lowest(x.dtype))
    return shifted - np.log(np.exp(shifted).sum(axes, keepdims=True))


def safe_softmax(x: Array, dim: int) -> Any:
    """A row that is all -inf gives zeros."""
    hidden = np.isneginf(x).all(_axes(x, dim), keepdims=True)
    return np.where(hidden, 0, np.exp(log_softmax(x, dim)))


aten.op("softmax.int _softmax")(lambda call, x, dim, _: np.exp(log_softmax(call.cast(x), dim)))
aten.op("log_softmax.int _log_softmax")(lambda call, x, dim, _: log_softmax(call.cast(x), dim))
aten.op("_safe_softmax")(lambda call, x, dim, _: safe_softmax(call.cast(x), dim))


def _affine(x: Array, weight: Array | None, bias: Array | None) -> Array:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _per_channel(x: Array, *vectors: Array | None) -> list[Any]:
    return [None if vector is None else with_channels(exact(vector), x.ndim) for vector in vectors]


def _normalized(x: Array, dims: Dims, eps: float) -> list[Array]:
    var, mean = var_mean(x, dims, 0)
    scale = 1 / np.sqrt(var + eps)
    return [(x - mean) * scale, mean, scale]


@aten.pure("layer_norm native_layer_norm")
def _layer_norm(x: Array, shape: Sizes, weight: Any, bias: Any, eps: float, *_: Any) -> list[Array]:
    y, mean, scale = _normalized(x, last_axes(len(shape)), eps)
    return [_affine(y, weight, bias), mean, scale]


@aten.op("rms_norm")
def _rms_norm(call: Call, x: Array, shape: Sizes, weight: Any, eps: float | None) -> Array:
    if eps is None:
        eps = float(np.finfo(np.float64 if call.type.element == "f64" else np.float32).eps)
    square = _mean(exact(x) ** 2, last_axes(len(shape)), keepdims=True)
    return _affine(x / np.sqrt(square + eps), weight, None)


@aten.pure("group_norm")
def _group_norm(x: Array, groups: int, weight: Any, bias: Any, eps: float, *_: Any) -> list[Array]:
    y, mean, scale = _normalized(
        x.reshape(len(x), groups, math.prod(x.shape[1:]) // groups), 2, eps
    )
    y = _affine(y.reshape(x.shape), *_per_channel(x, weight, bias))
    return [y, mean[..., 0], scale[..., 0]]


@aten.pure("native_group_norm")
def _native_group_norm(x: Array, weight: Any, bias: Any, *options: Any) -> list[Array]:
    *_, groups, eps = options
    return _group_norm(x, groups, weight, bias, eps)


@torch.op(" ".join(name.removeprefix("torch.") for name in NORM_ARGUMENTS))
def _batch_norm(call: Call, *operands: Any) -> list[Array]:
    given = dict(zip(NORM_ARGUMENTS[torch_name(call.op)], operands, strict=False))
    x, eps, momentum = given["input"], given["eps"], given["momentum"]
    weight, bias = _per_channel(x, given["weight"], given["bias"])
    old: list[Any] = [given.get("running_mean"), given.get("running_var")]
    if not given.get("training"):
        mean, var = _per_channel(x, *old)
        y = _affine((x - mean) / np.sqrt(var + eps), weight, bias)
        return [y, np.zeros(0), np.zeros(0), *old]
    axes = [*([] if torch_name(call.op).endswith("instance_norm") else [0]), *range(2, x.ndim)]
    y, mean, scale = _normalized(x, axes, eps)
    results = [_affine(y, weight, bias), mean.ravel(), scale.ravel()]
    if len(call.op.results) > len(results):
        new = var_mean(x, axes, 1, False)[::-1]
        results += [(1 - momentum) * a + momentum * b for a, b in zip(old, new, strict=True)]
    return results
