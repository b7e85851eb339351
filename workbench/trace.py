"""A pipeline applied to a module, step by step. Every view of the workbench shows one of these."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ir.errors import PassError, WorkbenchError
from ir.load import load
from ir.snapshot import Snapshot
from passes.base import Remark, apply
from passes.pipeline import Stage, parse_pipeline
from passes.registry import DEFAULT_PIPELINE
from passes.to_linalg import ToLinalg, needs_lowering


@dataclass(frozen=True, eq=False)
class Step:
    """Step 0 is the input. Where a pass failed, `error` says why and `after` is `before`."""

    index: int
    name: str
    before: Snapshot
    after: Snapshot
    remarks: tuple[Remark, ...] = ()
    error: WorkbenchError | None = None
    stage: Stage | None = None

    @property
    def changed(self) -> bool:
        return self.after is not self.before

    @property
    def rewrites(self) -> list[Remark]:
        return [remark for remark in self.remarks if remark.kind == "applied"]

    def after_rewrites(self, count: int) -> Snapshot:
        """The IR after the first `count` rewrites. Its `origins` refer to `before`."""
        if count >= len(self.rewrites) or self.stage is None:
            return self.after
        return apply(self.stage.transform, self.before, count).after


class Trace(Sequence[Step]):
    """The steps of a pipeline. Each runs when it is first asked for, and is kept."""

    def __init__(self, start: Snapshot, stages: Sequence[Stage | Snapshot] = ()) -> None:
        """A snapshot among the stages is a step whose result was made elsewhere."""
        self.start = start
        self.stages = _with_lowering(start, stages)
        self._steps = [Step(0, "input", start, start)]
        self._lock = threading.RLock()

    @classmethod
    def open(
        cls, path: str | Path, pipeline: str | None = None, against: str | Path | None = None
    ) -> "Trace":
        """Load a file with a pipeline (by default the built-in one), or with its `against`."""
        if against is not None:
            return cls(load(path), [load(against)])
        stages = parse_pipeline(DEFAULT_PIPELINE if pipeline is None else pipeline)
        return cls(load(path), stages)

    @property
    def path(self) -> str:
        return self.start.sources[0].file

    @property
    def names(self) -> list[str]:
        """The name of every step, known without running any."""
        return ["input", *map(_name, self.stages)]

    def __len__(self) -> int:
        return len(self.stages) + 1

    def __getitem__(self, index: int) -> Step:  # type: ignore[override]
        index = range(len(self))[index]
        if index >= len(self._steps):
            with self._lock:
                while len(self._steps) <= index:
                    self._steps.append(self._run(len(self._steps)))
        return self._steps[index]

    def __iter__(self) -> Iterator[Step]:
        return (self[index] for index in range(len(self)))

    def _run(self, index: int) -> Step:
        stage, before = self.stages[index - 1], self._steps[-1].after
        if isinstance(stage, Snapshot):
            return Step(index, _name(stage), before, stage)
        try:
            outcome = apply(stage.transform, before)
        except WorkbenchError as error:
            return Step(index, stage.name, before, before, error=error, stage=stage)
        except Exception as error:
            failure = PassError(f"{stage.name} raised {type(error).__name__}: {error}")
            return Step(index, stage.name, before, before, error=failure, stage=stage)
        return Step(index, stage.name, before, outcome.after, outcome.remarks, stage=stage)


def _name(stage: Stage | Snapshot) -> str:
    return Path(stage.sources[0].file).name if isinstance(stage, Snapshot) else stage.name


def _with_lowering(start: Snapshot, stages: Sequence[Stage | Snapshot]) -> list[Stage | Snapshot]:
    """Put `to-linalg` before the first pass that needs it, unless the pipeline has it already."""
    result = list(stages)
    if needs_lowering(start):
        for position, stage in enumerate(stages):
            if isinstance(stage, Snapshot) or isinstance(stage.transform, ToLinalg):
                break
            if stage.transform.needs_linalg:
                result.insert(position, Stage(ToLinalg.name, ToLinalg()))
                break
    return result
