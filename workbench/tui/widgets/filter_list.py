"""A list that narrows as the user types."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Input

from workbench.tui.text import fit
from workbench.tui.widgets.document import Document, Entry

_NAME_SHARE = 0.45


@dataclass(frozen=True)
class Choice:
    name: str
    summary: str
    target: Any
    wraps: bool = False
    """Whether a long summary goes on in further lines, or is cut."""


Offer = Callable[[str], Sequence[Choice]]
"""The choices for what has been typed."""


def matching(choices: Sequence[Choice], typed: str) -> list[Choice]:
    """The choices that hold every typed word, those with it in their name first."""
    words = typed.lower().split()
    found = [c for c in choices if all(word in f"{c.name} {c.summary}".lower() for word in words)]
    return sorted(
        found,
        key=lambda c: (c.name != typed.strip(), any(word not in c.name.lower() for word in words)),
    )


class FilterList(Vertical):
    """Posts `Document.Chosen` with the target of the choice."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move(1)", "Down"),
        Binding("up", "move(-1)", "Up"),
        Binding("pagedown", "page(1)", "A page down"),
        Binding("pageup", "page(-1)", "A page up"),
    ]

    def __init__(self, offer: Offer, placeholder: str) -> None:
        super().__init__()
        self._offer = offer
        self.field = Input(placeholder=placeholder, compact=True, select_on_focus=False)
        self.field.cursor_blink = False
        self.list = Document()
        self.list.can_focus = False
        self.list.always_active = True
        self.list.notice = [("Nothing matches.", "dim")]

    def compose(self) -> ComposeResult:
        yield self.field
        yield self.list

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        choices = self._offer(self.field.value)
        self.list.write(lambda width: _entries(choices, width))

    def on_input_submitted(self) -> None:
        if self.list.target is not None:
            self.post_message(Document.Chosen(self.list.target))

    def action_move(self, rows: int) -> None:
        self.list.action_move(rows)

    def action_page(self, direction: int) -> None:
        self.list.action_page(direction)


def _entries(choices: Sequence[Choice], width: int) -> list[Entry]:
    names = max((len(choice.name) for choice in choices), default=0)
    summaries = max((len(choice.summary) for choice in choices), default=0)
    column = min(names, max(int(width * _NAME_SHARE), width - summaries - 2)) + 2
    return [_entry(choice, column, width) for choice in choices]


def _entry(choice: Choice, column: int, width: int) -> Entry:
    name = f"{choice.name}  ".ljust(column)
    line = [(name, "bold"), (choice.summary, "dim")]
    return Entry(line if choice.wraps else fit(line, width), choice.target, column)
