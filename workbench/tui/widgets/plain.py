"""Short cuts past Textual's styling of lines, which takes most of the time of a large frame."""

from collections.abc import Iterable

from textual.containers import Container
from textual.filter import ANSIToTruecolor
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget


class Panes(Container):
    """It only arranges its children, so it draws nothing. Any gap shows the screen."""

    def render_lines(self, crop: Region) -> list[Strip]:
        return []


def unstyled(widget: Widget, strips: Iterable[Strip], crop: Region) -> list[Strip]:
    """Finish the lines of a widget with no border or padding, which are in their final colours.

    A strip remembers how it was cut and encoded, so one that is used again costs next to nothing.
    """
    finished = [strip.crop(*crop.column_span) for strip in strips]
    for line_filter in widget.get_line_filters():
        if not isinstance(line_filter, ANSIToTruecolor):  # What is left is for NO_COLOR.
            background = widget.background_colors[1]
            finished = [strip.apply_filter(line_filter, background) for strip in finished]
    return finished
