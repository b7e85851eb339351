"""What a verification is asked, and what it finds. All of it is plain data that pickles."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from ir.compare import Comparison
from ir.errors import InputError

UNCHANGED = "changes nothing"
"""The reason given for a step that leaves the IR as it is."""


class Verdict(StrEnum):
    """From best to worst."""

    EXACT = "exact"
    ROUNDING = "rounding"
    UNCHECKED = "unchecked"
    MISMATCH = "mismatch"


def worst_of(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=list(Verdict).index, default=Verdict.EXACT)


@dataclass(frozen=True)
class Options:
    """`inputs` are `--input` values. `rtol` or `atol` replaces the estimated rounding error."""

    backend: str = "auto"
    seed: int = 0
    function: str | None = None
    inputs: tuple[str, ...] = ()
    rtol: float | None = None
    atol: float | None = None

    def __post_init__(self) -> None:
        for tolerance in (self.rtol, self.atol):
            if tolerance is not None and not 0 <= tolerance < math.inf:
                raise InputError(f"a tolerance must be finite and not negative, unlike {tolerance}")


@dataclass(frozen=True)
class BadOp:
    """The first op whose value departs. `id` is its place in the snapshot after the step."""

    name: str
    line: int
    id: int
    label: str


@dataclass(frozen=True)
class OutputReport:
    """One output on one case. The errors are the largest distances from the f64 result."""

    function: str
    name: str
    type: str
    verdict: Verdict
    case: str
    error_before: float
    error_after: float
    worst: Comparison


@dataclass(frozen=True)
class StepVerdict:
    """`backend_fault` is set where a backend disagrees with the reference on the same IR."""

    index: int
    name: str
    verdict: Verdict
    reason: str = ""
    backend: str = "reference"
    outputs: tuple[OutputReport, ...] = ()
    function: str | None = None
    inputs: str = ""
    """For a mismatch: the inputs that show it."""
    first_bad_op: BadOp | None = None
    command: str = ""
    backend_fault: str = ""
