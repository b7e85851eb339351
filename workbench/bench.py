"""Time each step of a trace, and check what the timed kernels computed."""

import dataclasses
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from gpu.devices.base import DeviceError
from gpu.memory_system import Bandwidth, measure_bandwidth
from gpu.replay import Replay, Uploads, measure
from gpu.timings import KernelTiming, StepTiming
from ir.errors import Fault, Unsupported
from workbench import backends
from workbench.trace import Trace
from workbench.verify.backend_check import disagreement
from workbench.workload import Workload

__all__ = ["Bench", "KernelTiming", "StepTiming"]

Progress = Callable[[str], object]
"""Told what is about to be done. It may raise to cancel; finished steps are kept."""

_GROUP_BYTES = 2 << 30
"""Steps are timed in turns as long as their buffers together stay below this."""


def _quiet(text: str) -> None:
    pass


class Bench:
    """Timings are taken when first asked for, and kept."""

    def __init__(
        self,
        trace: Trace,
        backend: str = "auto",
        function: str | None = None,
        inputs: Sequence[str] = (),
        seed: int = 0,
    ) -> None:
        self.trace = trace
        self.backend = backends.resolve(backend, timing=True)
        self.device = backends.device(self.backend)
        self.workload = Workload(trace, self.device.target, function, inputs, seed)
        self._timings: dict[int, StepTiming] = {}
        self._lock = threading.RLock()

    @cached_property
    def bandwidth(self) -> Bandwidth:
        with self._lock, backends.device_errors(self.backend, self.workload.function):
            return measure_bandwidth(self.device)

    def step(self, index: int, progress: Progress | None = None) -> StepTiming:
        return self._ensure([range(len(self.trace))[index]], progress or _quiet)[0]

    def steps(self, progress: Progress | None = None) -> list[StepTiming]:
        """Every step. They take turns, so they compare more fairly than if timed one by one."""
        return self._ensure(range(len(self.trace)), progress or _quiet)

    def _ensure(self, indices: Sequence[int], progress: Progress) -> list[StepTiming]:
        with self._lock:
            for group in self._groups(indices, progress):
                self._time(group, progress)
            return [self._timings.get(index) or self._repeated(index) for index in indices]

    def _groups(self, indices: Sequence[int], progress: Progress) -> Iterator[list[int]]:
        """The steps that must be timed, so that each of `indices` has a measurement."""
        group: list[int] = []
        held = 0
        for index in indices:
            progress(f"preparing {self.trace[index].name}")
            plan, same_as = self.workload.plan(index), self.workload.same_as(index)
            timed = index if same_as is None else same_as
            if plan is None or timed in self._timings or timed in group:
                continue
            if group and held + plan.peak_bytes > _GROUP_BYTES:
                yield group
                group, held = [], 0
            group.append(timed)
            held += plan.peak_bytes
        yield group

    def _time(self, group: list[int], progress: Progress) -> None:
        uploads: Uploads = {}
        replays = {}
        for index in group:
            progress(f"compiling {self.trace[index].name}")
            plan = self.workload.plan(index)
            assert plan
            try:
                replays[index] = Replay(plan, self.device, uploads)
            except DeviceError as error:
                problem = f"the {self.backend} backend failed: {error}"
                self._timings[index] = self._untimed(index).with_problem(problem)
        with backends.device_errors(self.backend, self.workload.function):
            measurements = measure(list(replays.values()), progress)
            for (index, replay), measurement in zip(replays.items(), measurements, strict=True):
                progress(f"checking {self.trace[index].name}")
                timing = dataclasses.replace(self._untimed(index), measurement=measurement)
                self._timings[index] = self._checked(timing, replay)

    def _checked(self, timing: StepTiming, replay: Replay) -> StepTiming:
        """Hold the outputs of the last timed run to the reference on the same IR."""
        program = self.workload.program(timing.index)
        assert program.function
        if timing.is_wrong:
            return timing
        try:
            trial = self.workload.trial(program)
            wrong = disagreement(trial, program.snapshot, program.function, replay.outputs())
        except (Unsupported, Fault) as error:
            return timing.with_problem(f"was not checked: {error}")
        return timing.with_disagreement(wrong) if wrong else timing

    def _repeated(self, index: int) -> StepTiming:
        """A step that cannot be run, or that launches just what another does."""
        timing, same_as = self._untimed(index), self.workload.same_as(index)
        if same_as is not None:
            timing = timing.repeating(self._timings[same_as])
        self._timings[index] = timing
        return timing

    def _untimed(self, index: int) -> StepTiming:
        program = self.workload.program(index)
        return StepTiming(
            index,
            self.trace[index].name,
            self.backend,
            program.plan,
            problem=program.problem,
            is_wrong=program.is_wrong,
        )
