"""How long each step's IR takes, and each of its kernels, beside the memory that they move."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gpu.units import milliseconds, size
from workbench.tui.jobs import Job
from workbench.tui.text import Line, Run, bar, counted, fit
from workbench.tui.views.base import Learned
from workbench.tui.views.report import Report
from workbench.tui.widgets.document import Entry, prose

if TYPE_CHECKING:
    from workbench.bench import StepTiming
    from workbench.tui.programs import TimedKernel
    from workbench.tui.scene import Scene

_COLUMNS = {"time": 8, "spread": 7, "change": 14, "moved": 8, "of bw": 6, "peak": 8}
_WIDEST_NAME, _LEAST_BAR, _WIDEST_BAR = 36, 9, 50
_ROOM_FOR_CHANGE, _ROOMY = 90, 110
_MOST_KERNELS = 12


class TimingsView(Report):
    """A row's target is an op, or the number of a step."""

    @property
    def captions(self) -> list[str]:
        timing = self.scene and self.scene.session.timings.get(self.scene.step.index)
        return [f"backend: {timing.backend}"] if timing else []

    def show(self, scene: Scene) -> None:
        self.jobs.drop("timings")
        self.wait("Timing…" if scene.diff else scene.why_only_text)
        if scene.diff is None:
            return
        session, steps = scene.session, dict.fromkeys([scene.earlier, scene.step.index])

        def work(job: Job) -> tuple[dict[int, StepTiming], dict[int, list[TimedKernel]]]:
            from workbench.tui.programs import timed_kernels

            session.time(steps, job.describe)
            taken = {index: session.timings[index] for index in steps}
            return taken, {i: timed_kernels(session.trace[i].after, taken[i]) for i in steps}

        def done(found: tuple[dict[int, StepTiming], dict[int, list[TimedKernel]]]) -> None:
            taken, kernels = found
            self.write(lambda width: _Chart(scene, taken, width).entries(kernels))
            self.post_message(Learned())

        self.jobs.start("timings", "timing", work, done, self.give_up)

    def catch_up(self) -> None:
        self.rewrite()

    def action_choose(self) -> None:
        if isinstance(self.target, int):
            self.act(f"go_to_step({self.target})")
        else:
            super().action_choose()


