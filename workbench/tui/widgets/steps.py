"""The steps of the trace, each with what it changed, its verdict and its time."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual.message import Message

from gpu.units import milliseconds
from ir.errors import Unsupported
from workbench.tui.marks import CHANGES, verdict_run
from workbench.tui.position import Position
from workbench.tui.text import Line, Run, counted, fit, spread
from workbench.tui.widgets.rows import Rows

if TYPE_CHECKING:
    from workbench.tui.session import Session

_TALL = 12
_TIME_COLUMN = 9
_ROLE_OF_SIGN = {mark.sign: mark.role for mark in CHANGES.values()}


class StepList(Rows):
    BORDER_TITLE = "Steps"

    @dataclass
    class Picked(Message):
        step: int

    def __init__(self) -> None:
        super().__init__()
        self.session: Session | None = None
        self.position = Position()
        self.folded = False
        self.shown: list[int] = []
        self.notice = [("Reading…", "dim")]

    def show(self, session: Session, position: Position) -> None:
        self.session, self.position = session, position
        self.shown = [i for i in range(len(session.names)) if not self._is_hidden(session, i)]
        hidden = len(session.names) - len(self.shown)
        title = f"Steps · {hidden} unchanged folded (z)" if hidden else "Steps"
        if title != self.border_title:
            self.border_title = title
        self.set_rows(len(self.shown), bisect_right(self.shown, position.step) - 1)

    def neighbour(self, direction: int) -> int | None:
        """The next or previous step that is not folded away."""
        row = self.cursor + direction
        return self.shown[row] if 0 <= row < len(self.shown) else None

    def cursor_moved(self) -> None:
        self.post_message(self.Picked(self.shown[self.cursor]))

    def action_choose(self) -> None:
        self.call_later(self.app.run_action, "focus_view", self.screen)

    def row_text(self, index: int) -> str:
        return self.session.names[self.shown[index]] if self.session else ""

    def draw_row(self, index: int, width: int) -> list[Line]:
        assert self.session
        session, step = self.session, self.shown[index]
        outcome = session.outcomes.get(step)
        quiet = step and outcome and not (outcome.changed or outcome.error)
        number = f"{step:>{len(str(len(session.names) - 1))}} "
        pin = [("◆ ", "special")] if step == self.position.baseline else []
        name = [(number, "dim"), *pin, (session.names[step], "dim" if quiet else "bold")]
        verdict = self._verdict(session, step)
        time, role = self._time(session, step)
        if self.height >= _TALL:
            detail = [(" " * len(number), ""), *self._effect(session, step)]
            return [
                spread(self.mark_matches(name), verdict, width),
                spread(detail, [(time, role)], width),
            ]
        right = [(" ", ""), *(fit(verdict, 11) if verdict else self._effect(session, step))]
        right += [(time.rjust(_TIME_COLUMN - 1), role)] if session.timings else []
        return [spread(self.mark_matches(name), right, width)]

    def _is_hidden(self, session: Session, step: int) -> bool:
        outcome = session.outcomes.get(step)
        if not self.folded or step in (0, self.position.step, self.position.baseline):
            return False
        return outcome is not None and not (outcome.changed or outcome.error)

    def _verdict(self, session: Session, step: int) -> list[Run]:
        found = session.verdicts.get(step)
        return [verdict_run(found.verdict)] if found and step else []

    def _time(self, session: Session, step: int) -> Run:
        """A difference from the step before that is within the noise is shown as none."""
        timing, earlier = session.timings.get(step), session.timings.get(step - 1)
        if timing is None or not timing.median_ms:
            return "", ""
        if earlier and timing.is_within_noise_of(earlier):
            return "same", "dim"
        return milliseconds(timing.median_ms), "bad" if timing.is_wrong else ""

    def _effect(self, session: Session, step: int) -> list[Run]:
        outcome = session.outcomes.get(step)
        if outcome is None:
            return [("…", "dim")]
        if isinstance(outcome.error, Unsupported):
            return [("? unsupported", "warning")]
        if outcome.error:
            return [("✗ failed" if step else "✗ does not parse", "bad")]
        if step == 0:
            return [(counted(len(session.trace.start.sources), "op"), "dim")]
        if not outcome.changed:
            declined = (f"⊘ {outcome.declined} declined", "warning")
            return [declined if outcome.declined else ("no change", "dim")]
        counts = (outcome.summary or "changed").split()
        runs = [(count, _ROLE_OF_SIGN.get(count[0], "dim")) for count in counts]
        return [part for run in runs for part in ((" ", ""), run)][1:]
