"""IREE's `check.expect_*` ops, as `iree-check-module` judges them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ir.compare import same
from ir.errors import Source
from ir.model import Op
from ir.reference.limits import spell_shape
from ir.reference.literals import literal
from ir.reference.unset import compact
from ir.types import Array

_KINDS = ("true", "false", "all_true", "eq", "eq_const", "almost_eq", "almost_eq_const")
CHECK_OPS = tuple(f"check.expect_{kind}" for kind in _KINDS)
_DEFAULT_ATOL = 1e-4
_CHUNK = 2**16


class Check(NamedTuple):
    source: Source
    passed: bool
    message: str
    is_unset: bool = False
    """Whether it failed because it was given elements that were never set."""


def evaluate_check(op: Op, arrays: Sequence[Array]) -> Check:
    """Judge a check, given the values of its operands (without the device, if it names one)."""
    actual = np.asarray(arrays[0])
    if op.name.endswith(("true", "false")):
        wanted = op.name.endswith("true")
        problem = "" if ((actual != 0) == wanted).all() else f"not {str(wanted).lower()}"
    else:
        is_constant = op.name.endswith("_const")
        expected = (
            literal(op.attributes["value"], op.operands[-1].type) if is_constant else arrays[1]
        )
        problem = _difference(op, actual, np.asarray(expected))
    return Check(op.source, not problem, f"{op.name}: {problem or 'passed'}")


def _difference(op: Op, actual: Array, expected: Array) -> str:
    if actual.shape != expected.shape:
        return f"the shape is {spell_shape(actual.shape)}, expected {spell_shape(expected.shape)}"
    actual, expected = np.broadcast_arrays(compact(actual), compact(expected))
    flags: Any = ["external_loop", "buffered", "zerosize_ok"]
    with np.nditer([actual, expected], flags, order="C", buffersize=_CHUNK) as chunks:
        for got, wanted in chunks:
            if not (agrees := _agrees(op, got, wanted)).all():
                at = int(agrees.argmin())
                index = list(map(int, np.unravel_index(chunks.iterindex + at, actual.shape)))
                return f"element {index} is {got[at]!s}, expected {wanted[at]!s}"
    return ""


def _agrees(op: Op, actual: Array, expected: Array) -> Array:
    if "almost" not in op.name:  # Equal bytes pass too, so NaN may be expected.
        return same(actual, expected)
    atol, rtol = op.attributes.get("atol", _DEFAULT_ATOL), op.attributes.get("rtol", 0.0)
    exact = np.complex128 if actual.dtype.kind == "c" else np.float64
    return np.isclose(actual.astype(exact), expected.astype(exact), rtol, atol, equal_nan=True)
