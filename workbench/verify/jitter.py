"""Estimate rounding error by experiment: run in f64, and disturb what each op would round.

How far the results move says how far rounding could move them, element by element and through
cancellation, thresholds and ties, with no error analysis of any one op.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ir.affine import Dim
from ir.functions import Function
from ir.model import Op
from ir.structured import structured
from ir.types import Array, Type
from workbench.verify.roundings import (
    Rounding,
    accumulates,
    accumulator_type,
    foldable_values,
    is_inexact,
    limits_of,
    may_sum,
    rounding_of,
)

_POOL_BITS = 16
_POOL = 1 << _POOL_BITS
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_GREATEST_JITTER = 0.5
_F64_JITTER = 1e-13
_FINEST_ROUNDOFF = 2.0**-49
"""A finer jitter would itself be rounded in f64, and more often down than up."""


@dataclass(frozen=True)
class Noise:
    """How hard to disturb a run. The strengths count unit roundoffs of each op's own type."""

    arithmetic: float
    """On every op that rounds. With 0, only as much as the f64 run itself may be off."""
    approximations: float = 0.0
    """On constants, which a pass may fold and round, and on functions such as `exp`."""
    terms: int | None = None
    """If set, sums may run in their worst order, and count as at least this long."""


class Jitter:
    """The `around` hook for one disturbed run. `longest` is the longest sum it has met."""

    def __init__(self, function: Function, noise: Noise, seed: int) -> None:
        self.longest = 1
        self._noise, self._seed = noise, seed
        self._rng = np.random.default_rng(seed)
        self._foldable = foldable_values(function) if noise.approximations else set()
        self._rounding_of = cache(rounding_of)

    def __call__(
        self, op: Op, operands: list[Any], compute: Callable[[list[Any]], list[Any]]
    ) -> list[Any]:
        rounding = self._rounding_of(op)
        if rounding is Rounding.NONE:
            return compute(operands)
        if rounding is Rounding.REDUCTION:
            return self._reduce(op, operands, compute)
        growth = self._growth(_composite_terms(operands)) if may_sum(op, rounding) else 1
        type = next(result.type for result in op.results if is_inexact(result.type))
        strength = self._strength(type) * growth
        disturbed = list(operands)
        for position in range(1 if "pow" in op.name else len(operands)):
            disturbed[position] = self._approximate_constant(op, position, operands[position])
            if rounding not in (Rounding.PRODUCT, Rounding.CONVERSION):
                disturbed[position] = self._shake(disturbed[position], strength)
        if "pow" in op.name and _is_float_array(exponent := operands[1]):
            # A whole exponent is exact, and must stay whole for a negative base.
            rounded = self._approximate_constant(op, 1, exponent)
            disturbed[1] = np.where(exponent == np.round(exponent), exponent, rounded)
        results = compute(disturbed)
        if rounding is Rounding.SUM:
            return results
        return [self._round(op, result, type, strength) for result in results]

    def _reduce(
        self, op: Op, operands: list[Any], compute: Callable[[list[Any]], list[Any]]
    ) -> list[Any]:
        """Disturbing the terms allows for cancellation, and the results for what builds up."""
        growth = self._growth(_reduction_terms(op, operands))
        strengths = [
            self._strength(accumulator_type(yielded)) * growth if accumulates(yielded) else 0.0
            for yielded in op.body.terminator.operands
        ]
        inputs = len(operands) - len(strengths)
        disturbed = [
            self._shake(self._approximate_constant(op, position, operand), max(strengths))
            for position, operand in enumerate(operands[:inputs])
        ]
        if op.results:
            return list(map(self._shake, compute(disturbed + operands[inputs:]), strengths))
        with _holding(operands, disturbed):
            compute(operands)
        for buffer, strength in zip(operands[inputs:], strengths, strict=True):
            buffer[...] = self._shake(buffer, strength)
        return []

    def _round(self, op: Op, result: Any, type: Type, strength: float) -> Any:
        if not _is_float_array(result):
            return result
        rounding = self._rounding_of(op)
        if rounding is Rounding.FUNCTION:
            # Functions of narrower types are worked out in f32.
            result = self._approximate(op, result, type.element if type.bits > 32 else "f32")
        if not self._noise.arithmetic:
            return self._shake(result, strength)
        _, smallest, largest = limits_of(type.element)
        size = np.abs(result)
        is_exact = result.astype(type.dtype) == result if rounding is Rounding.CONVERSION else False
        step = np.where(is_exact | (size == 0) | (size == np.inf), 0, np.maximum(size, smallest))
        result = result + step * self._draw(result.shape, strength)
        if rounding in (Rounding.FUNCTION, Rounding.CONVERSION):
            # Only these overflow by design. A sum or product overflows by the luck of its order.
            result = np.where(size > largest, result * np.inf, result)
        return np.asarray(result)

    def _strength(self, type: Type) -> float:
        roundoff = max(limits_of(type.element)[0], _FINEST_ROUNDOFF)
        return self._noise.arithmetic * roundoff or _F64_JITTER

    def _growth(self, terms: int) -> float:
        """One after another, the errors of `terms` additions pile up like a random walk."""
        self.longest = max(self.longest, terms)
        return 1.0 if self._noise.terms is None else math.sqrt(max(terms, self._noise.terms))

    def _shake(self, values: Any, strength: float) -> Any:
        if not strength or not _is_float_array(values):
            return values
        factors = self._draw(values.shape, strength)
        factors += 1
        return np.multiply(values, factors, out=None if values.dtype.kind == "c" else factors)

    def _draw(self, shape: tuple[int, ...], strength: float) -> Array:
        drawn = np.empty(math.prod(shape))
        for start in range(0, drawn.size, _POOL):
            piece, offset = drawn[start : start + _POOL], int(self._rng.random() * _POOL)
            np.multiply(
                _pool()[offset : offset + piece.size], min(strength, _GREATEST_JITTER), piece
            )
        return drawn.reshape(shape)

    def _approximate_constant(self, op: Op, position: int, values: Any) -> Any:
        operand = op.operands[position]
        if operand in self._foldable and is_inexact(operand.type) and _is_float_array(values):
            return self._approximate(op, values, operand.type.element)
        return values

    def _approximate(self, op: Op, values: Array, element: str) -> Array:
        """Equal values get equal errors, as they would: in a long sum, those do not average out."""
        if not self._noise.approximations:
            return values
        salt = np.uint64(hash((self._seed, op.id)) % 2**64)
        bits = np.real(values).astype(np.float32).view(np.uint32).astype(np.uint64)
        places = ((bits ^ salt) * _GOLDEN_RATIO) >> np.uint64(64 - _POOL_BITS)
        strength = min(self._noise.approximations * limits_of(element)[0], _GREATEST_JITTER)
        return np.asarray(values * (1 + strength * _pool()[places]))


