"""StableHLO's and CHLO's element-wise ops. Where the specification is open, they follow XLA."""

import math
import re
from functools import partial
from typing import Any

import numpy as np

from ir.reference.frontends.arrays import as_signed, as_unsigned, converted, sigmoid
from ir.reference.frontends.dialect import Call, Function, chlo, from_numpy, stablehlo
from ir.reference.frontends.stablehlo_shapes import placed
from ir.scalar import convert, numerics
from ir.types import Array, bits_of

_DIRECTIONS = {
    "EQ": np.equal,
    "NE": np.not_equal,
    "LT": np.less,
    "LE": np.less_equal,
    "GT": np.greater,
    "GE": np.greater_equal,
}


def _divide(a: Array, b: Array) -> Any:
    """An integer divided by zero is all ones."""
    if a.dtype.kind in "fc":
        return a / b
    return np.where(b == 0, ~np.zeros_like(a), numerics.divide(a, b))


def _remainder(a: Array, b: Array) -> Any:
    return np.fmod(a, b) if a.dtype.kind == "f" else np.where(b == 0, a, np.fmod(a, b))


def _power(a: Array, b: Array) -> Any:
    return np.power(a, b) if a.dtype.kind in "fc" else numerics.integer_power(a, b)


def _extremum(pick: np.ufunc, a: Array, b: Array) -> Any:
    return numerics.extremum(pick, pick is np.maximum)(a, b) if a.dtype.kind == "f" else pick(a, b)


_BINARY: dict[str, Function] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": _divide,
    "remainder": _remainder,
    "power": _power,
    "maximum": partial(_extremum, np.maximum),
    "minimum": partial(_extremum, np.minimum),
    "atan2": np.atan2,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "shift_left": np.left_shift,
    "shift_right_arithmetic": lambda a, b: as_signed(a) >> as_signed(b),
    "shift_right_logical": lambda a, b: as_unsigned(a) >> as_unsigned(b),
    "complex": numerics.make_complex,
}
_OTHERS: dict[str, Function] = {
    **from_numpy("abs ceil floor sqrt cbrt log tan tanh real imag"),
    "negate": np.negative,
    "not": np.invert,
    "sign": lambda x: np.where(x == 0, x, np.sign(x)),
    "exponential": np.exp,
    "exponential_minus_one": np.expm1,
    "log_plus_one": np.log1p,
    "logistic": sigmoid,
    "sine": np.sin,
    "cosine": np.cos,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "round_nearest_even": np.rint,
    "round_nearest_afz": numerics.round_half_away,
    "is_finite": np.isfinite,
    "popcnt": lambda x: np.bitwise_count(as_unsigned(x)),
    "count_leading_zeros": lambda x: 8 * x.itemsize - numerics.bit_length(as_unsigned(x)),
    "select": np.where,
    "clamp": lambda low, x, high: np.minimum(np.maximum(x, low), high),
}
_BY_WIDTH = ("shift_right_arithmetic", "shift_right_logical", "popcnt", "count_leading_zeros")

ELEMENTWISE = frozenset(
    f"stablehlo.{name}"
    for name in (*_BINARY, *_OTHERS, "compare", "convert", "bitcast_convert", "constant", "return")
)
"""Ops that give the same on a whole array as on each of its elements."""


def _apply(name: str, function: Function, call: Call, *operands: Array) -> Any:
    if name in _BY_WIDTH:
        call.require(call.type.bits == 8 * operands[0].itemsize, f"{call.type.element} values")
    return function(*_aligned(call, *operands))


def _aligned(call: Call, *operands: Array) -> list[Array]:
    """A CHLO op may say where the dimensions of its smaller operand go."""
    dimensions = call.get("broadcast_dimensions") if call.op.dialect == "chlo" else None
    if not dimensions:
        return list(operands)
    rank = max(x.ndim for x in operands)
    return [x if x.ndim == rank else placed(x, dimensions, rank) for x in operands]


for _name, _function in (_BINARY | _OTHERS).items():
    stablehlo.op(_name)(partial(_apply, _name, _function))
for _name, _function in _BINARY.items():
    chlo.op(f"broadcast_{_name}")(partial(_apply, _name, _function))

chlo.table({
    **from_numpy("asin acos atan asinh acosh atanh sinh cosh tan"),
    "square": np.square,
    "conj": np.conj,
    "erf": numerics.erf,
    "erfc": numerics.erfc,
    "is_inf": np.isinf,
    "is_pos_inf": np.isposinf,
    "is_neg_inf": np.isneginf,
    "broadcast_select": np.where,
})  # fmt: skip
chlo.op("constant_like")(lambda call, x: np.full(x.shape, call["value"]))


def enum(text: str) -> str:
    """The `LT` of `#stablehlo<comparison_direction LT>`."""
    return str(re.findall(r"\w+", text)[-1])


@stablehlo.op("compare")
@chlo.op("broadcast_compare")
def _compare(call: Call, *operands: Array) -> Any:
    a, b = _aligned(call, *operands)
    kind = enum(call.get("compare_type", "NOTYPE"))
    if kind == "TOTALORDER" and a.dtype.kind == "f":
        a, b = total_order(a), total_order(b)
    return _DIRECTIONS[enum(call["comparison_direction"])](a, b)


def total_order(x: Array) -> Any:
    """Integers that sort as -NaN < -inf < -0 < +0 < +inf < +NaN."""
    bits = x.view(f"i{x.itemsize}")
    return np.where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)


@stablehlo.op("convert")
def _convert(call: Call, x: Array) -> Any:
    return converted(x, call.type)


@stablehlo.op("bitcast_convert")
def _bitcast_convert(call: Call, x: Array) -> Array:
    source, target = call.op.operands[0].type, call.type
    whole_bytes = all(bits_of(t.element) == 8 * t.dtype.itemsize for t in (source, target))
    call.require(whole_bytes, "elements that do not fill whole bytes")
    bits = np.ascontiguousarray(convert(x, source.element)).reshape(-1).view(target.dtype)
    if target.bits < source.bits:
        return bits.reshape(*x.shape, source.bits // target.bits)
    return bits.reshape(x.shape if target.bits == source.bits else x.shape[:-1])


@stablehlo.op("batch_norm_inference")
def _batch_norm(call: Call, x: Array, *vectors: Array) -> Any:
    scale, offset, mean, var = (placed(v, [call["feature_index"]], x.ndim) for v in vectors)
    return (x - mean) / np.sqrt(var + call["epsilon"]) * scale + offset


@stablehlo.op("batch_norm_training")
def _batch_norm_training(call: Call, x: Array, scale: Array, offset: Array) -> list[Array]:
    axes = tuple(axis for axis in range(x.ndim) if axis != call["feature_index"])
    call.require(math.prod(x.shape), "an empty input")
    mean, var = x.mean(axes, np.float64), x.var(axes, np.float64)
    return [_batch_norm(call, x, scale, offset, mean, var), mean, var]
