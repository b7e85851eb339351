"""Choose what each version of a function is compared with.

That is the first snapshot that can run. After a wrong step it is the step before instead, so
that only the step at fault is blamed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from ir.errors import Fault, Unsupported, WorkbenchError
from ir.functions import Function, entry_points
from workbench.trace import Trace
from workbench.verify.baseline import Agreement, Baseline, require_supported
from workbench.verify.results import Options, Verdict, worst_of
from workbench.verify.signatures import parameter_change
from workbench.verify.trials import Memory
from workbench.verify.versions import Version

_CANNOT_RUN = (Unsupported, Fault)


@dataclass(frozen=True)
class Pair:
    """The two versions that a step is judged on. `before` is the function after step `earlier`."""

    baseline: Baseline
    earlier: int
    before: Function
    after: Function


@dataclass(frozen=True)
class Check:
    """One function across one step. There is no `pair` if nothing could be run."""

    name: str | None
    agreement: Agreement
    pair: Pair | None = None


class Checker:
    def __init__(self, trace: Trace, options: Options) -> None:
        self.memory = Memory()
        self.check = cache(self._check)
        self._trace, self._options = trace, options
        self._version_of = cache(Version)
        self._baseline = cache(self._make_baseline)
        self._compare = cache(Baseline.compare)

    def checks(self, index: int) -> Iterator[Check]:
        """One for each function that a step touched, up to the first that is wrong."""
        before, after = self.version(index - 1), self.version(index)
        names = self.names(index - 1)
        touched = [n for n in names if len(names) > 1 and not before.has_same_code(n, after)]
        for name in touched or names:
            yield (check := self.check(index, name))
            if check.agreement.verdict is Verdict.MISMATCH:
                return

    def decisive(self, index: int) -> Check:
        """The check that gives a step its verdict."""
        checks = list(self.checks(index))
        worst = worst_of(check.agreement.verdict for check in checks)
        nothing = Check(None, Agreement(Verdict.UNCHECKED, "there is no function to run"))
        return next((check for check in checks if check.agreement.verdict is worst), nothing)

    def is_wrong(self, index: int) -> bool | None:
        """Whether the IR after a step disagrees with the original; None if that cannot be told."""
        if isinstance(self._trace[index].error, Unsupported):
            return None
        verdicts = {self._against_first(index, name) for name in self.names(0)}
        if Verdict.MISMATCH in verdicts:
            return True
        return False if verdicts - {Verdict.UNCHECKED} else None

    def first_baseline(self, name: str, last: int) -> Baseline:
        """From the first step, up to `last`, at which the function runs."""
        failures: list[WorkbenchError] = []
        for index in range(last + 1):
            if (not index or self._trace.changed(index)) and name in self.version(index).functions:
                try:
                    return self._baseline_at(index, name)
                except _CANNOT_RUN as error:
                    failures.append(error)
        raise failures[-1]

    def names(self, index: int) -> list[str]:
        """The functions to check in the IR after a step."""
        version = self.version(index)
        if self._options.function is None:
            return version.entries
        name = entry_points(self._trace.start.root, self._options.function)[0].name
        return [name] if name in version.functions else []

    def version(self, index: int) -> Version:
        return self._version_of(self._trace[index].after)

    def given(self, version: Version, name: str) -> tuple[str, ...]:
        """The user's inputs, unless they are plainly meant for another function."""
        given = self._options.inputs
        fitting = [n for n in version.entries if len(version.functions[n].parameters) == len(given)]
        return given if self._options.function or name in fitting or not fitting else ()

    def _check(self, index: int, name: str) -> Check:
        pair = None
        try:
            found, pair = self._compare_across(index, name)
        except _CANNOT_RUN as error:
            found = Agreement(Verdict.UNCHECKED, f"was not run: {error}")
        except MemoryError:
            found = Agreement(Verdict.UNCHECKED, "was not run: it needs too much memory")
        return Check(name, replace(found, reason=found.reason and f"@{name} {found.reason}"), pair)

    def _compare_across(self, index: int, name: str) -> tuple[Agreement, Pair | None]:
        after = self._successor(index - 1, index, name)
        if after is None:
            return Agreement(Verdict.MISMATCH, "is gone"), None
        baseline = self.first_baseline(name, index - 1)
        earlier, before = self._last_runnable(baseline, index)
        if parameter_change(baseline.function, before):
            baseline = self._baseline_at(earlier, name)
        found = self._compare(baseline, after, before)
        if found.verdict is Verdict.MISMATCH and self._is_wrong_already(baseline, before):
            baseline = self._baseline_at(earlier, name)
            found = self._compare(baseline, after, before)
            note = "is compared with the step before, as an earlier step is wrong"
            found = replace(found, reason=found.reason or note)
        if found.verdict is Verdict.MISMATCH and earlier < index - 1:
            doubt = f"; the fault may lie in any step after {earlier}, as those cannot be run"
            found = replace(found, reason=found.reason + doubt)
        if after.name != name:
            found = replace(found, reason=found.reason or f"is now called @{after.name}")
        return found, Pair(baseline, earlier, before, after)

    def _is_wrong_already(self, baseline: Baseline, before: Function) -> bool:
        if before is baseline.function:
            return False
        return self._compare(baseline, before, baseline.function).verdict is Verdict.MISMATCH

    def _against_first(self, index: int, name: str) -> Verdict:
        try:
            after = self._successor(0, index, name)
            if after is None:
                return Verdict.MISMATCH
            baseline = self.first_baseline(name, index)
            return self._compare(baseline, after, baseline.function).verdict
        except (*_CANNOT_RUN, MemoryError):
            return Verdict.UNCHECKED

    def _successor(self, earlier: int, index: int, name: str) -> Function | None:
        version = self.version(earlier)
        after = self.version(index).successor_of(version.functions[name], version)
        if after:
            require_supported(after)
        return after

    def _last_runnable(self, baseline: Baseline, index: int) -> tuple[int, Function]:
        for earlier in range(index - 1, 0, -1):
            function = self.version(earlier).functions.get(baseline.function.name)
            is_read = not isinstance(self._trace[earlier].error, Unsupported)
            if function is baseline.function or (function and is_read and baseline.runs(function)):
                return earlier, function or baseline.function
        return 0, baseline.function

    def _baseline_at(self, index: int, name: str) -> Baseline:
        found = self._baseline(self.version(index), name)
        if isinstance(found, WorkbenchError):
            raise found
        return found

    def _make_baseline(self, version: Version, name: str) -> Baseline | WorkbenchError:
        function, given = version.functions[name], self.given(version, name)
        try:
            return Baseline(version.snapshot, function, given, self._options, self.memory)
        except _CANNOT_RUN as error:
            return error.with_traceback(None)
