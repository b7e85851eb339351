"""The NumPy forms of scalar ops that NumPy lacks, or defines otherwise than MLIR."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ir.types import Array

_ERF_STEPS = 512
_ERF_REACH = 6


def extremum(pick: np.ufunc, greatest: bool) -> Callable[[Array, Array], Any]:
    """A minimum or maximum for which -0 is less than +0; NumPy leaves that open."""

    def ordered(a: Array, b: Array) -> Any:
        result = pick(a, b)
        zeros = (a == 0) & (b == 0)
        if not zeros.any():
            return result
        return np.where(zeros, a + b if greatest else -(-a - b), result)

    return ordered


def divide(a: Array, b: Array) -> Any:
    """Integer division that rounds toward zero."""
    return (a - np.fmod(a, b)) // b


def ceil_divide(a: Array, b: Array) -> Any:
    return a // b + (a % b != 0)


def multiply_high(bits: int) -> Callable[[Array, Array], Any]:
    """The upper half of a product of twice the width, signed or not as the operands are."""

    def high(a: Array, b: Array) -> Any:
        exact = object if bits > 32 else f"{a.dtype.kind}8"
        product = np.asarray(a).astype(exact) * np.asarray(b).astype(exact)
        return np.asarray(product >> bits, exact).astype(a.dtype)

    return high


def integer_power(base: Array, exponent: Array) -> Any:
    """With a negative exponent, only 1 and -1 give anything but 0."""
    power = np.power(base, np.where(exponent < 0, exponent & 1, exponent))
    return np.where((exponent < 0) & (base != 1) & (base != -1), 0, power)


def float_power(base: Array, exponent: Array) -> Any:
    magnitude = np.power(abs(base), exponent, dtype=np.float64)
    return np.where(np.signbit(base) & (exponent & 1 == 1), -magnitude, magnitude)


def bit_length(a: Array) -> Any:
    for shift in (1, 2, 4, 8, 16, 32):
        a = a | a >> shift
    return np.bitwise_count(a)


def trailing_zeros(a: Array) -> Any:
    return np.bitwise_count(~a & (a - 1))


def saturate(low: int, high: int) -> Callable[[Array], Any]:
    """Float to integer. Out of range MLIR leaves it open; this clamps, and NaN gives 0."""

    def to_integer(a: Array) -> Any:
        dtype = np.dtype(np.int64 if low else np.uint64)
        inside = np.where((a > low) & (a < float(high + 1)), a, 0).astype(dtype)
        clamped = np.where(a >= float(high + 1), dtype.type(high), inside)
        return np.where(a <= low, dtype.type(low), clamped)

    return to_integer


def round_half_away(a: Array) -> Any:
    whole = np.trunc(a)
    return np.where(abs(a - whole) >= 0.5, whole + np.sign(a), whole)


def fused_multiply_add(a: Array, b: Array, c: Array) -> Any:
    exact = np.float64 if a.dtype == np.float32 else np.longdouble
    return (np.multiply(a, b, dtype=exact) + c).astype(a.dtype)


def power_of_two(scale: Array) -> Any:
    """A block scale counts only with its exponent."""
    return (scale.astype(np.float32).view(np.uint32) & 0x7F800000).view(np.float32)


def erf(a: Array) -> Any:
    """A Taylor series about the nearest tabulated point, exact to the last bits of an f64."""
    x = np.fmin(abs(a), _ERF_REACH, dtype=np.float64)
    steps = np.rint(x * _ERF_STEPS)
    h, index = x - steps / _ERF_STEPS, steps.astype(np.intp)
    total = np.zeros_like(h)
    for coefficients in reversed(_erf_series()):
        total = total * h + coefficients[index]
    return np.where(np.isnan(a), a, np.copysign(total, a))


@cache
def _erf_series() -> list[Array]:
    x = np.arange(_ERF_REACH * _ERF_STEPS + 1) / _ERF_STEPS
    series = [np.array([math.erf(point) for point in x]), 2 / math.sqrt(math.pi) * np.exp(-x * x)]
    for n in range(4):  # From the differential equation y'' = -2xy'.
        series.append(-2 * (x * (n + 1) * series[n + 1] + n * series[n]) / ((n + 1) * (n + 2)))
    return series


def erfc(a: Array) -> Any:
    return np.vectorize(math.erfc, otypes=[np.float64])(a)


def make_complex(real: Array, imaginary: Array) -> Any:
    """`real + 1j * imaginary` would turn an infinite part into NaN."""
    result = np.empty(np.broadcast_shapes(real.shape, imaginary.shape), np.complex128)
    result.real, result.imag = real, imaginary
    return result
