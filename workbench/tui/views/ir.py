"""The IR as text: before and after side by side, or in one column where there is no room."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from textual import events

from workbench.tui.keys import IR_KEYS, bindings
from workbench.tui.marks import CHANGES, REMARKS
from workbench.tui.position import Selection
from workbench.tui.text import Line, Run, Span, fit, with_role, wrap
from workbench.tui.views.base import Learned, View
from workbench.tui.widgets.code import Code

if TYPE_CHECKING:
    from ir.diff.text import Row
    from workbench.tui.scene import Note, Scene

_LEAST_FOR_TWO_COLUMNS = 100
_MOST_NOTES_IN_A_ROW = 3
_LEFT, _RIGHT = 0, 1
_DIVIDER = ("│", "faint")


class IrView(Code, View):
    """In two columns, a line may hold two rows of the diff, and `side` says which is meant."""

    BINDINGS = bindings(IR_KEYS)

    def __init__(self, preview: list[str]) -> None:
        """`preview` is shown until there is a scene."""
        super().__init__()
        self.count = len(preview)
        self.two_columns = False
        self.side = _RIGHT
        self._preview = preview
        self._wants_two_columns: bool | None = None

    @property
    def captions(self) -> list[str]:
        if (scene := self.scene) is None:
            return []
        if not scene.changes:
            return ["no change" if scene.step.index else "the input"]
        brief = f"step {scene.earlier} → {scene.step.index}"
        return [" → ".join(scene.sides), "one rewrite" if scene.position.rewrite else brief]

    @property
    def variant(self) -> str:
        if not (self.scene and self.scene.changes):
            return ""
        return "One column" if self.two_columns else "Side by side"

    @property
    def row(self) -> int:
        """The row of the diff that the cursor is on."""
        return self._rows_at(self.cursor)[-1 if self.side == _RIGHT else 0]

    @property
    def _digits(self) -> int:
        return len(str(len(self.scene.rows) if self.scene else self.count))

    def place_at_row(self, row: int) -> None:
        if self.scene and self.scene.rows:
            self.side = _RIGHT if self.scene.rows[row].right else _LEFT
            self.place_cursor(self.scene.line_of_row[row] if self.two_columns else row)

    def show(self, scene: Scene) -> None:
        self.scroll_y = 0
        self._arrange(scene, scene.first_row)

    def reveal(self, selection: Selection) -> None:
        if self.scene and self.count and self.scene.selection_at(self.row) != selection:
            row = self.scene.row_of(selection)
            self.place_at_row(self.row if row is None else row)

    def cursor_moved(self) -> None:
        if self.scene:
            self.select(self.scene.selection_at(self.row))

    def land_on(self, index: int) -> None:
        if self.scene and (right := self.scene.rows[self._rows_at(index)[-1]].right):
            self.side = _RIGHT if self.needle.lower() in right.text.lower() else _LEFT
        super().land_on(index)

    def action_variant(self) -> None:
        if self.scene and self.scene.changes:
            self._wants_two_columns = not self.two_columns
            self._arrange(self.scene, self.row)

    def action_pan(self, direction: int) -> None:
        """While two columns wrap, there is nothing to scroll to, so go to the other column."""
        if not (self.two_columns and self.wraps):
            return super().action_pan(direction)
        self.side = _RIGHT if direction > 0 else _LEFT
        return self.move_cursor(self.cursor)

    def action_choose(self) -> None:
        self.act("inspect")

    def resized(self) -> None:
        if self.scene and self.scene.rows:
            self._arrange(self.scene, self.row)
        else:
            super().resized()

    def on_click(self, event: events.Click) -> None:
        self.side = _RIGHT if event.x > self.row_width // 2 else _LEFT

    def row_text(self, index: int) -> str:
        if self.scene is None:
            return self._preview[index]
        rows = [self.scene.rows[row] for row in self._rows_at(index)]
        return "\n".join(dict.fromkeys(s.text for s in (rows[0].left, rows[-1].right) if s))

    def cursor_text(self) -> str:
        lines = super().cursor_text().split("\n")
        return lines[-1 if self.side == _RIGHT else 0].strip()

    def draw_row(self, index: int, width: int) -> list[Line]:
        if self.scene is None:
            return self._numbered(index, " ", self._preview[index], width)
        rows = [self.scene.rows[row] for row in self._rows_at(index)]
        lines = self._beside(rows, width) if self.two_columns else self._stacked(rows[0], width)
        notes = [note for row in self._rows_at(index) for note in self.scene.notes_at.get(row, ())]
        drawn = (self._note(note, width) for note in notes[:_MOST_NOTES_IN_A_ROW])
        return [*lines, *chain.from_iterable(drawn)]

    def under_cursor(self, line: Line, edge: Run) -> Line:
        """Where a line holds two ops, the cursor's mark stands before the one that is meant."""
        if len(self._rows_at(self.cursor)) == 1 or self.side == _LEFT:
            return [edge, *line]
        return [(" ", ""), *(edge if run is _DIVIDER else run for run in line)]

    def _arrange(self, scene: Scene, row: int) -> None:
        self.two_columns = self._suits_two(scene)
        self.count = len(scene.abreast if self.two_columns else scene.rows)
        self.redraw()
        self.place_at_row(row)
        self.post_message(Learned())

    def _suits_two(self, scene: Scene) -> bool:
        wanted = self._wants_two_columns
        if wanted is None:
            wanted = self.row_width >= _LEAST_FOR_TWO_COLUMNS
        return wanted and bool(scene.changes)

    def _rows_at(self, index: int) -> list[int]:
        if not (self.scene and self.two_columns):
            return [index]
        return [row for row in dict.fromkeys(self.scene.abreast[index]) if row is not None]

    def _beside(self, rows: list[Row], width: int) -> list[Line]:
        half = (width - 1) // 2
        sides = self._side(rows[0], _LEFT, half), self._side(rows[-1], _RIGHT, width - 1 - half)
        pairs = zip_longest(*sides, fillvalue=fit((), half))
        return [[*left, _DIVIDER, *right] for left, right in pairs]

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
        spans = row.marks[side]
        lines = self._numbered(line.number, sign, line.text, width, tint, spans)
        return [with_role(part, f"{tint}-line") for part in lines]

    def _numbered(
        self,
        number: int,
        sign: str,
        text: str,
        width: int,
        tint: str = "",
        spans: Sequence[Span] = (),
    ) -> list[Line]:
        digits = self._digits
        role = CHANGES[tint].role if tint else ""
        code = self.code_lines(text, width - digits - 3, "mlir", spans, f"{tint}-token")
        labels = [f"{number + 1:>{digits}} ", *[" " * (digits + 1)] * (len(code) - 1)]
        return [
            [(label, "dim"), (f"{sign} ", f"bold {role}"), *line]
            for label, line in zip(labels, code, strict=True)
        ]

    def _note(self, note: Note, width: int) -> list[Line]:
        margin = " " * (self._digits + 3)
        role = REMARKS[note.kind].role
        line = [(f"╰ {note.kind}: ", f"bold {role}"), (note.message, role)]
        return [[(margin, ""), *part] for part in wrap(line, width - len(margin), 2)]
