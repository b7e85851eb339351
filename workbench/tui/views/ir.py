"""The IR as text: before and after side by side, or in one column where there is no room."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import zip_longest
from typing import TYPE_CHECKING

from workbench.tui.keys import IR_KEYS, bindings
from workbench.tui.marks import CHANGES, REMARKS
from workbench.tui.position import Selection
from workbench.tui.text import Line, Span, fit, with_role, wrap
from workbench.tui.views.base import Learned, View
from workbench.tui.widgets.code import Code

if TYPE_CHECKING:
    from ir.diff.text import Row
    from workbench.tui.scene import Note, Scene

_LEAST_FOR_TWO_COLUMNS = 100
_MOST_NOTES_IN_A_ROW = 3
_LEFT, _RIGHT = 0, 1


class IrView(Code, View):
    BINDINGS = bindings(IR_KEYS)

    def __init__(self, preview: list[str]) -> None:
        """`preview` is shown until there is a scene."""
        super().__init__()
        self._preview = preview
        self._wants_two_columns: bool | None = None
        self.count = len(preview)

    @property
    def two_columns(self) -> bool:
        if not (self.scene and self.scene.changes):
            return False
        if self._wants_two_columns is None:
            return self.size.width >= _LEAST_FOR_TWO_COLUMNS
        return self._wants_two_columns

    @property
    def caption(self) -> str:
        if self.scene is None or self.scene.changes:
            return " → ".join(self.scene.sides) if self.scene else ""
        return "no change" if self.scene.step.index else "the input"

    @property
    def variant(self) -> str:
        if not (self.scene and self.scene.changes):
            return ""
        return "One column" if self.two_columns else "Side by side"

    def action_variant(self) -> None:
        self._wants_two_columns = not self.two_columns
        self.set_rows(self.count, self.cursor)
        self.post_message(Learned())

    def show(self, scene: Scene) -> None:
        self.scroll_y = 0
        self.set_rows(len(scene.rows), scene.first_row)

    def reveal(self, selection: Selection) -> None:
        if self.scene and self.count and self.scene.selection_at(self.cursor) != selection:
            row = self.scene.row_of(selection)
            self.place_cursor(self.cursor if row is None else row)

    def cursor_moved(self) -> None:
        if self.scene:
            self.select(self.scene.selection_at(self.cursor))

    def action_choose(self) -> None:
        self.act("inspect")

    def row_text(self, index: int) -> str:
        if self.scene is None:
            return self._preview[index]
        row = self.scene.rows[index]
        return "\n".join(dict.fromkeys(side.text for side in (row.left, row.right) if side))

    def draw_row(self, index: int, width: int) -> list[Line]:
        if self.scene is None:
            return self._numbered(index, " ", self._preview[index], width)
        row = self.scene.rows[index]
        lines = self._beside(row, width) if self.two_columns else self._stacked(row, width)
        notes = self.scene.notes_at.get(index, ())[:_MOST_NOTES_IN_A_ROW]
        return [*lines, *(line for note in notes for line in self._note(note, width))]

    def _beside(self, row: Row, width: int) -> list[Line]:
        half = (width - 1) // 2
        sides = self._side(row, _LEFT, half), self._side(row, _RIGHT, width - 1 - half)
        pairs = zip_longest(*sides, fillvalue=fit((), half))
        return [[*left, ("│", "faint"), *right] for left, right in pairs]

    def _stacked(self, row: Row, width: int) -> list[Line]:
        if row.status == "same":
            return self._side(row, _RIGHT if row.right else _LEFT, width)
        return [*self._side(row, _LEFT, width), *self._side(row, _RIGHT, width)]

    def _side(self, row: Row, side: int, width: int) -> list[Line]:
        line = (row.left, row.right)[side]
        if line is None:
            return []
        if row.status == "same":
            return self._numbered(line.number, " ", line.text, width)
        tint = "moved" if row.status == "moved" else ("removed", "added")[side]
        sign = CHANGES[row.status if self.two_columns else tint].sign
        spans = row.marks[side] if row.left and row.right else ()
        lines = self._numbered(line.number, sign, line.text, width, tint, spans)
        return [with_role(part, f"{tint}-line") for part in lines]

    def _numbered(
        self,
        number: int,
        sign: str,
        text: str,
        width: int,
        tint: str = "",
        spans: Iterable[Span] = (),
    ) -> list[Line]:
        digits = len(str(self.count))
        role = CHANGES[tint].role if tint else ""
        code = self.code_lines(text, width - digits - 3, "mlir", spans, f"{tint}-token")
        labels = [f"{number + 1:>{digits}} ", *[" " * (digits + 1)] * (len(code) - 1)]
        return [
            [(label, "dim"), (f"{sign} ", f"bold {role}"), *line]
            for label, line in zip(labels, code, strict=True)
        ]

    def _note(self, note: Note, width: int) -> list[Line]:
        margin = " " * (len(str(self.count)) + 3)
        role = REMARKS[note.kind].role
        line = [(f"╰ {note.kind}: ", f"bold {role}"), (note.message, role)]
        return [[(margin, ""), *part] for part in wrap(line, width - len(margin), 2)]
