"""Results that MLIR calls poison: a machine gives some value, and a pass may give any other.

A plain run gives the machine's value. A wide run, which says what is right, leaves them unset.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from ir.model import Op
from ir.types import Array

Rule = Callable[[Sequence[Array], Array], Any]
"""From an op's operands and its result, to where that result is poison."""

_EXACT = {"arith.addi": np.add, "arith.subi": np.subtract, "arith.muli": np.multiply}


def poison_rules(op: Op) -> list[Rule]:
    """One for each promise that the op makes about its operands."""
    spelled = " ".join(str(op.attributes.get(name, "")) for name in ("fastmath", "overflowFlags"))
    flags = set(re.findall(r"\w+", spelled))
    rules: list[Rule] = []
    if op.name != "arith.select":
        if flags & {"nnan", "fast"}:
            rules.append(partial(_holds, np.isnan))
        if flags & {"ninf", "fast"}:
            rules.append(partial(_holds, np.isinf))
    if op.name in _EXACT:
        promised = [flag == "nsw" for flag in ("nsw", "nuw") if flag in flags]
        rules += [partial(_wraps, op, is_signed) for is_signed in promised]
    if op.name in ("arith.fptosi", "arith.fptoui"):
        rules.append(partial(_does_not_fit, op))
    return rules


def _holds(test: np.ufunc, operands: Sequence[Array], result: Array) -> Any:
    return reduce(np.logical_or, map(test, [*operands, result]))


def _wraps(op: Op, is_signed: bool, operands: Sequence[Array], result: Array) -> Any:
    """A result that wrapped is a multiple of 2^bits from the true one, which f64 can tell."""
    bits = op.result.type.bits
    left, right, given = (_number(value, bits, is_signed) for value in (*operands, result))
    return np.abs(_EXACT[op.name](left, right) - given) > 2.0 ** (bits - 1)


def _number(value: Array, bits: int, is_signed: bool) -> Any:
    number = np.asarray(value, np.float64)
    return number if is_signed else np.where(number < 0, number + 2.0**bits, number)


def _does_not_fit(op: Op, operands: Sequence[Array], result: Array) -> Any:
    bits = op.result.type.bits
    least = -(2.0 ** (bits - 1)) if op.name == "arith.fptosi" else 0.0
    whole = np.trunc(np.asarray(operands[0], np.float64))
    return ~((whole >= least) & (whole < least + 2.0**bits))
