"""Decide whether one function gives what another gives, on one case.

An element that differs by more than its last digits is asked two questions.

1. Meaning: do both functions agree when both run in f64? Order of evaluation hardly matters
   there, so even N against N - 1 shows.
2. Precision: is the new function much more sensitive to rounding than the old one would be in
   its worst order? A sum of squares is, and so is a narrowed accumulator; a reordered sum is not.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np

from ir.compare import Comparison, compare, distance, is_integer, same, widen
from ir.errors import Fault, Unsupported, WorkbenchError
from ir.functions import Function, entry_points
from ir.inputs.cases import LARGE
from ir.snapshot import Snapshot
from ir.types import Array
from passes.to_linalg import needs_lowering, runnable
from workbench.verify.jitter import Jitter, Noise
from workbench.verify.results import Options
from workbench.verify.roundings import limits_of_dtype
from workbench.verify.trials import Output, Trial

_SAMPLES = 16
"""Enough that a right element stays unexplained about once in a billion."""
_FIRST_SAMPLES = 4
_LONGEST = "longest sum"
_MARGIN = 8.0
_HOPELESS = 100.0
_LAST_DIGITS = 3.0
_MEANING = Noise(arithmetic=0.0, approximations=4.0, terms=1)
_BEST_ORDER = Noise(arithmetic=_MARGIN)
_AS_WRITTEN = Noise(arithmetic=1.0, terms=1)


class Cause(Enum):
    MEANING = "computes something else"
    PRECISION = "loses precision"
    UNSET = "reads memory that was never set"
    TOLERANCE = "is outside the given tolerance"


@dataclass(frozen=True)
class Finding:
    """`cause` is None where the output is right."""

    worst: Comparison
    cause: Cause | None = None

    def __str__(self) -> str:
        if self.cause is not Cause.UNSET:
            return str(self.worst)
        return f"{self.worst.element} is unset ({self.worst.wrong} of {self.worst.size} are)"


@dataclass(frozen=True)
class Original:
    """The function to agree with."""

    snapshot: Snapshot
    function: Function

    @cached_property
    def forms(self) -> list[Function]:
        """How a framework's op rounds is not specified, so its usual lowering counts too."""
        with suppress(WorkbenchError):
            if needs_lowering(self.snapshot):
                lowered = entry_points(runnable(self.snapshot).root, self.function.name)
                return [self.function, *lowered]
        return [self.function]


