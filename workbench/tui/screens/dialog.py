"""What all dialogs share."""

from typing import ClassVar, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """Escape, or a click outside, closes it with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "close", "Close")]

    def action_close(self) -> None:
        self.dismiss(None)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_close()


def framed(title: str, hint: str, *children: Widget) -> Vertical:
    frame = Vertical(*children, classes="frame")
    frame.border_title = Content(title)
    frame.border_subtitle = Content(hint)
    return frame
