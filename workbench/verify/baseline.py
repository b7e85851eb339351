"""One version of a function with its cases, which later versions are compared with."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from ir import reference
from ir.compare import distance, same
from ir.errors import Fault, Unsupported
from ir.functions import Function
from ir.inputs.cases import Case, cases
from ir.inputs.edges import edge_cases
from ir.inputs.landmarks import Landmark, landmarks
from ir.snapshot import Snapshot
from ir.types import Array
from ir.values import type_name
from workbench.verify.judge import Finding, Judge, Original
from workbench.verify.results import Options, OutputReport, Verdict
from workbench.verify.signatures import output_change, parameter_change, refuse_demoted
from workbench.verify.trials import Memory, Output, Outputs, Trial


@dataclass(frozen=True)
class Agreement:
    """How a later version fared. `findings` and `outputs` are those of `case`."""

    verdict: Verdict
    reason: str = ""
    case: Case | None = None
    findings: dict[str, Finding] = field(default_factory=dict)
    outputs: tuple[OutputReport, ...] = ()
    fault: Fault | None = None


class Baseline:
    def __init__(
        self,
        snapshot: Snapshot,
        function: Function,
        given: Sequence[str],
        options: Options,
        memory: Memory,
    ) -> None:
        """Raises `Unsupported` or `Fault` if the function runs on none of its cases."""
        require_supported(function)
        self.function = function
        self.original = Original(snapshot, function)
        self._options, self._memory = options, memory
        self._cases = cases(function, given, options.seed)
        self._given = given
        self._edges: dict[tuple[Landmark, ...], list[Case]] = {}
        self._refused: set[Case] = set()
        self._dtypes = self._output_dtypes()

    def trials(self) -> Iterator[Trial]:
        """The cases, but for those that the function has been seen to fail on."""
        return (Trial(case, self._memory) for case in self._cases if case not in self._refused)

    def accepts(self, trial: Trial, *, wide: bool = True) -> bool:
        try:
            trial.outputs(self.function, wide=wide)
        except (Fault, Unsupported):
            self._refused.add(trial.case)
        return trial.case not in self._refused

    def runs(self, other: Function) -> bool:
        """Whether the reference can run another version. One that goes wrong does run."""
        try:
            require_supported(other)
            if parameter_change(self.function, other) is None:
                with suppress(Fault):
                    next(self.trials()).outputs(other)
        except Unsupported:
            return False
        return True

    def compare(self, candidate: Function, previous: Function) -> Agreement:
        """Compare on every case. The verdict is `exact` if it gives just what `previous` gives.

        Raises `Unsupported` if the candidate cannot be run.
        """
        require_supported(candidate)
        refuse_demoted(self.function, candidate)
        if change := parameter_change(self.function, candidate):
            return Agreement(Verdict.MISMATCH, f"changes its signature: {change}")
        kept: Agreement | None = None
        has_compared = False
        for trial in self._trials_against(candidate):
            is_exact_so_far = kept is None or kept.verdict is Verdict.EXACT
            is_exact = is_exact_so_far and self._is_same(trial, candidate, previous)
            if kept is None or not is_exact:
                found = self._judge(trial, candidate)
                if found is None:
                    continue
                if found.verdict is Verdict.MISMATCH:
                    return self._with_reports(found, trial, candidate, previous)
                if is_exact_so_far:
                    found = replace(found, verdict=Verdict.EXACT) if is_exact else found
                    kept = self._with_reports(found, trial, candidate, previous)
            # Where only a planted infinity gives a number, the program proper was not seen.
            if not has_compared and trial.case.family != "special":
                outputs = self._compared(trial.outputs(candidate))
                has_compared = any(output.has_numbers for output in outputs.values())
        if kept is None or not has_compared:
            why = "all its outputs are NaN, unset or empty" if self._dtypes else "it has no results"
            return Agreement(Verdict.UNCHECKED, f"was not compared: {why}")
        return kept

    def _trials_against(self, candidate: Function) -> Iterator[Trial]:
        """The usual cases, then those that aim at the landmarks of either version."""
        yield from self.trials()
        marks = landmarks(self.function, candidate)
        if marks not in self._edges and (usual := next(self.trials(), None)):
            found = edge_cases(self.function, usual.case, marks, self._given, self._options.seed)
            self._edges[marks] = list(found)
        edges = self._edges.get(marks, [])
        yield from (Trial(case, self._memory) for case in edges if case not in self._refused)

    def _output_dtypes(self) -> dict[str, np.dtype[np.generic]]:
        faults: list[Fault] = []
        for trial in self.trials():
            try:
                outputs = trial.outputs(self.function)
                return {name: output.values.dtype for name, output in outputs.items()}
            except Fault as fault:
                self._refused.add(trial.case)
                faults.append(fault)
        raise Fault(f"it fails on every input tried: {faults[0].cause}", faults[0].source)

    def _compared(self, outputs: Outputs) -> Outputs:
        """Bufferisation makes outputs of arguments that were none, and may scribble on them."""
        return {n: o for n, o in outputs.items() if n in self._dtypes or n.startswith("result")}

    def _is_same(self, trial: Trial, candidate: Function, previous: Function) -> bool:
        try:
            before, after = self._compared(trial.outputs(previous)), trial.outputs(candidate)
        except (Fault, Unsupported):
            return False
        return output_change(before, after) is None and all(
            _is_identical(before[name], after[name]) for name in before.keys() & after.keys()
        )

    def _judge(self, trial: Trial, candidate: Function) -> Agreement | None:
        """None if the case turns out not to suit the original."""
        if not self.accepts(trial):
            return None
        try:
            actual = trial.outputs(candidate)
            if change := output_change(self._placeholders(trial), actual):
                found = Agreement(Verdict.MISMATCH, f"changes its results: {change}", trial.case)
                return found if self._has_stable_shapes(trial) else None
            findings = {
                name: Judge(trial, self.original, name).judge(candidate, self._options)
                for name in trial.outputs(self.function, wide=True)
                if name in actual
            }
        except Fault as fault:
            found = Agreement(Verdict.MISMATCH, f"fails: {fault}", trial.case, fault=fault)
            return found if self.accepts(trial, wide=False) else None
        for name, finding in findings.items():
            if finding.cause:
                reason = f"{finding.cause.value}: in {name}, {finding}"
                return Agreement(Verdict.MISMATCH, reason, trial.case, findings)
        return Agreement(Verdict.ROUNDING, "", trial.case, findings)

    def _placeholders(self, trial: Trial) -> Outputs:
        """Arrays of the original's shapes and types, without the cost of running it plainly."""
        return {
            name: Output(np.broadcast_to(np.zeros((), self._dtypes.get(name)), output.values.shape))
            for name, output in trial.outputs(self.function, wide=True).items()
        }

    def _has_stable_shapes(self, trial: Trial) -> bool:
        """Where a shape depends on data, even the original's may depend on rounding."""
        if not self.accepts(trial, wide=False):
            return False
        return output_change(self._placeholders(trial), trial.outputs(self.function)) is None

    def _with_reports(
        self, found: Agreement, trial: Trial, candidate: Function, previous: Function
    ) -> Agreement:
        earlier: Outputs = {}
        with suppress(Fault, Unsupported):
            earlier = trial.outputs(previous)
        reports = []
        for name, finding in found.findings.items():
            expected = trial.outputs(self.function, wide=True)[name]
            before, after = earlier.get(name), trial.outputs(candidate)[name]
            verdict = Verdict.EXACT if before and _is_identical(before, after) else Verdict.ROUNDING
            report = OutputReport(
                function=self.function.name,
                name=name,
                type=type_name(after.values),
                verdict=Verdict.MISMATCH if finding.cause else verdict,
                case=trial.case.label,
                error_before=_largest_error(before, expected),
                error_after=_largest_error(after, expected),
                worst=finding.worst,
            )
            reports.append(report)
        return replace(found, outputs=tuple(reports))


def require_supported(function: Function) -> None:
    if ops := reference.unsupported_ops(function):
        raise Unsupported(f"{ops[0].name} cannot be run", ops[0].source)


def _is_identical(before: Output, after: Output) -> bool:
    """What was never set before may be anything now."""
    if before.values.shape != after.values.shape or before.nbytes != after.nbytes:
        return False
    agrees = same(before.values, after.values.view(before.values.dtype)) & _set(after)
    return bool((agrees | ~_set(before)).all())


def _largest_error(output: Output | None, expected: Output) -> float:
    if output is None or output.values.shape != expected.values.shape:
        return np.nan
    return float(distance(output.values, expected.values).max(initial=0.0, where=_set(expected)))


def _set(output: Output) -> Array:
    return np.array(True) if output.unset is None else ~output.unset
