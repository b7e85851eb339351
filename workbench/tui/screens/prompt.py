"""A dialog that asks for one line of text."""

from collections.abc import Callable, Sequence

from textual.app import ComposeResult
from textual.widgets import Input

from ir.errors import WorkbenchError
from workbench.tui.keys import PROMPT_KEYS, bindings
from workbench.tui.screens.dialog import Dialog, framed
from workbench.tui.widgets.document import Document, Entry, prose

_MOST_LINES = 10


class Prompt(Dialog[str]):
    """Stays open, and says why, while `check` raises an error for the text."""

    BINDINGS = bindings(PROMPT_KEYS)
    DIMS_BACKDROP = False

    def __init__(
        self,
        title: str,
        value: str = "",
        notes: Sequence[Entry] = (),
        check: Callable[[str], object] = lambda text: None,
    ) -> None:
        super().__init__()
        self._title = title
        self._notes = notes
        self._check = check
        self.field = Input(value, compact=True, select_on_focus=False)
        self.field.cursor_blink = False
        self.notes = Document()
        self.notes.can_focus = self.notes.shows_cursor = False

    def compose(self) -> ComposeResult:
        yield framed(self._title, "enter accept · esc close", self.field, self.notes)

    def on_mount(self) -> None:
        self._explain(self._notes)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self._check(event.value)
        except WorkbenchError as error:
            self._explain([prose(error.cause, "bad"), *self._notes])
        else:
            self.dismiss(event.value)

    def action_scroll_notes(self, rows: int) -> None:
        self.notes.scroll_relative(y=rows, animate=False)

    def _explain(self, notes: Sequence[Entry]) -> None:
        self.notes.display = bool(notes)
        self.notes.styles.height = min(_MOST_LINES, len(notes) + 2)
        self.notes.write(lambda width: notes)
