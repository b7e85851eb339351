"""What all dialogs share."""

from typing import ClassVar, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.geometry import Region
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widget import Widget

from workbench.tui.colours import paint
from workbench.tui.widgets.plain import unstyled

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """Escape, or a click outside, closes it with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "close", "Close")]
    DIMS_BACKDROP: ClassVar[bool] = True

    def render_lines(self, crop: Region) -> list[Strip]:
        """The screen below. Textual would blend each piece of it, which takes several frames."""
        stack = self.app.screen_stack
        below = stack[stack.index(self) - 1] if self in stack else stack[-1]
        dark, base, width = self.app.current_theme.dark, below.rich_style, crop.right
        strips = below._compositor.render_strips()[crop.y : crop.bottom]
        if self.DIMS_BACKDROP:
            strips = [paint([(strip.text, "faint")], width, dark, base) for strip in strips]
        # During a resize, the screen below may still have its old size.
        strips += [Strip.blank(width, base)] * (crop.height - len(strips))
        return unstyled(self, (strip.adjust_cell_length(width, base) for strip in strips), crop)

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
