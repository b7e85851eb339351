"""The keys, and what the marks on the screen mean."""

from collections.abc import Iterator
from itertools import zip_longest

from textual.app import ComposeResult

from workbench.tui.keys import HELP, Key, bindings
from workbench.tui.marks import VERDICTS
from workbench.tui.screens.dialog import Dialog, framed
from workbench.tui.text import Line, fit
from workbench.tui.widgets.document import Document, Entry, prose

_COLUMN = 72
_KEY_COLUMN = 21
_SYMBOLS = {"up": "↑", "down": "↓", "left": "←", "right": "→", "escape": "esc"}
_INTRODUCTION = (
    "Each step is one pass. Go through them with ] and [ to see what changed and why. "
    "Then press r to learn whether the result is still right, and whether it is faster."
)


class Help(Dialog[None]):
    BINDINGS = bindings((Key("? f1", "close", "Close"),))

    def compose(self) -> ComposeResult:
        self.text = Document()
        yield framed("Help", "↑↓ scroll · esc close", self.text)

    def on_mount(self) -> None:
        self.text.write(_entries)


def _entries(width: int) -> Iterator[Entry]:
    yield prose(_INTRODUCTION)
    sections = [*_sections()]
    columns: list[list[Line]] = [[] for _ in range(max(1, width // _COLUMN))]
    share = sum(map(len, sections)) / len(columns)
    for section in sections:
        next((c for c in columns if len(c) + len(section) / 2 < share), columns[-1]).extend(section)
    for row in zip_longest(*columns, fillvalue=()):
        yield Entry([run for line in row for run in fit(line, width // len(columns))])


def _sections() -> Iterator[list[Line]]:
    for title, keys in HELP.items():
        rows = [[(_spelled(key).ljust(_KEY_COLUMN), "key"), (key.meaning, "")] for key in keys]
        yield [(), [(title, "heading")], *rows]
    verdicts = [
        [(f"{mark.sign} {name}".ljust(_KEY_COLUMN), mark.role), (mark.meaning, "")]
        for name, mark in VERDICTS.items()
    ]
    yield [(), [("Verdicts", "heading")], *verdicts]


def _spelled(key: Key) -> str:
    chords = (chord.rpartition("+") for chord in key.keys.split())
    return "  ".join(held + plus + _SYMBOLS.get(name, name) for held, plus, name in chords)
