"""TOSA's ops. Images are laid out as (batch, height, width, channels); a shape is a tuple."""

from functools import partial
from typing import Any

import numpy as np

from ir.errors import Fault
from ir.reference.frontends import arrays
from ir.reference.frontends.arrays import Sizes, as_unsigned, check_indices, exact
from ir.reference.frontends.dialect import Call, Function, from_numpy, tosa
from ir.reference.frontends.stablehlo_regions import while_loop
from ir.scalar import numerics
from ir.types import Array

_WINDOW = (-2, -1)


def _int_divide(a: Array, b: Array) -> Any:
    if not b.all():
        raise Fault("integer division by zero")
    return numerics.divide(a, b)


def _shift_amount(amount: Array) -> Array:
    if ((amount < 0) | (amount >= 8 * amount.itemsize)).any():
        raise Fault(f"a shift must be from 0 to {8 * amount.itemsize - 1} bits")
    return amount


def _slice(x: Array, starts: Sizes, sizes: Sizes) -> Array:
    ends = [None if size == -1 else start + size for start, size in zip(starts, sizes, strict=True)]
    if any(end and end > size for end, size in zip(ends, x.shape, strict=True)):
        raise Fault(f"a slice of {list(sizes)} at {list(starts)} does not fit in {list(x.shape)}")
    return x[tuple(map(slice, starts, ends))]


def _gather(values: Array, indices: Array) -> Array:
    return np.take_along_axis(values, check_indices(indices, values.shape[1])[..., None], 1)


_SAME_IN_NUMPY = """
    abs add ceil floor exp log sin cos tanh equal greater greater_equal bitwise_and bitwise_or
    bitwise_xor bitwise_not logical_and logical_or logical_xor logical_not tile
"""
tosa.table({
    **from_numpy(_SAME_IN_NUMPY),
    "sub": np.subtract,
    "pow": np.power,
    "intdiv": _int_divide,
    "erf": numerics.erf,
    "sigmoid": arrays.sigmoid,
    "reciprocal": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "clz": lambda x: 8 * x.itemsize - numerics.bit_length(as_unsigned(x)),
    "logical_left_shift": lambda a, b: a << _shift_amount(b),
    "logical_right_shift": lambda a, b: as_unsigned(a) >> as_unsigned(_shift_amount(b)),
    "select": np.where,
    "identity": lambda x: x,
    "reshape": lambda x, shape: x.reshape(shape),
    "slice": _slice,
    "pad": lambda x, widths, value: arrays.pad(x, value.item(), widths[0::2], widths[1::2]),
    "gather": _gather,
})  # fmt: skip
tosa.op("const")(lambda call: call["values"])
tosa.op("const_shape")(lambda call: tuple(call["values"].tolist()))
tosa.op("concat")(lambda call, *parts: np.concatenate(parts, call["axis"]))
tosa.op("reverse")(lambda call, x: np.flip(x, call["axis"]))
tosa.op("transpose")(lambda call, x: x.transpose(call["perms"]))
tosa.op("while_loop")(while_loop)


@tosa.op("cond_if")
def _cond_if(call: Call, condition: Array, *operands: Array) -> list[Any]:
    region = call.op.regions[0 if condition else 1]
    return call.run.region(region, call.held(operands, region[0].arguments))


@tosa.op("cast")
def _cast(call: Call, x: Array) -> Any:
    """Unlike most, this conversion rounds to the nearest integer."""
    call.require(not call.get("input_unsigned"), "input_unsigned")
    rounds = call.type.is_integer and call.type.bits > 1 and x.dtype.kind == "f"
    return arrays.converted(np.rint(x) if rounds else x, call.type)


def _ignores_nan(call: Call) -> bool:
    return "IGNORE" in call.get("nan_mode", "")


def _maximum(call: Call) -> np.ufunc:
    return np.fmax if _ignores_nan(call) else np.maximum


def _minimum(call: Call) -> np.ufunc:
    return np.fmin if _ignores_nan(call) else np.minimum


def _reduce(function: Function, call: Call, x: Array) -> Any:
    return function(exact(x), call["axis"], keepdims=True)


