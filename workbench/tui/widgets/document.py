"""Rows of prose, tables and charts, made afresh for each width."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from textual.message import Message

from workbench.tui.text import Line, plain, wrap
from workbench.tui.widgets.rows import Rows


@dataclass(frozen=True)
class Entry:
    """A row. `target` is what it stands for; `indent` is for the lines that it wraps onto."""

    line: Line = ()
    target: Any = None
    indent: int = 0


def heading(text: str) -> Entry:
    return Entry([(text, "heading")])


def prose(text: str, role: str = "") -> Entry:
    return Entry([(text, role)])


class Document(Rows):
    @dataclass
    class Chosen(Message):
        target: Any

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self.entries: list[Entry] = []
        self._write: Callable[[int], Iterable[Entry]] = lambda width: ()

    @property
    def target(self) -> Any:
        return self.entries[self.cursor].target if self.entries else None

    def write(self, entries: Callable[[int], Iterable[Entry]], cursor: int = 0) -> None:
        """Show `entries(width)`."""
        self._write = entries
        self.entries = list(entries(self.row_width))
        self.set_rows(len(self.entries), cursor)

    def point_at(self, wanted: Callable[[Any], bool]) -> None:
        """Put the cursor on the first row whose target is wanted, unless it is on one."""
        rows = [i for i, e in enumerate(self.entries) if e.target is not None and wanted(e.target)]
        if rows and self.cursor not in rows:
            self.place_cursor(rows[0])

    def draw_row(self, index: int, width: int) -> list[Line]:
        entry = self.entries[index]
        return wrap(self.mark_matches(entry.line), width, entry.indent)

    def row_text(self, index: int) -> str:
        return plain(self.entries[index].line).rstrip()

    def action_choose(self) -> None:
        if self.target is not None:
            self.post_message(self.Chosen(self.target))

    def rewrite(self) -> None:
        self.write(self._write, self.cursor)

    def resized(self) -> None:
        self.rewrite()
