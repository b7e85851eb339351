"""One line of text whose parts can be clicked."""

from collections.abc import Callable, Sequence

from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from workbench.tui.colours import paint
from workbench.tui.text import Line, width_of
from workbench.tui.widgets.plain import unstyled

Part = tuple[Line, str]
"""Some text, and the action that a click on it runs, if any."""


class Bar(Widget):
    """It asks for its parts whenever it is drawn, so `refresh` is all that it ever needs."""

    ALLOW_SELECT = False

    def __init__(self, parts: Callable[[int], Sequence[Part]], id: str | None = None) -> None:
        super().__init__(id=id)
        self._parts = parts

    @property
    def line(self) -> Line:
        return [run for line, _ in self._parts(self.size.width) for run in line]

    def render_lines(self, crop: Region) -> list[Strip]:
        strip = paint(self.line, self.size.width, self.app.current_theme.dark, self.rich_style)
        return unstyled(self, [strip], crop)

    async def on_click(self, event: events.Click) -> None:
        left = 0
        for line, action in self._parts(self.size.width):
            if action and left <= event.x < left + width_of(line):
                await self.app.run_action(action, self.screen)
            left += width_of(line)


def key_hints(hints: Sequence[tuple[str, str, str]], width: int) -> list[Part]:
    """As many of the (key, label, action) hints as fit, in order."""
    parts: list[Part] = []
    for key, label, action in hints:
        line = [(f" {key} ", "key"), (f"{label} ", "")]
        if (width := width - width_of(line)) < 0:
            break
        parts.append((line, action))
    return parts