class Judge:
    """Judges one output. `allowed` only grows, until it covers the errors or reasons run out."""

    def __init__(self, trial: Trial, original: Original, name: str) -> None:
        self._trial, self._original, self._name = trial, original, name
        truth = trial.outputs(original.function, wide=True)[name]
        self.expected = truth.values
        self.allowed = np.zeros(self.expected.shape)
        if truth.unset is not None:
            self.allowed[truth.unset] = np.inf

    def judge(self, candidate: Function, options: Options) -> Finding:
        output = self._trial.outputs(candidate)[self._name]
        actual = self._as_expected(output.values)
        if unset := self._newly_unset(output, actual):
            return Finding(unset, Cause.UNSET)
        errors = distance(actual, self.expected)
        cause = None
        if options.rtol is None and options.atol is None:
            self._allow_last_digits(actual.dtype)
            cause = self._explain(candidate, actual, errors)
        elif not self._is_within_tolerance(actual, errors, options):
            cause = Cause.TOLERANCE
        return Finding(compare(actual, self.expected, self.allowed), cause)

    def allow_any_order(self, samples: int = _SAMPLES, errors: Array | None = None) -> None:
        """Allow what any faithful way to run the original may give, or enough to cover `errors`."""
        own = self._own_values()
        self._allow_last_digits(own.dtype)
        self._allow(2 * distance(own, self.expected))
        needed = np.full(self.allowed.shape, np.inf) if errors is None else errors
        self._stretch(needed, self._original.forms, Noise(_MARGIN, terms=1), samples)

    def _explain(self, candidate: Function, actual: Array, errors: Array) -> Cause | None:
        if self._covers(errors):
            return None
        own = self._own_values()
        self._allow(errors, where=same(actual, own))
        if self._covers(errors):
            return None
        floor = self.allowed.copy()
        if not self._means_the_same(candidate, errors):
            return Cause.MEANING
        self.allowed = floor
        self._allow(2 * distance(own, self.expected))
        return None if self._is_as_precise(candidate, errors) else Cause.PRECISION

    def _means_the_same(self, candidate: Function, errors: Array) -> bool:
        drift = np.minimum(errors, self._drift(candidate))
        if self._stretch(drift, [self._original.function], _MEANING, _FIRST_SAMPLES):
            return True  # The original's samples serve every step, so they are the cheaper.
        if self._stretch(drift, [self._original.function, candidate], _MEANING, _SAMPLES):
            return True
        self._allow(errors, where=drift <= self.allowed)
        return False

    def _drift(self, candidate: Function) -> Array:
        """How far apart the two f64 runs are. Without rounding, an index or size may go wrong."""
        with suppress(Fault):
            wide = self._trial.outputs(candidate, wide=True)[self._name].values
            if wide.shape == self.expected.shape:
                return distance(self._as_expected(wide), self.expected)
        return np.array(np.inf)

    def _is_as_precise(self, candidate: Function, errors: Array) -> bool:
        if self._stretch(errors, [self._original.function], _BEST_ORDER, _FIRST_SAMPLES):
            return True
        originals = self._original.forms
        first, second = (self._sample(candidate, _AS_WRITTEN, seed) for seed in (-1, -2))
        sensitivity = np.where(errors > self.allowed, np.maximum(first[0], second[0]), 0.0)
        worst_order = Noise(_MARGIN, terms=first[1])
        tolerated = self._spread(sensitivity, originals, worst_order, _SAMPLES)
        self._allow(errors, where=sensitivity <= tolerated)
        return self._stretch(errors, originals, _BEST_ORDER, _SAMPLES)

    def _is_within_tolerance(self, actual: Array, errors: Array, options: Options) -> bool:
        if not is_integer(actual):
            self._allow((options.atol or 0.0) + (options.rtol or 0.0) * self._magnitudes())
        if (errors > self.allowed).any():
            self._allow(errors, where=same(actual, self._own_values()))
        return self._covers(errors)

    def _covers(self, errors: Array) -> bool:
        return not (errors > self.allowed).any()

    def _stretch(
        self, errors: Array, functions: Sequence[Function], noise: Noise, samples: int
    ) -> bool:
        """Allow what jitter does to `functions`; say whether that covers `errors`."""
        if (is_open := errors > self.allowed).any():
            self._allow(self._spread(np.where(is_open, errors, 0.0), functions, noise, samples))
        return self._covers(errors)

    def _spread(
        self, needed: Array, functions: Sequence[Function], noise: Noise, samples: int
    ) -> Array:
        """The furthest that jitter moves each element, sampled until that is as far as `needed`."""
        spread = np.zeros(needed.shape)
        for seed in range(samples):
            if seed == _FIRST_SAMPLES and self._is_hopeless(needed, spread):
                break
            for function in functions:
                if not (needed > spread).any():
                    return spread
                np.maximum(spread, self._sample(function, noise, seed)[0], out=spread)
        return spread

    def _is_hopeless(self, needed: Array, spread: Array) -> bool:
        """Where runs are slow, give up on an output most of which is nowhere near explained."""
        is_slow = sum(array.size for array in self._trial.inputs) > LARGE
        return is_slow and bool(np.mean(needed > _HOPELESS * spread) > 0.5)

    def _sample(self, function: Function, noise: Noise, seed: int) -> tuple[Array, int]:
        """How far one disturbed run moves each element, and the longest sum that it met."""
        key = (self._trial.case, function, noise, seed)
        moved = self._trial.memory.recall(key, lambda: _disturb(self._trial, function, noise, seed))
        shift = moved.get(self._name)
        if shift is None or shift.shape != self.allowed.shape:
            shift = np.zeros(self.allowed.shape)
        return shift, int(moved[_LONGEST])

    def _newly_unset(self, output: Output, actual: Array) -> Comparison | None:
        if output.unset is None:
            return None
        found = compare(output.unset, np.zeros_like(output.unset), self.allowed)
        if found.ok:
            return None
        values = (widen(array[found.index]).item() for array in (actual, self.expected))
        return Comparison(found.size, found.wrong, found.index, *values)

    def _own_values(self) -> Array:
        return self._trial.outputs(self._original.function)[self._name].values

    def _as_expected(self, values: Array) -> Array:
        return values.view(self.expected.dtype) if is_integer(values) else values

    def _magnitudes(self) -> Array:
        sizes = np.asarray(np.abs(widen(self.expected)))
        sizes[~np.isfinite(sizes)] = 0.0
        return sizes

    def _allow_last_digits(self, dtype: np.dtype[np.generic]) -> None:
        if not is_integer(self.expected):
            roundoff, smallest, _ = limits_of_dtype(dtype)
            sizes = self._magnitudes()
            np.maximum(sizes, smallest, out=sizes)
            sizes *= _LAST_DIGITS * roundoff
            self._allow(sizes)

    def _allow(self, errors: Array, where: Array | bool = True) -> None:
        np.maximum(self.allowed, errors, out=self.allowed, where=where)


def _disturb(trial: Trial, function: Function, noise: Noise, seed: int) -> dict[str, Array]:
    jitter = Jitter(function, noise, seed % 2**32)
    try:
        with np.errstate(all="ignore"):
            disturbed = trial.run(function, wide=True, around=jitter)
        centre = trial.outputs(function, wide=True)
    except (Fault, Unsupported):
        disturbed = centre = {}  # The jitter tripped an assertion, which says nothing of values.
    return {_LONGEST: np.array(jitter.longest)} | {
        name: distance(output.values, centre[name].values)
        for name, output in disturbed.items()
        if name in centre and output.values.shape == centre[name].values.shape
    }
