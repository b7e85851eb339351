"""Compare an array with the expected one. This file needs only NumPy, so a bundle can carry it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Comparison:
    """How many elements are wrong, and the one that is furthest beyond what is allowed."""

    size: int
    wrong: int = 0
    index: tuple[int, ...] = ()
    actual: complex = 0
    expected: complex = 0
    allowed: float = 0.0

    @property
    def ok(self) -> bool:
        return self.wrong == 0

    @property
    def error(self) -> float:
        return float(distance(np.array(self.actual), np.array(self.expected)))

    @property
    def element(self) -> str:
        return f"element {list(self.index)}" if self.index else "the value"

    def __str__(self) -> str:
        allowed = f" ± {self.allowed:.2g}" if self.allowed and np.isfinite(self.expected) else ""
        values = f"is {_show(self.actual)}, expected {_show(self.expected)}{allowed}"
        return f"{self.element} {values} ({self.wrong} of {self.size} wrong)"


def compare(actual: Array, expected: Array, allowed: Array | float = 0.0) -> Comparison:
    """Compare arrays of one shape. Where `allowed` is infinite, any value will do."""
    if actual.shape != expected.shape:
        raise ValueError(f"the shape is {actual.shape}, expected {expected.shape}")
    if actual.size == 0:
        return Comparison(0)
    errors = distance(actual, expected)
    limits = np.broadcast_to(allowed, errors.shape)
    wrong = int(np.count_nonzero(errors > limits))
    with np.errstate(all="ignore"):
        excess = np.divide(errors, limits, out=errors)
    excess[np.isnan(excess)] = 0.0
    index = np.unravel_index(np.argmax(excess), errors.shape)
    return Comparison(
        size=errors.size,
        wrong=wrong,
        index=tuple(map(int, index)),
        actual=widen(actual[index]).item(),
        expected=widen(expected[index]).item(),
        allowed=float(limits[index]),
    )


def distance(actual: Array, expected: Array) -> Array:
    """Each element's absolute error, in f64.

    It is 0 for equal values and for two NaNs, at least 1 for different integers, and infinite
    where a NaN or an infinity stands against anything else.
    """
    wide = np.complex128 if "c" in (actual.dtype.kind, expected.dtype.kind) else np.float64
    with np.errstate(all="ignore"):
        errors = np.asarray(np.subtract(actual, expected, dtype=wide))
        errors = np.asarray(np.abs(errors, out=errors if wide is np.float64 else None))
    if is_integer(expected):
        np.maximum(errors, 1.0, out=errors, where=actual != expected)
    if (undefined := np.isnan(errors)).any():
        errors[undefined] = np.where(same(actual, expected), 0.0, np.inf)[undefined]
    return errors


def same(left: Array, right: Array) -> Array:
    """Which elements are equal, taking any NaN as equal to any other."""
    with np.errstate(all="ignore"):
        equal = np.asarray(left == right)
        return equal if equal.all() else np.asarray(equal | ((left != left) & (right != right)))


def is_integer(array: Array) -> bool:
    return array.dtype.kind in "biu"


def widen(array: Array) -> Array:
    """Floats as f64 and complex numbers as two of them; integers as they are."""
    array = np.asarray(array)
    if is_integer(array):
        return array
    with np.errstate(invalid="ignore"):
        return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64, copy=False)


def _show(value: complex) -> str:
    return str(value).lower() if isinstance(value, int) else f"{value:.9g}"
