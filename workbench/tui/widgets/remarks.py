"""What the pass did and what it would not do, in its own words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.tui.marks import REMARKS
from workbench.tui.position import Selection
from workbench.tui.text import Line, wrap
from workbench.tui.views.base import View
from workbench.tui.widgets.rows import Rows

if TYPE_CHECKING:
    from workbench.tui.scene import Scene


class RemarkList(Rows, View):
    BORDER_TITLE = "Remarks"

    def show(self, scene: Scene) -> None:
        self.notice = _when_silent(scene)
        self.set_rows(len(scene.notes))

    def reveal(self, selection: Selection) -> None:
        if self.scene and self.count and self.scene.notes[self.cursor].selection != selection:
            here = self.scene.notes_at.get(self.scene.row_of(selection))
            self.place_cursor(self.scene.notes.index(here[0]) if here else self.cursor)

    def cursor_moved(self) -> None:
        if self.scene:
            self.select(self.scene.notes[self.cursor].selection)

    def action_choose(self) -> None:
        self.move_cursor(self.cursor)
        self.act("focus_view")

    def row_text(self, index: int) -> str:
        return self.scene.notes[index].message if self.scene else ""

    def draw_row(self, index: int, width: int) -> list[Line]:
        assert self.scene
        note = self.scene.notes[index]
        sign, role, _ = REMARKS[note.kind]
        place = f"line {note.line}: " if note.line else ""
        line = [(f"{sign} {note.kind} ", f"bold {role}"), (place, "dim"), (note.message, "")]
        return wrap(self.mark_matches(line), width, 2)


def _when_silent(scene: Scene) -> Line:
    if scene.step.index == 0:
        return [
            ("This is the input. Press ", "dim"),
            ("]", "key"),
            (" to see the next step, ", "dim"),
            ("r", "key"),
            (" to run them all, or ", "dim"),
            ("?", "key"),
            (" for help.", "dim"),
        ]
    if scene.step.changed:
        return [("This step made no remarks.", "dim")]
    return [("This step changed nothing, and made no remarks.", "dim")]