@contextmanager
def _holding(operands: list[Any], disturbed: list[Any]) -> Iterator[None]:
    """An op reads a buffer itself and no copy, so put the disturbed inputs there for a while."""
    outputs, saved = operands[len(disturbed) :], []
    for buffer, contents in zip(operands, disturbed, strict=False):
        is_buffer = isinstance(buffer, np.ndarray) and buffer.flags.writeable
        if is_buffer and not any(np.may_share_memory(buffer, output) for output in outputs):
            saved.append((buffer, buffer.copy()))
            buffer[...] = contents
    try:
        yield
    finally:
        for buffer, contents in reversed(saved):
            buffer[...] = contents


@cache
def _pool() -> Array:
    """Sizes between a half and one, so that no single draw is too small to tell anything."""
    rng = np.random.default_rng(0)
    return np.copysign(rng.uniform(0.5, 1.0, 2 * _POOL), rng.standard_normal(2 * _POOL))


def _is_float_array(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "fcV"


def _reduction_terms(op: Op, operands: list[Any]) -> int:
    view = structured(op)
    assert view is not None
    sizes = {
        expression.position: size
        for indexing, operand in zip(view.maps, operands, strict=True)
        for expression, size in zip(indexing.results, np.shape(operand), strict=False)
        if isinstance(expression, Dim)
    }
    return math.prod(sizes.get(loop, 1) for loop in view.reductions)


def _composite_terms(operands: list[Any]) -> int:
    """A guess that errs on the long side: what it sums over is not known."""
    return max((operand.size for operand in operands if _is_float_array(operand)), default=1)
