"""The verdict of a step, and how each output compares with the f64 reference."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from workbench.tui.editor import EDITED_FILE
from workbench.tui.jobs import Job
from workbench.tui.marks import VERDICTS, verdict_run
from workbench.tui.text import fit
from workbench.tui.views.base import Learned
from workbench.tui.views.report import Report
from workbench.tui.widgets.document import Entry, heading, prose

if TYPE_CHECKING:
    from workbench.tui.sample import Sample
    from workbench.tui.scene import Scene
    from workbench.verify import OutputReport, StepVerdict

_ERROR_COLUMN = 14
_LABEL_COLUMN = 14


class OutputsView(Report):
    """A row's target is an op, or the number of an output."""

    _shown: StepVerdict | None = None

    @property
    def captions(self) -> list[str]:
        return [f"backend: {self._shown.backend}"] if self._shown else []

    def show(self, scene: Scene) -> None:
        self._shown = None
        self.wait("Running…")

        def work(job: Job) -> tuple[StepVerdict, Sample | None]:
            from workbench.tui.sample import sample

            verdict = scene.session.verdict(scene.step.index)
            job.report(done, (verdict, None))
            job.label = "running"
            return verdict, sample(scene.session, scene.step) if job.wanted else None

        def done(found: tuple[StepVerdict, Sample | None]) -> None:
            self.write(lambda width: _entries(scene, *found, width), self.cursor)
            if self._shown is None:
                self.point_at(lambda target: True)
            self._shown = found[0]
            self.post_message(Learned())

        self.jobs.start("outputs", f"verifying {scene.step.name}", work, done, self.give_up)

    def action_choose(self) -> None:
        if isinstance(self.target, int):
            self.act(f"inspect_output({self.target})")
        else:
            super().action_choose()


def _entries(
    scene: Scene, verdict: StepVerdict, sample: Sample | None, width: int
) -> Iterator[Entry]:
    if scene.step.index or scene.step.error:
        yield from _verdict(scene, verdict)
    else:
        yield prose("This is the input. The steps are checked against its result in f64.", "dim")
    if verdict.outputs:
        yield Entry()
        yield from _table(verdict.outputs, width)
    if sample and (sample.values or sample.remarks):
        yield from _sample(sample, width)


def _sample(sample: Sample, width: int) -> Iterator[Entry]:
    yield Entry()
    yield heading(sample.title)
    for name, value in sample.values:
        yield Entry(fit([(f"{name}  ", "bold"), (value, "literal")], width))
    for remark, role in sample.remarks:
        yield Entry([(remark, role)], indent=2)


def _verdict(scene: Scene, verdict: StepVerdict) -> Iterator[Entry]:
    word, role = verdict_run(verdict.verdict)
    reason = verdict.reason or VERDICTS[verdict.verdict].meaning
    yield Entry([(word, f"bold {role}"), (f"  {reason}", "")], indent=2)
    if scene.position.rewrite is not None or scene.position.baseline is not None:
        yield prose(
            f"This is the verdict of the whole step {verdict.name}, and of it alone.", "dim"
        )
    if op := verdict.first_bad_op:
        target = scene.pair(after=op.id) if scene.position.rewrite is None else None
        yield Entry([_label("First bad op"), (op.label, "bad")], target, _LABEL_COLUMN)
    details = {
        "Inputs": verdict.inputs,
        "To repeat": verdict.command,
        "Backend fault": verdict.backend_fault,
    }
    for label, text in details.items():
        if text:
            yield Entry([_label(label), (text, "")], indent=_LABEL_COLUMN)
    if EDITED_FILE in verdict.command.split():
        yield Entry([_label(""), (f"First save the edit as {EDITED_FILE}, with S.", "dim")])


def _table(outputs: tuple[OutputReport, ...], width: int) -> Iterator[Entry]:
    several = len({output.function for output in outputs}) > 1
    first = min(60, width - 12 - 2 * _ERROR_COLUMN)
    titles = "".join(title.rjust(_ERROR_COLUMN) for title in ("error before", "error after"))
    yield Entry([*fit([("Output", "heading")], first), ("verdict".ljust(12) + titles, "dim")])
    for number, output in enumerate(outputs):
        name = f"@{output.function} {output.name}" if several else output.name
        errors = (
            f"{e:.2g}".rjust(_ERROR_COLUMN) for e in (output.error_before, output.error_after)
        )
        line = fit([(f"{name}  ", "bold"), (output.type, "type")], first - 1)
        line += [(" ", ""), *fit([verdict_run(output.verdict)], 12), ("".join(errors), "")]
        yield Entry(line, number)
        closest = f": {output.worst}" if output.verdict != "exact" and output.worst.size else ""
        role = "bad" if output.verdict == "mismatch" else "dim"
        yield Entry([(f"  on {output.case}{closest}", role)], number, 4)
    yield prose("Error: the largest distance from the f64 result. Enter inspects an output.", "dim")


def _label(text: str) -> tuple[str, str]:
    return text.ljust(_LABEL_COLUMN), "dim"