tosa.op("maximum")(lambda call, a, b: _maximum(call)(a, b))
tosa.op("minimum")(lambda call, a, b: _minimum(call)(a, b))
tosa.op("reduce_max")(lambda call, x: _reduce(_maximum(call).reduce, call, x))
tosa.op("reduce_min")(lambda call, x: _reduce(_minimum(call).reduce, call, x))
tosa.op("reduce_sum")(partial(_reduce, np.sum))
tosa.op("reduce_product")(partial(_reduce, np.prod))
tosa.op("reduce_any")(partial(_reduce, np.any))
tosa.op("reduce_all")(partial(_reduce, np.all))


@tosa.op("clamp")
def _clamp(call: Call, x: Array) -> Any:
    low, high = call.cast(call["min_val"]), call.cast(call["max_val"])
    return _minimum(call)(_maximum(call)(x, low), high)


@tosa.op("argmax")
def _argmax(call: Call, x: Array) -> Any:
    if _ignores_nan(call) and x.dtype.kind == "f":
        x = np.where(np.isnan(x), -np.inf, x)
    return np.argmax(x, call["axis"])


def _rounding_shift(x: Array, amount: Any) -> Any:
    return (x.astype(np.int64) + (1 << np.int64(amount) >> 1)) >> amount


@tosa.op("mul")
def _mul(call: Call, a: Array, b: Array, shift: Array) -> Any:
    return a * b if call.type.is_float else _rounding_shift(a.astype(np.int64) * b, shift.item())


@tosa.op("arithmetic_right_shift")
def _arithmetic_right_shift(call: Call, a: Array, b: Array) -> Any:
    return _rounding_shift(a, _shift_amount(b)) if call["round"] else a >> _shift_amount(b)


def _centred(x: Array, zero_point: Array) -> Any:
    return x if x.dtype.kind == "f" else x.astype(np.int64) - zero_point.item()


@tosa.op("negate")
def _negate(call: Call, x: Array, input_zero: Array, output_zero: Array) -> Any:
    if call.type.is_float:
        return -x
    limits = np.iinfo(x.dtype)
    return np.clip(output_zero.item() - _centred(x, input_zero), limits.min, limits.max)


@tosa.pure("matmul")
def _matmul(a: Array, b: Array, a_zero: Array, b_zero: Array) -> Any:
    return _centred(a, a_zero) @ _centred(b, b_zero)


def _padded(call: Call, image: Array, value: Any) -> Array:
    """The padded image, with its channels ahead of its spatial dimensions."""
    return arrays.pad_last(np.moveaxis(image, -1, 1), value, call["pad"][0::2], call["pad"][1::2])


@tosa.op("conv2d conv3d depthwise_conv2d")
def _convolution(call: Call, x: Array, weight: Array, bias: Array, *zero_points: Array) -> Any:
    x, weight = map(_centred, (x, weight), zero_points)
    if "depthwise" in call.op.name:
        groups, weight = (
            x.shape[-1],
            np.moveaxis(weight.reshape(*weight.shape[:2], -1), -1, 0)[:, None],
        )
    else:
        groups, weight = 1, np.moveaxis(weight, -1, 1)
    y = arrays.convolve(_padded(call, x, 0), weight, call["stride"], call["dilation"], groups)
    return np.moveaxis(y, 1, -1) + bias


def _pooled(call: Call, x: Array, function: Function, fill: Any) -> Any:
    patches = arrays.windows(_padded(call, x, fill), call["kernel"], call["stride"], (1, 1))
    return np.moveaxis(function(patches, _WINDOW), 1, -1)


@tosa.op("max_pool2d")
def _max_pool(call: Call, x: Array) -> Any:
    skips_padding = x.dtype.kind == "f" and _ignores_nan(call)
    return _pooled(
        call, x, _maximum(call).reduce, np.nan if skips_padding else arrays.lowest(x.dtype)
    )


@tosa.op("avg_pool2d")
def _avg_pool(call: Call, x: Array, *zero_points: Array) -> Any:
    """Padding does not count towards the divisor."""
    call.require(call.type.is_float, "integers")
    return _pooled(call, exact(x), np.sum, 0) / _pooled(call, np.ones(x.shape), np.sum, 0)
