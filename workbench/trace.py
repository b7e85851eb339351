"""A pipeline applied to a module, step by step. Every view of the workbench shows one of these."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ir.errors import InputError, WorkbenchError
from ir.load import load, parse, parse_file, read
from ir.snapshot import Snapshot
from ir.text.dump_log import DumpLog
from passes.base import apply
from passes.pipeline import Stage, parse_pipeline
from passes.registry import DEFAULT_PIPELINE
from passes.to_linalg import ToLinalg, needs_lowering
from workbench.logged import Logged, LoggedSteps
from workbench.step import Step, loader_notes

__all__ = ["AnyStage", "Step", "Trace"]

AnyStage = Stage | Snapshot | Logged
"""A pass to run, or a result that was made elsewhere: by hand, or by the compiler behind a log."""


class Trace(Sequence[Step]):
    """The steps of a pipeline. Each runs when it is first asked for, and is kept."""

    def __init__(self, start: Snapshot | Step, stages: Sequence[AnyStage] = ()) -> None:
        if isinstance(start, Snapshot):
            start = Step(0, "input", start, start, loader_notes(start))
        self.start = start.after
        self.stages = _with_lowering(self.start, stages)
        self._steps = {0: start}
        self._lock = threading.RLock()

    @classmethod
    def open(
        cls,
        path: str | Path,
        pipeline: str | None = None,
        against: str | Path | None = None,
        *,
        strict: bool = True,
    ) -> "Trace":
        """Load a file with a pipeline (by default the built-in one), or with its `against`.

        A log is its own pipeline, which `pipeline` continues. Unless `strict`, text that does
        not parse gives a trace of one failed step instead of an `InputError`.
        """
        if against is not None:
            if pipeline is not None:
                raise InputError("give a pipeline or --against, not both")
            if str(path) == str(against) == "-":
                raise InputError("only one of the two files can be standard input")
            return cls(load(path), [load(against)])
        content = read(path)
        if isinstance(content, DumpLog):
            steps = LoggedSteps(content, str(path))
            logged = [Logged(steps, index) for index in range(1, len(content))]
            return cls(steps.step(0), [*logged, *parse_pipeline(pipeline or "")])
        stages = parse_pipeline(DEFAULT_PIPELINE if pipeline is None else pipeline)
        try:
            return cls(parse_file(content, str(path)), stages)
        except InputError as error:
            if strict or isinstance(content, bytes):
                raise
            empty = parse("", str(path))
            return cls(Step(0, "input", empty, empty, error=error, texts=(content, content)))

    def with_stages(self, stages: Sequence[AnyStage]) -> "Trace":
        """The same input under other stages. Steps before the first difference are kept."""
        other = Trace(self._steps[0], stages)
        for index, (old, new) in enumerate(zip(self.stages, other.stages, strict=False), 1):
            if old != new:
                break
            if index in self._steps:
                other._steps[index] = self._steps[index]
        return other

    @property
    def path(self) -> str:
        return self.start.sources[0].file

    @property
    def files(self) -> list[str]:
        """The files that this trace was read from: its inputs, and users' passes and scripts."""
        passes = [stage.file for stage in self.stages if isinstance(stage, Stage) and stage.file]
        others = [stage.sources[0].file for stage in self.stages if isinstance(stage, Snapshot)]
        logs = [stage.steps.file for stage in self.stages if isinstance(stage, Logged)]
        return [file for file in dict.fromkeys([self.path, *logs, *others, *passes]) if file != "-"]

    @property
    def names(self) -> list[str]:
        """The name of every step, known without running any."""
        return ["input", *map(_name, self.stages)]

    def changed(self, index: int) -> bool:
        """Whether a step changed anything. For a log, this parses nothing."""
        stage = self.stages[index - 1] if index else None
        if isinstance(stage, Logged):
            return stage.steps.changed(stage.index)
        return self[index].changed

    def __len__(self) -> int:
        return len(self.stages) + 1

    def __getitem__(self, index: int) -> Step:  # type: ignore[override]
        index = range(len(self))[index]
        if index not in self._steps:
            with self._lock:
                first = index
                while first not in self._steps and not isinstance(self.stages[first - 1], Logged):
                    first -= 1
                for missing in range(first, index + 1):
                    if missing not in self._steps:
                        self._steps[missing] = self._run(missing)
        return self._steps[index]

    def __iter__(self) -> Iterator[Step]:
        return (self[index] for index in range(len(self)))

    def _run(self, index: int) -> Step:
        stage = self.stages[index - 1]
        if isinstance(stage, Logged):
            return replace(stage.steps.step(stage.index), index=index)
        before = self._steps[index - 1].after
        if isinstance(stage, Snapshot):
            return Step(index, _name(stage), before, stage, loader_notes(stage))
        try:
            outcome = apply(stage.transform, before)
        except WorkbenchError as error:
            return Step(index, stage.name, before, before, error=error, stage=stage)
        return Step(index, stage.name, before, outcome.after, outcome.remarks, stage=stage)


def _name(stage: AnyStage) -> str:
    return Path(stage.sources[0].file).name if isinstance(stage, Snapshot) else stage.name


def _with_lowering(start: Snapshot, stages: Sequence[AnyStage]) -> list[AnyStage]:
    """Put `to-linalg` before the first pass that needs it, unless the pipeline has it already."""
    result = list(stages)
    if needs_lowering(start):
        for position, stage in enumerate(stages):
            if not isinstance(stage, Stage):
                continue
            if isinstance(stage.transform, ToLinalg):
                break
            if stage.transform.needs_linalg:
                result.insert(position, Stage(ToLinalg.name, ToLinalg()))
                break
    return result