class _Chart:
    """All its bars are to one scale."""

    def __init__(self, scene: Scene, taken: dict[int, StepTiming], width: int) -> None:
        self.scene, self.session = scene, scene.session
        self.timings = dict(sorted((taken | self.session.timings).items()))
        reaches = (t.median_ms + t.spread_ms / 2 for t in self.timings.values() if t.median_ms)
        self.longest = max(reaches, default=1.0)
        self.columns = {name: least + (width > _ROOMY) * 2 for name, least in _COLUMNS.items()}
        if width < _ROOM_FOR_CHANGE:  # The headline has it, and the names need the room.
            del self.columns["change"]
        room = width - sum(self.columns.values())
        self.name_width = min(_WIDEST_NAME, max(room * 2 // 5, min(30, room - _LEAST_BAR)))
        self.bar_width = max(1, min(_WIDEST_BAR, room - self.name_width))

    def entries(self, kernels: dict[int, list[TimedKernel]]) -> Iterator[Entry]:
        before, after = self.timings[self.scene.earlier], self.timings[self.scene.step.index]
        yield from _headline(before, after)
        yield Entry()
        yield self._row([("Steps", "heading")], [], [(title, "dim") for title in _COLUMNS])
        yield from self._steps()
        for index, found in kernels.items():
            if found:
                yield Entry([(f"Kernels after {index} {self.session.names[index]}", "heading")])
                yield from self._kernels(index, found)
        yield Entry()
        yield prose(f"On {self.session.device}.", "dim")
        yield prose(
            f"█ is the median and ░ its spread. “of bw” is the share of the "
            f"{self.session.bandwidth:.0f} GB/s measured here; data in a cache can exceed it.",
            "dim",
        )

    def _steps(self) -> Iterator[Entry]:
        """Steps that changed nothing are left out."""
        previous = None
        for index, timing in self.timings.items():
            outcome, here = self.session.outcomes.get(index), index == self.scene.step.index
            if index and not here and outcome and not outcome.changed:
                continue
            name = [(f"{index} ", "dim"), (timing.name, "heading" if here else "")]
            if not timing.median_ms:
                why = timing.problem or "launches no kernel"
                yield Entry([*fit(name, self.name_width), (why, "dim")], index, self.name_width)
                continue
            cells = [
                (milliseconds(timing.median_ms), "bold"),
                _spread(timing.median_ms, timing.spread_ms),
                _change(previous, timing) if previous else ("", ""),
                *self._traffic(timing.bytes_moved, timing.median_ms),
                (size(timing.peak_bytes), ""),
            ]
            role = "bad" if timing.is_wrong else "info"
            yield self._row(name, self._bar(timing.median_ms, timing.spread_ms, role), cells, index)
            previous = timing

    def _kernels(self, index: int, kernels: list[TimedKernel]) -> Iterator[Entry]:
        slowest = sorted(kernels, key=lambda kernel: -kernel.median_ms)[:_MOST_KERNELS]
        for kernel in (kernel for kernel in kernels if kernel in slowest):
            times = f"{kernel.launches:,}× " if kernel.launches > 1 else ""
            spread = _spread(kernel.median_ms, kernel.spread_ms)
            cells = [(milliseconds(kernel.median_ms), ""), spread, ("", "")]
            cells += self._traffic(kernel.bytes_moved, kernel.median_ms)
            target = None
            if kernel.op_id is not None and self.scene.position.rewrite is None:
                side = "after" if index == self.scene.step.index else "before"
                target = self.scene.pair(**{side: kernel.op_id})
            drawn = self._bar(kernel.median_ms, kernel.spread_ms, "special")
            yield self._row([(f"  {times}", "dim"), (kernel.title, "")], drawn, cells, target)
        if len(kernels) > len(slowest):
            yield prose(f"  and {counted(len(kernels) - len(slowest), 'faster kernel')}", "dim")

    def _traffic(self, moved: int, time: float) -> list[Run]:
        share = moved / time / 1e6 / self.session.bandwidth if time else 0.0
        return [(size(moved), ""), (f"{share:.0%}", "")]

    def _bar(self, time: float, spread: float, role: str) -> Line:
        solid = bar(time / self.longest, self.bar_width)
        reach = round((time + spread / 2) / self.longest * self.bar_width)
        return [(solid, role), ("░" * (min(reach, self.bar_width) - len(solid)), role)]

    def _row(self, name: Line, drawn: Line, cells: list[Run], target: object = None) -> Entry:
        line = [*fit(name, self.name_width - 1), (" ", ""), *fit(drawn, self.bar_width)]
        for column, (text, role) in zip(_COLUMNS, cells, strict=False):
            if column in self.columns:
                line.append((text.rjust(self.columns[column]), role))
        return Entry(line, target)


def _headline(before: StepTiming, after: StepTiming) -> Iterator[Entry]:
    if after.median_ms and before.median_ms and before is not after:
        said, role = _change(before, after)
        said += " beyond the noise" * after.is_within_noise_of(before)
        times = f"  {milliseconds(before.median_ms)} → {milliseconds(after.median_ms)}"
        moved = f", moving {size(before.bytes_moved)} → {size(after.bytes_moved)}"
        yield Entry([(said.capitalize(), f"bold {role}"), (times, "bold"), (moved, "")])
    elif after.median_ms:
        runs = f", the median of {counted(after.repeats, 'run')}"
        yield Entry([(milliseconds(after.median_ms), "bold"), (runs, "")])
    else:
        yield prose("Not timed", "bold warning")
    if after.problem:
        yield prose(f"{after.check}: {after.problem}", "bad" if after.is_wrong else "warning")
    yield from (prose(note, "warning") for note in (after.plan.notes if after.plan else ()))


def _change(before: StepTiming, after: StepTiming) -> Run:
    if not (before.median_ms and after.median_ms) or after.is_within_noise_of(before):
        return "no difference", "dim"
    if after.median_ms < before.median_ms:
        return f"{before.median_ms / after.median_ms:.2f}× faster", "good"
    return f"{after.median_ms / before.median_ms:.2f}× slower", "bad"


def _spread(time: float, spread: float) -> Run:
    return (f"±{spread / 2 / time:.0%}" if time else ""), "dim"
