"""Gather what a report shows: each step's diffs, remarks, verdict and timing."""

from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from gpu.timings import StepTiming
from ir.diff import Diff
from ir.diff.rows import Row, hunks
from ir.errors import Fault, InputError, Unsupported
from passes.base import Remark
from workbench.bench import Bench, Progress
from workbench.draw.export import render
from workbench.draw.labels import fit
from workbench.draw.picture import Picture, picture
from workbench.draw.shapes import VIEWS, View
from workbench.lineage import Lineage
from workbench.trace import Trace
from workbench.verify import FileVerdict, Options, StepVerdict, Verdict, verify_trace

MOST_ROWS = 2_000
MOST_REMARKS = 200
_MOST_STEPS_IN_FULL = 30
_CONTEXT = 3
_LONGEST_KEPT_GAP = 200


@dataclass(frozen=True)
class Stretch:
    """Rows of a text diff. Unchanged ones are folded, and only counted if there are many."""

    rows: list[Row]
    count: int
    is_folded: bool


@dataclass
class Section:
    """One step. `diff` is None for the input, and where either side does not parse."""

    index: int
    name: str
    changed: bool = False
    error: str = ""
    remarks: tuple[Remark, ...] = ()
    diff: Diff | None = None
    stretches: list[Stretch] = field(default_factory=list)
    rows_left_out: int = 0
    graphs: dict[View, str] = field(default_factory=dict)
    targets: dict[str, str] = field(default_factory=dict)
    """For each node of the graphs, the op whose lines it leads to."""
    verdict: StepVerdict | None = None
    timing: StepTiming | None = None

    @property
    def has_content(self) -> bool:
        is_notable = self.verdict is not None and self.verdict.verdict is not Verdict.EXACT
        return bool(self.index == 0 or self.changed or self.remarks or self.error or is_notable)


@dataclass
class Report:
    """`verdict` is None if none was asked for. `timed_on` says where, or why there are no times."""

    file: str
    sections: list[Section]
    verdict: FileVerdict | None = None
    timed_on: str = "not measured"
    bandwidth: float = 0.0
    version: str = field(default_factory=lambda: version("ir-workbench"))
    most_remarks = MOST_REMARKS

    @property
    def listed(self) -> list[Section]:
        """The rows of the table of steps. Most of a long log's steps change nothing."""
        is_short = len(self.sections) <= _MOST_STEPS_IN_FULL
        return [section for section in self.sections if is_short or section.has_content]

    @property
    def timed(self) -> list[StepTiming]:
        timings = (section.timing for section in self.sections)
        return [timing for timing in timings if timing and timing.median_ms is not None]


def gather(
    trace: Trace,
    options: Options | None = None,
    *,
    verify: bool = True,
    timings: bool = True,
    progress: Progress = lambda text: None,
) -> Report:
    options, lineage, sections = options or Options(), Lineage(trace), []
    for index, name in enumerate(trace.names):
        progress(f"drawing step {index}, {name}")
        sections.append(_section(lineage, index))
    report = Report(Path(trace.path).name, sections)
    if verify:
        progress("verifying")
        _add_verdicts(report, trace, options)
    if timings:
        _add_timings(report, trace, options, progress)
    return report


def _section(lineage: Lineage, index: int) -> Section:
    step = lineage.trace[index]
    section = Section(index, step.name, step.changed, str(step.error or ""), step.remarks)
    if index == 0:
        rows = lineage.rows(0, 0)
        section.stretches = [Stretch(rows[:MOST_ROWS], len(rows), is_folded=False)]
        section.rows_left_out = max(0, len(rows) - MOST_ROWS)
    elif step.changed:
        _add_text(section, lineage.rows(index - 1, index))
        if lineage.is_readable(index - 1) and lineage.is_readable(index):
            section.diff = lineage.step(index)
            section.changed = not section.diff.is_empty
            if section.changed:
                _add_graphs(section, picture(section.diff))
    return section


def _add_text(section: Section, rows: list[Row]) -> None:
    done, room = 0, MOST_ROWS
    for hunk in [*hunks(rows, _CONTEXT), range(len(rows), len(rows))]:
        if gap := rows[done : hunk.start]:
            kept = gap if len(gap) <= _LONGEST_KEPT_GAP else []
            section.stretches.append(Stretch(kept, len(gap), is_folded=True))
        shown = rows[hunk.start : hunk.stop][:room]
        section.stretches.append(Stretch(shown, len(shown), is_folded=False))
        done, room = hunk.start + len(shown), room - len(shown)
        if room == 0:
            break
    section.rows_left_out = len(rows) - done


def _add_graphs(section: Section, drawn: Picture) -> None:
    for view in VIEWS:
        svg = render(drawn, "svg", view).decode()
        section.graphs[view] = svg[svg.index("<svg") :]
    for node in drawn.nodes:
        if entry := node.entry:
            is_old = entry.before and (node.is_old_place or not entry.after)
            op = entry.before if is_old and entry.before else entry.op
            section.targets[node.key] = f"{'before' if is_old else 'after'}{op.id}"


def _add_verdicts(report: Report, trace: Trace, options: Options) -> None:
    try:
        report.verdict = FileVerdict(trace.path, verify_trace(trace, options))
    except Unsupported as error:
        report.verdict = FileVerdict(trace.path, error=str(error))
    for verdict in report.verdict.steps:
        report.sections[verdict.index].verdict = verdict


def _add_timings(report: Report, trace: Trace, options: Options, progress: Progress) -> None:
    """A report is still of use without times, so a reason for having none goes into it."""
    try:
        bench = Bench(trace, options.backend, options.function, options.inputs, options.seed)
        for timing in bench.steps(progress):
            report.sections[timing.index].timing = timing
        report.bandwidth = bench.bandwidth.read
    except (InputError, Unsupported, Fault) as error:
        report.timed_on = f"not measured: {error.cause}"
        return
    function = fit(bench.workload.function.name)
    report.timed_on = f"@{function} on {bench.backend} ({bench.device.description})"
