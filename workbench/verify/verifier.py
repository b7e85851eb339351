"""A verdict for each step of a trace, worked out when asked for and kept."""

import threading
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ir import reference
from ir.diff import Diff, diff
from ir.errors import Fault, PassError, Unsupported
from ir.functions import Function
from ir.model import Op
from ir.snapshot import Snapshot
from ir.types import Array
from workbench.lineage import Lineage
from workbench.logged import Logged
from workbench.trace import Trace
from workbench.verify.backend_check import backend_fault, chosen_backend
from workbench.verify.blame import first_bad_op
from workbench.verify.checker import Check, Checker
from workbench.verify.repeat import describe_inputs, repeat_command
from workbench.verify.results import UNCHANGED, BadOp, Options, StepVerdict, Verdict
from workbench.verify.search import first_wrong
from workbench.verify.trials import Trial


class Verifier:
    """Steps are named by their index in the trace. Safe to use from several threads."""

    def __init__(self, trace: Trace, options: Options | None = None) -> None:
        self.trace = trace
        self.options = options or Options()
        self.checker = Checker(trace, self.options)
        self._lineage = Lineage(trace)
        self._lock = threading.RLock()
        self._step = cache(self._verify)

    def step(self, index: int) -> StepVerdict:
        with self._lock:
            return self._step(range(len(self.trace))[index])

    def first_bad(self) -> StepVerdict | None:
        """The first mismatch, by bisection. None if no pass failed and the end result is right."""
        steps = range(1, len(self.trace))
        failed = [index for index in steps if self._has_failed(index)][:1]
        changed = [i for i in steps[: failed[0] if failed else None] if self.trace.changed(i)]
        with self._lock:
            wrong = first_wrong(changed, self.checker.is_wrong)
        found = (self.step(index) for index in [wrong, *failed] if index is not None)
        return next((step for step in found if step.verdict is Verdict.MISMATCH), None)

    def arrays(self, index: int, output: int) -> tuple[Array, Array, Array]:
        """The f64 result, and the values before and after a step, of `step(index).outputs[n]`."""
        report = self.step(index).outputs[output]
        with self._lock:
            check = self.checker.check(index, report.function)
            assert check.pair and check.agreement.case
            trial = Trial(check.agreement.case, self.checker.memory)
            return (
                trial.outputs(check.pair.baseline.function, wide=True)[report.name].values,
                trial.outputs(check.pair.before)[report.name].values,
                trial.outputs(check.pair.after)[report.name].values,
            )

    def values_at(
        self, index: int, op_id: int, iteration: int = 0, *, inputs_of: int | None = None
    ) -> tuple[list[Array | None], list[Array | None], int]:
        """The operands and results of an op after step `index`, and how often it runs.

        None stands for what is no array. The inputs are those that the verdict of step
        `inputs_of` reports on, by default those of `index`.
        """
        kept: list[list[Array | None]] = [[], []]
        runs = 0

        def observe(ran: Op, operands: list[Any], results: list[Any]) -> None:
            nonlocal runs
            if ran is op:
                if runs == iteration:
                    kept[:] = list(map(_lasting, operands)), list(map(_lasting, results))
                runs += 1

        with self._lock:
            op = _twin(self.trace[index].after, op_id, self.checker.version(index).snapshot)
            function = self._function_running(index, op)
            trial = self._shown_trial(index if inputs_of is None else inputs_of, function.name)
            with suppress(Fault):
                inputs = trial.inputs_for(function)
                reference.run(function, inputs, observer=observe, calls=trial.case.calls)
        return kept[0], kept[1], runs

    def _has_failed(self, index: int) -> bool:
        """For a log, this parses nothing."""
        stage = self.trace.stages[index - 1]
        if isinstance(stage, Logged):
            return stage.steps.log.dumps[stage.index].failed
        return isinstance(self.trace[index].error, PassError)

    def _verify(self, index: int) -> StepVerdict:
        found = StepVerdict(index, self.trace.names[index], Verdict.EXACT)
        if index and not self.trace.changed(index) and self._is_quiet(index):
            return replace(found, reason=UNCHANGED)
        step = self.trace[index]
        if isinstance(step.error, PassError | Fault):
            command = repeat_command(self.trace, index, self.options, None)
            return replace(found, verdict=Verdict.MISMATCH, reason=str(step.error), command=command)
        if step.error:
            return replace(found, verdict=Verdict.UNCHECKED, reason=str(step.error))
        if step.after is step.before:
            return replace(found, reason=UNCHANGED if index else "")
        checks, decisive = list(self.checker.checks(index)), self.checker.decisive(index)
        found = replace(
            found,
            verdict=decisive.agreement.verdict,
            reason=decisive.agreement.reason,
            outputs=tuple(report for check in checks for report in check.agreement.outputs),
        )
        if found.verdict is Verdict.MISMATCH:
            return self._explain(found, decisive)
        return self._on_backend(found, checks)

    def _is_quiet(self, index: int) -> bool:
        if isinstance(self.trace.stages[index - 1], Logged):
            return not self._has_failed(index)
        return self.trace[index].error is None

    def _explain(self, found: StepVerdict, check: Check) -> StepVerdict:
        several = len(self.checker.version(0).entries) > 1 and check.name in self.checker.names(0)
        name = check.name if several else self.options.function
        command = repeat_command(self.trace, found.index, self.options, name)
        found = replace(found, function=check.name, command=command)
        if check.agreement.case is None or check.pair is None:
            return found
        trial = Trial(check.agreement.case, self.checker.memory)
        changes = self._changes(check.pair.earlier, found.index)
        op = first_bad_op(trial, check.pair.before, check.pair.after, changes, check.agreement)
        op = op and _twin(changes.after, op.id, self.trace[found.index].after)
        bad_op = BadOp(op.name, op.source.line, op.id, op.label) if op else None
        return replace(found, first_bad_op=bad_op, inputs=describe_inputs(trial))

    def _changes(self, earlier: int, index: int) -> Diff:
        """Between the two modules that were run."""
        before, after = (self.checker.version(step).snapshot for step in (earlier, index))
        if before is self.trace[earlier].after and after is self.trace[index].after:
            return self._lineage.diff(earlier, index)
        return diff(before, after, ())

    def _on_backend(self, found: StepVerdict, checks: list[Check]) -> StepVerdict:
        backend = chosen_backend(self.options.backend)
        if backend == "reference":
            return found
        snapshot = self.checker.version(found.index).snapshot
        faults = (
            backend_fault(trial, snapshot, check.pair.after, backend)
            for check in checks
            if check.pair
            for trial in check.pair.baseline.trials()
        )
        try:
            return replace(found, backend=backend, backend_fault=next(filter(None, faults), ""))
        except Unsupported as error:
            reason = f"the {backend} backend cannot run it: {error}"
            return replace(found, verdict=Verdict.UNCHECKED, reason=reason)

    def _function_running(self, index: int, op: Op) -> Function:
        version = self.checker.version(index)
        entries = [version.functions[n] for n in self.checker.names(index) or version.entries]
        if not entries:
            raise Unsupported("there is no function to run", op.source)
        around = set(op.ancestors())
        return next((entry for entry in entries if entry.op in around), entries[0])

    def _shown_trial(self, index: int, name: str) -> Trial:
        step = self.trace[index]
        is_checked = step.after is not step.before and name in self.checker.names(index - 1)
        if is_checked and (case := self.checker.check(index, name).agreement.case):
            return Trial(case, self.checker.memory)
        return next(self.checker.first_baseline(name, index).trials())


def _lasting(value: Any) -> Array | None:
    """A writeable array may yet be updated in place."""
    if not isinstance(value, np.ndarray | np.generic):
        return None
    return np.array(value, copy=value.flags.writeable or None)


def _twin(snapshot: Snapshot, op_id: int, other: Snapshot) -> Op:
    """The same op in `other`, which is the module itself or has some ops spelled out."""
    op = snapshot.ops[op_id]
    if other is snapshot:
        return op
    written_there = [twin for twin in other.ops if twin.source == op.source] or [other.root]
    return next((twin for twin in written_there if twin.name == op.name), written_there[0])
