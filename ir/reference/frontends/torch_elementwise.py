"""Torch's element-wise ops. NumPy broadcasts as PyTorch does, but promotes types otherwise."""

import math
from functools import partial
from typing import Any

import numpy as np

from ir.errors import Fault
from ir.reference.frontends.arrays import converted, sigmoid
from ir.reference.frontends.dialect import Call, Function, aten, from_numpy, torch
from ir.scalar import numerics
from ir.types import Array


def _promoted(call: Call, value: Any) -> Any:
    """An operand in the result's type. A Python number is not first rounded to a 16-bit float."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, np.ndarray) or not call.type.is_float:
        return call.cast(value)
    return call.cast(value, "f64" if call.type.element == "f64" else "f32")


def _arithmetic(function: Function, call: Call, *operands: Any) -> Any:
    return function(*(_promoted(call, operand) for operand in operands))


def _comparison(function: Function, call: Call, *operands: Any) -> Any:
    """Floats outrank integers. Among floats, a tensor with dimensions decides the precision."""
    floats = [value.type for value in call.op.operands if value.type.is_float]
    if not floats:
        return function(*operands)
    deciding = [t for t in floats if t.rank] or [t for t in floats if t.kind == "tensor"]
    elements = {type.element for type in deciding}
    element = next(iter(elements)) if len(elements) == 1 else "f64" if "f64" in elements else "f32"
    return function(*(call.cast(operand, element) for operand in operands))


def _divisor(a: Array, b: Array) -> Array:
    if b.dtype.kind != "f" and not b.all():
        raise Fault("integer division by zero")
    if b.dtype.kind == "i" and ((b == -1) & (a == np.iinfo(b.dtype).min)).any():
        raise Fault("integer division overflows")
    return b


def _divide(a: Array, b: Array, rounding: str | None = None) -> Any:
    if rounding == "floor":
        return a // _divisor(a, b)
    if rounding == "trunc":
        return np.trunc(a / b) if a.dtype.kind == "f" else numerics.divide(a, _divisor(a, b))
    return a / b


def _power(base: Array, exponent: Array) -> Any:
    return (np.power if base.dtype.kind == "f" else numerics.integer_power)(base, exponent)


def _clamp(x: Array, low: Array | None, high: Array | None = None) -> Array:
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def _gelu(x: Array, approximate: str) -> Any:
    if approximate == "tanh":
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + numerics.erf(x / math.sqrt(2)))


def _softplus(x: Array, beta: Any = 1, threshold: Any = 20) -> Any:
    return np.where(x * beta > threshold, x, np.log1p(np.exp(x * beta)) / beta)


def _elu(x: Array, alpha: Array, scale: Array, input_scale: Array) -> Any:
    return scale * np.where(x > 0, x, alpha * np.expm1(x * input_scale))


def _lerp(start: Array, end: Array, weight: Array) -> Any:
    return start + weight * (end - start)


def _whole(function: Function) -> Function:
    return lambda x: function(x) if x.dtype.kind == "f" else x


_SAME_IN_NUMPY = """
    exp exp2 expm1 log log2 log10 log1p sqrt square sin cos tan sinh cosh tanh asin acos atan asinh
    acosh atanh atan2 maximum minimum fmax fmin logaddexp
"""

_ARITHMETIC: dict[str, Function] = {
    **from_numpy(_SAME_IN_NUMPY),
    "add.Tensor add.Scalar": lambda a, b, alpha: a + alpha * b,
    "sub.Tensor sub.Scalar": lambda a, b, alpha: a - alpha * b,
    "rsub.Tensor rsub.Scalar": lambda a, b, alpha: b - alpha * a,
    "mul.Tensor mul.Scalar": np.multiply,
    "div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode": _divide,
    "floor_divide floor_divide.Scalar": partial(_divide, rounding="floor"),
    "remainder.Tensor remainder.Scalar": lambda a, b: a % _divisor(a, b),
    "fmod.Tensor fmod.Scalar": lambda a, b: np.fmod(a, _divisor(a, b)),
    "pow.Tensor_Tensor pow.Scalar": _power,
    "max.other": np.maximum,
    "min.other": np.minimum,
    "copysign.Tensor": np.copysign,
    "neg": np.negative,
    "sign sgn": lambda x: (x > 0).astype(np.int8) - (x < 0),
    "floor": _whole(np.floor),
    "ceil": _whole(np.ceil),
    "round": _whole(np.rint),
    "trunc": _whole(np.trunc),
    "reciprocal": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": numerics.erf,
    "addcmul": lambda x, a, b, value: x + value * a * b,
    "addcdiv": lambda x, a, b, value: x + value * a / b,
    "lerp.Tensor lerp.Scalar": _lerp,
    "clamp clamp.Tensor clamp_min clamp_min.Tensor hardtanh": _clamp,
    "clamp_max clamp_max.Tensor": np.minimum,
    "bitwise_and.Tensor bitwise_and.Scalar __and__.Tensor __and__.Scalar": np.bitwise_and,
    "bitwise_or.Tensor __or__.Tensor": np.bitwise_or,
    "bitwise_xor.Tensor __xor__.Tensor": np.bitwise_xor,
    "bitwise_not": np.invert,
    "bitwise_left_shift.Tensor __lshift__.Scalar": np.left_shift,
    "bitwise_right_shift.Tensor __rshift__.Scalar": np.right_shift,
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "leaky_relu": lambda x, slope: np.where(x > 0, x, x * slope),
    "elu": _elu,
    "gelu": _gelu,
    "sigmoid": sigmoid,
    "log_sigmoid": lambda x: -np.logaddexp(0, -x),
    "silu": lambda x: x * sigmoid(x),
    "softplus": _softplus,
    "mish": lambda x: x * np.tanh(_softplus(x)),
    "hardsigmoid": lambda x: np.clip(x + 3, 0, 6) / 6,
    "hardswish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "threshold": lambda x, threshold, value: np.where(x <= threshold, value, x),
}
_COMPARISONS = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}

for _names, _function in _ARITHMETIC.items():
    aten.op(_names)(partial(_arithmetic, _function))
for _name, _function in _COMPARISONS.items():
    aten.op(f"{_name}.Tensor {_name}.Scalar")(partial(_comparison, _function))

_TESTS = "abs isnan isinf isfinite logical_and logical_or logical_xor logical_not"
aten.table(from_numpy(_TESTS))


@aten.op("pow.Tensor_Scalar")
def _scalar_power(call: Call, x: Array, exponent: float) -> Any:
    """PyTorch takes a root for these exponents, which differs from `pow` at -inf and -0."""
    if abs(exponent) == 0.5:
        root = np.sqrt(call.cast(x))
        return root if exponent > 0 else 1 / root
    return _arithmetic(_power, call, x, exponent)


@aten.op("where.self where.ScalarSelf where.ScalarOther where.Scalar")
def _where(call: Call, condition: Array, chosen: Any, other: Any) -> Any:
    return np.where(condition, call.cast(chosen), call.cast(other))


@aten.op("masked_fill.Scalar masked_fill.Tensor")
def _masked_fill(call: Call, x: Array, mask: Array, value: Any) -> Any:
    return _where(call, mask, value, x)


@aten.op("to.dtype to.dtype_layout to.device to.other type_as _to_copy")
@torch.op("prims.convert_element_type")
def _to(call: Call, x: Array, *options: Any) -> Any:
    return converted(x, call.type)


@aten.op("dropout")
def _dropout(call: Call, x: Array, probability: float, training: bool) -> Array:
    call.require(not training or probability == 0, "training on, as it is then random")
    return x
