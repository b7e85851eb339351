"""A verdict for each step of a trace, worked out when asked for and kept."""

import threading
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ir import reference
from ir.errors import Fault, PassError, Unsupported
from ir.functions import Function
from ir.model import Op
from ir.types import Array
from workbench.lineage import Lineage
from workbench.logged import Logged
from workbench.trace import Trace
from workbench.verify.backend_check import backend_fault, chosen_backend
from workbench.verify.blame import first_bad_op
from workbench.verify.checker import Check, Checker
from workbench.verify.repeat import describe_inputs, repeat_command
from workbench.verify.results import BadOp, Options, StepVerdict, Verdict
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

    def value_of(
        self, index: int, op_id: int, iteration: int = 0, *, inputs_of: int | None = None
    ) -> list[Array]:
        """An op's results after step `index`; empty if it does not run that often.

        The inputs are those that the verdict of step `inputs_of` reports on, by default `index`.
        """
        op = self.trace[index].after.ops[op_id]
        runs: list[list[Array]] = []

        def observe(ran: Op, operands: list[Any], results: list[Any]) -> None:
            if ran is op:
                wanted = results if len(runs) == iteration else []
                runs.append([np.array(r) for r in wanted if isinstance(r, np.ndarray | np.generic)])

        with self._lock:
            function = self._function_running(index, op)
            trial = self._shown_trial(index if inputs_of is None else inputs_of, function.name)
            with suppress(Fault):
                reference.run(function, trial.inputs_for(function), observer=observe)
        return runs[iteration] if iteration < len(runs) else []

    def counterpart(self, index: int, op_id: int) -> int | None:
        """The op one step earlier that this one is, or was made from."""
        origins = self._lineage.step(index).made_from(op_id)
        return origins[0].id if origins else None

    def _has_failed(self, index: int) -> bool:
        """For a log, this parses nothing."""
        stage = self.trace.stages[index - 1]
        if isinstance(stage, Logged):
            return stage.steps.log.dumps[stage.index].failed
        return isinstance(self.trace[index].error, PassError)

    def _verify(self, index: int) -> StepVerdict:
        found = StepVerdict(index, self.trace.names[index], Verdict.EXACT)
        if index and not self.trace.changed(index) and self._is_quiet(index):
            return replace(found, reason="changes nothing")
        step = self.trace[index]
        if isinstance(step.error, PassError | Fault):
            command = repeat_command(self.trace, index, self.options, None)
            return replace(found, verdict=Verdict.MISMATCH, reason=str(step.error), command=command)
        if step.error:
            return replace(found, verdict=Verdict.UNCHECKED, reason=str(step.error))
        if step.after is step.before:
            return replace(found, reason="changes nothing" if index else "")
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
        changes = self._lineage.diff(check.pair.earlier, found.index)
        op = first_bad_op(trial, check.pair.before, check.pair.after, changes, check.agreement)
        bad_op = BadOp(op.name, op.source.line, op.id, op.label) if op else None
        return replace(found, first_bad_op=bad_op, inputs=describe_inputs(trial))

    def _on_backend(self, found: StepVerdict, checks: list[Check]) -> StepVerdict:
        backend = chosen_backend(self.options.backend)
        if backend == "reference":
            return found
        snapshot = self.trace[found.index].after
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
