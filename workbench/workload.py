"""One function followed through a trace on one set of inputs, ready to be timed or bundled."""

import zlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gpu.machine import as_bytes
from gpu.plan import Action, Launch, Plan, Target, Upload
from ir.errors import Fault, PassError, Unsupported, WorkbenchError
from ir.functions import Function
from ir.inputs.cases import Case, first_case
from ir.snapshot import Snapshot
from workbench.backends import choose_function, kernel_source
from workbench.trace import Trace
from workbench.verify.judge import Judge, Original
from workbench.verify.results import Options
from workbench.verify.signatures import output_change, parameter_change
from workbench.verify.trials import Memory, Trial
from workbench.verify.versions import Version


@dataclass(frozen=True)
class Program:
    """The function after one step. With no `plan`, it cannot or must not be launched."""

    snapshot: Snapshot
    function: Function | None = None
    case: Case | None = None
    plan: Plan | None = None
    problem: str = ""
    is_wrong: bool = False


class Workload:
    def __init__(
        self,
        trace: Trace,
        target: Target,
        function: str | None = None,
        inputs: Sequence[str] = (),
        seed: int = 0,
    ) -> None:
        self.trace, self.target = trace, target
        self._start = Version(trace.start)
        self.function = choose_function(self._start.snapshot, function)
        self._given, self._seed = inputs, seed
        self._memory = Memory()
        self._programs: dict[Snapshot, Program] = {}
        self._first_with: dict[Hashable, int] = {}

    def program(self, index: int) -> Program:
        step = self.trace[index]
        if step.error:
            is_wrong = isinstance(step.error, PassError | Fault)
            return Program(step.after, problem=str(step.error), is_wrong=is_wrong)
        if step.after not in self._programs:
            self._programs[step.after] = self._prepare(step.after)
        return self._programs[step.after]

    def plan(self, index: int) -> Plan | None:
        return self.program(index).plan

    def same_as(self, index: int) -> int | None:
        """A step asked about before, whose plan does just what this one's does."""
        plan = self.plan(index)
        first = self._first_with.setdefault(_effect(plan), index) if plan else index
        return None if first == index else first

    def trial(self, program: Program) -> Trial:
        """The reference's view of a program that has a plan."""
        assert program.case
        return Trial(program.case, self._memory)

    def case_of(self, usual: Case) -> Case:
        """The inputs as arrays, so that they are made only once."""
        return Case(usual.family, tuple(usual.arrays()), usual.label)

    @cached_property
    def _case(self) -> Case:
        return self.case_of(first_case(self.function, self._given, self._seed))

    def _prepare(self, snapshot: Snapshot) -> Program:
        version = self._start if snapshot is self.trace.start else Version(snapshot)
        try:
            function = version.successor_of(self.function, self._start)
            if function is None:
                return Program(snapshot, problem=f"@{self.function.name} is gone", is_wrong=True)
            case = self._case
            if parameter_change(self.function, function):
                case = self.case_of(first_case(function, seed=self._seed))
            trial = Trial(case, self._memory)
            problem, is_wrong = self._judge(function, trial)
            plan = kernel_source(snapshot, function.name, trial.inputs, self.target)
        except Fault as fault:
            # If the original fails too on inputs that were guessed, the guess may be at fault.
            is_guessed = bool(self.function.parameters) and not self._given
            is_wrong = not is_guessed or (version is not self._start and bool(self.plan(0)))
            return Program(snapshot, problem=f"fails: {fault}", is_wrong=is_wrong)
        except Unsupported as error:
            return Program(snapshot, problem=f"was not run: {error}")
        return Program(version.snapshot, function, case, plan, problem, is_wrong)

    def _judge(self, function: Function, trial: Trial) -> tuple[str, bool]:
        """Run the reference, which raises a `Fault` where kernels must not be launched."""
        try:
            outputs = trial.outputs(function)
        except Unsupported as error:
            return f"the reference cannot run it: {error}", False
        if not any(
            out.has_numbers for name, out in outputs.items() if not name.startswith("check")
        ):
            return "was not checked: it has no outputs, or they are all NaN or unset", False
        if function == self.function:
            return "", False
        if trial.case is not self._case:
            return "takes other inputs than step 0, and was not compared with it", False
        try:
            originals = trial.outputs(self.function)
        except WorkbenchError:
            return "was not compared with step 0, which cannot be run", False
        if change := output_change(originals, outputs):
            return f"changes its results: {change}", True
        original = Original(self._start.snapshot, self.function)
        for name in (name for name in originals if name in outputs):
            finding = Judge(trial, original, name).judge(function, Options())
            if finding.cause:
                return f"{finding.cause.value}: in {name}, {finding.worst}", True
        return "", False


def _effect(plan: Plan) -> Hashable:
    """A plan without the names and numbers of the ops it came from."""

    def essence(action: Action) -> Hashable:
        if isinstance(action, Launch):
            return action.kernel, action.arguments
        if isinstance(action, Upload):
            is_constant = action.input is None
            return (
                action.buffer,
                action.input,
                is_constant and zlib.crc32(as_bytes(action.data).data),
            )
        return action

    return *map(essence, plan.actions), *plan.outputs
