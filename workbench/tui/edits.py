"""Changes to a session's pipeline."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ir.errors import InputError
from ir.load import parse_file
from passes.native import NativePass
from passes.pipeline import Stage, parse_pipeline
from passes.registry import DEFAULT_PIPELINE
from workbench.logged import Logged
from workbench.trace import AnyStage, Trace
from workbench.tui.editor import EDITED_FILE

if TYPE_CHECKING:
    from passes.catalog import Entry
    from workbench.tui.session import Session

    Changed = tuple[Session, int]


@dataclasses.dataclass(frozen=True)
class Edits:
    """What can be done at one step. Each change gives a new session, and the step to show in it."""

    session: Session
    step: int

    @property
    def stage(self) -> Stage:
        stage = self._stages[self.step - 1] if self.step else None
        if not isinstance(stage, Stage):
            raise InputError("This step is not a pass that is run here, so it has no options.")
        return stage

    def options(self, catalog: Sequence[Entry]) -> list[tuple[str, str]]:
        """The name of each option of the pass, with its description or its present value."""
        transform = self.stage.transform
        if isinstance(transform, NativePass):
            return next(([*e.options.items()] for e in catalog if e.name == self.stage.name), [])
        names = [field.name for field in dataclasses.fields(transform)]
        return [(name.replace("_", "-"), f"now {getattr(transform, name)}") for name in names]

    def add(self, pipeline: str) -> Changed:
        return self._insert(self.step, parse_pipeline(pipeline))

    def remove(self) -> Changed:
        self._check_movable(self.step)
        changed = self._replace([])
        if changed.names == self.session.names:
            raise InputError(f"{changed.names[self.step]} must stay: a later pass needs linalg.")
        return changed, self.step

    def move(self, direction: int) -> Changed:
        step, other, stages = self.step, self.step + direction, list(self._stages)
        self._check_movable(step)
        if not 0 < other <= len(stages):
            raise InputError(f"This pass is already the {'last' if direction > 0 else 'first'}.")
        self._check_movable(other)
        stages[step - 1], stages[other - 1] = stages[other - 1], stages[step - 1]
        changed = self.session.with_stages(stages)
        if len(changed.names) > len(self.session.names):
            raise InputError("That would put a pass that needs linalg before to-linalg.")
        return changed, other

    def configure(self, pipeline: str) -> Changed:
        return self._replace(parse_pipeline(pipeline)), self.step

    def go_on_from(self, text: str, *, mid_pass: bool) -> Changed:
        """Take IR that the user wrote. Part-way through a pass, the pass then runs on it."""
        snapshot = parse_file(text, EDITED_FILE)
        if self.step == 0 and self.session.trace[0].error:
            pipeline = self.session.request.pipeline
            stages = parse_pipeline(DEFAULT_PIPELINE if pipeline is None else pipeline)
            return self.session.with_trace(Trace(snapshot, stages)), 0
        return self._insert(self.step - 1 if mid_pass else self.step, [snapshot])

    @property
    def _stages(self) -> list[AnyStage]:
        return self.session.trace.stages

    def _replace(self, new: Sequence[AnyStage]) -> Session:
        stages = self._stages
        return self.session.with_stages([*stages[: self.step - 1], *new, *stages[self.step :]])

    def _insert(self, step: int, new: Sequence[AnyStage]) -> Changed:
        """The rest of a log is left out, since it does not follow from what is inserted."""
        later = [stage for stage in self._stages[step:] if not isinstance(stage, Logged)]
        changed = self.session.with_stages([*self._stages[:step], *new, *later])
        return changed, len(changed.names) - len(later) - 1

    def _check_movable(self, step: int) -> None:
        if step == 0:
            raise InputError("This is the input, not a pass. Press ] to go to one.")
        if isinstance(self._stages[step - 1], Logged):
            raise InputError("The steps of a log are a record; they cannot be moved or removed.")
