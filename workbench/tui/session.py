"""A trace and all that has been found out about it.

The methods are slow, and jobs call them. The UI thread only reads the dictionaries they fill.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ir.errors import WorkbenchError
from passes.pipeline import Stage
from workbench.lineage import Lineage
from workbench.logged import Logged
from workbench.trace import AnyStage, Step, Trace
from workbench.tui.edits import Edits
from workbench.tui.position import Position
from workbench.tui.request import Request

if TYPE_CHECKING:
    from gpu.plan import Target
    from ir.snapshot import Snapshot
    from workbench.bench import Bench, StepTiming
    from workbench.tui.programs import Program
    from workbench.tui.scene import Scene
    from workbench.verify import StepVerdict, Verifier


class Outcome(NamedTuple):
    """What a step did, for the step list. Of a log's step, `changed` is known before the rest."""

    changed: bool
    summary: str = ""
    rewrites: int = 0
    declined: int = 0
    error: WorkbenchError | None = None


class Session:
    def __init__(self, request: Request, trace: Trace) -> None:
        self.request = request
        self.trace = trace
        self.names = trace.names
        self.is_log = any(isinstance(stage, Logged) for stage in trace.stages)
        self.lineage = Lineage(trace)
        self.outcomes: dict[int, Outcome] = {}
        self.verdicts: dict[int, StepVerdict] = {}
        self.timings: dict[int, StepTiming] = {}
        self.device = ""
        self.bandwidth = 0.0
        """In GB/s. Both are known once anything has been timed."""
        self.scenes: dict[Position, Scene] = {}
        """The latest few, so that going back and forth is immediate."""
        self._studying: dict[int, threading.Lock] = defaultdict(threading.Lock)
        self._programs: dict[tuple[Snapshot, Target], Program] = {}
        self.running = threading.RLock()  # One program runs at a time, or timings would lie.

    @property
    def pipeline(self) -> str | None:
        """The passes as they are now, perhaps edited, for running them on the file afresh."""
        if self.request.against or not self.trace.stages:
            return self.request.pipeline
        return ",".join(stage.text for stage in self.trace.stages if isinstance(stage, Stage))

    def at(self, step: int) -> Edits:
        return Edits(self, step)

    def with_trace(self, trace: Trace) -> Session:
        return Session(self.request, trace)

    def with_stages(self, stages: Sequence[AnyStage]) -> Session:
        """A session for another pipeline, which keeps the verdicts up to the first difference."""
        other = self.with_trace(self.trace.with_stages(stages))
        pairs = enumerate(zip(self.trace.stages, other.trace.stages, strict=False), 1)
        shorter = min(len(self.trace), len(other.trace))
        kept = next((index for index, (old, new) in pairs if old != new), shorter)
        other.outcomes = {i: found for i, found in self.outcomes.copy().items() if i < kept}
        other.verdicts = {i: found for i, found in self.verdicts.copy().items() if i < kept}
        return other

    def set_aside(self) -> None:
        """Let go of the arrays, which may be large, while this session waits for an undo."""
        for name in ("verifier", "_bench"):
            vars(self).pop(name, None)
        self.timings, self.scenes = {}, {}

    def survey(self, index: int) -> None:
        """Learn what a step did; of a log's step, only whether it did anything."""
        if index and isinstance(self.trace.stages[index - 1], Logged):
            self.outcomes.setdefault(index, Outcome(self.trace.changed(index)))
        else:
            self.study(index)

    def study(self, index: int) -> None:
        step = self.trace[index]
        with self._studying[index]:  # Two jobs that want one diff should not both work it out.
            self._study(index, step)

    def _study(self, index: int, step: Step) -> None:
        summary = self.lineage.step(index).summary if step.changed and not step.texts else ""
        rewrites = len(step.rewrites) if step.changed else 0
        declined = sum(remark.kind == "declined" for remark in step.remarks)
        self.outcomes[index] = Outcome(step.changed, summary, rewrites, declined, step.error)

    def line_in_text(self, index: int, line: int) -> int:
        """Which line of a step's text, from 0, was this line of the user's file."""
        stage = next(iter(self.trace.stages[max(0, index - 1) :]), None)
        if not isinstance(stage, Logged):
            return line - 1
        state = stage.steps.log.state(stage.index if index else 0)
        return next((n for n, found in enumerate(state) if found.number == line), 0)

    def verdict(self, index: int) -> StepVerdict:
        if index not in self.verdicts:
            with self.running:
                self.verdicts[index] = self.verifier.step(index)
        return self.verdicts[index]

    def first_mismatch(self) -> StepVerdict | None:
        with self.running:
            found = self.verifier.first_bad()
        if found:
            self.verdicts[found.index] = found
        return found

    def time(self, wanted: Collection[int], progress: Callable[[str], object]) -> None:
        """Time some steps. Those of a pipeline are all timed, in turns, to compare them fairly."""
        if all(index in self.timings for index in wanted):
            return
        with self.running:
            bench = self._bench
            progress("measuring the bandwidth")
            self.device, self.bandwidth = bench.device.description, bench.bandwidth.best
            found = (
                [bench.step(i, progress) for i in wanted] if self.is_log else bench.steps(progress)
            )
            self.timings.update((timing.index, timing) for timing in found)

    def program(self, snapshot: Snapshot, target: Target) -> Program:
        from workbench.tui.programs import program

        if (snapshot, target) not in self._programs:
            with self.running:
                self._programs[snapshot, target] = program(snapshot, target, self.request)
        return self._programs[snapshot, target]

    @cached_property
    def verifier(self) -> Verifier:
        from workbench.verify import Options, Verifier

        asked = self.request
        options = Options(
            backend=asked.backend, seed=asked.seed, function=asked.function, inputs=asked.inputs
        )
        return Verifier(self.trace, options)

    @cached_property
    def _bench(self) -> Bench:
        from workbench.bench import Bench

        asked = self.request
        return Bench(self.trace, asked.backend, asked.function, asked.inputs, asked.seed)
