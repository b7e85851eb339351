"""One step of a trace."""

from dataclasses import dataclass

from ir.errors import WorkbenchError
from ir.snapshot import Snapshot
from passes.base import Remark, apply
from passes.pipeline import Stage


@dataclass(frozen=True, eq=False)
class Step:
    """Step 0 is the input.

    Where a step failed, `error` says why and `after` is the last IR that could be read. An
    `Unsupported` error is no fault of the pass: its result just cannot be read here. If either
    side exists only as text, `texts` holds both sides.
    """

    index: int
    name: str
    before: Snapshot
    after: Snapshot
    remarks: tuple[Remark, ...] = ()
    error: WorkbenchError | None = None
    stage: Stage | None = None
    texts: tuple[str, str] | None = None

    @property
    def changed(self) -> bool:
        return self.texts[0] != self.texts[1] if self.texts else self.after is not self.before

    @property
    def rewrites(self) -> list[Remark]:
        return [remark for remark in self.remarks if remark.kind == "applied"]

    def after_rewrites(self, count: int) -> Snapshot:
        """The IR after the first `count` rewrites. Its `origins` refer to `before`."""
        if count >= len(self.rewrites) or self.stage is None:
            return self.after
        return apply(self.stage.transform, self.before, count).after

    def _repr_html_(self) -> str:
        """Jupyter calls this. Drawing is imported late, as most runs never draw."""
        from workbench.notebook import as_html

        return as_html(self)


def loader_notes(snapshot: Snapshot) -> tuple[Remark, ...]:
    return tuple(Remark("note", message, source, (0,)) for source, message in snapshot.notes)
