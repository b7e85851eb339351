"""A list with a cursor that draws only the rows in sight, however many there are."""

import re
from collections.abc import Callable

from rich.style import Style
from textual import events
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from workbench.tui.colours import paint, style_of
from workbench.tui.keys import ROW_KEYS, bindings
from workbench.tui.text import Line, Run, fit, mark, plain, wrap
from workbench.tui.widgets.plain import unstyled

_CONTEXT_ROWS = 2
_KEPT_ROWS = 1000


class Rows(ScrollView, can_focus=True, inherit_bindings=False):
    """A row may take several lines. `scroll_y` counts rows, so nothing out of sight is measured."""

    BINDINGS = bindings(ROW_KEYS)
    ALLOW_SELECT = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.count = 0
        self.cursor = 0
        self.needle = ""
        """What was last searched for."""
        self.shows_cursor = True
        self.always_active = False
        """Draw the cursor as if focused, for a list that is steered from another widget."""
        self.row_width = 1
        """The width left beside the cursor's mark and the scroll bar."""
        self.height = 0
        self.notice: Line = ()
        """Shown while there are no rows."""
        self._drawn: dict[int, list[Line]] = {}
        self._painted: dict[int, list[Strip]] = {}
        self._base = Style()
        self._dark = True
        self._blank = Strip.blank(0)
        self._frame: list[tuple[int, Strip]] = []

    def draw_row(self, index: int, width: int) -> list[Line]:
        raise NotImplementedError

    def row_text(self, index: int) -> str:
        """What searching and copying see of a row."""
        raise NotImplementedError

    def cursor_text(self) -> str:
        return self.row_text(self.cursor)

    def under_cursor(self, line: Line, edge: Run) -> Line:
        return [edge, *line]

    def land_on(self, index: int) -> None:
        """Go to a row that a search has found."""
        self.move_cursor(index)

    def cursor_moved(self) -> None:
        """The user has put the cursor on another row."""

    def action_choose(self) -> None:
        """The user has pressed enter on a row, or clicked it twice."""

    def set_rows(self, count: int, cursor: int = 0) -> None:
        self.count = count
        self.redraw()
        self.place_cursor(cursor)

    def redraw(self) -> None:
        self._drawn.clear()
        self._painted.clear()
        self._base, self._dark = self.rich_style, self.app.current_theme.dark
        self._blank = self._paint((), "")
        last_top = self.count - 1
        if last_top < self.height * 2:  # Only in a short list is it worth finding out exactly.
            last_top = self._top_that_ends_with(last_top)
        self.virtual_size = Size(0, last_top + self.height if last_top and self.height else 0)
        self._refresh_scrollbars()
        self.refresh()

    def place_cursor(self, index: int) -> None:
        """Bring the cursor and the row below into sight. From afar, it lands near the top."""
        self.cursor = index = max(0, min(index, self.count - 1))
        top = self.scroll_offset.y
        if not self.count or not self.height:
            return
        least_top = self._top_that_ends_with(min(index + 1, self.count - 1))
        if index < top - 1 or least_top > top + _CONTEXT_ROWS:
            top = max(least_top, index - _CONTEXT_ROWS)
        if index + self.height > self.count:
            top = min(top, self._top_that_ends_with(self.count - 1))
        self.scroll_y = self.scroll_target_y = min(index, max(top, least_top))
        self.refresh()

    def move_cursor(self, index: int) -> None:
        """As `place_cursor`, on the user's behalf."""
        self.place_cursor(index)
        if self.count:
            self.cursor_moved()

    def action_move(self, rows: int) -> None:
        self.move_cursor(self.cursor + rows)

    def action_page(self, direction: int) -> None:
        index, room = self.cursor, self.height
        while 0 <= index < self.count and room > 0:
            room -= len(self._lines(index))
            index += direction
        self.move_cursor(index)

    def action_jump(self, end: int) -> None:
        self.move_cursor(self.count - 1 if end else 0)

    def finder(self, needle: str, direction: int) -> Callable[[], int | None]:
        """A search from the cursor, round the end, that can run on another thread."""
        start, count, needle = self.cursor, self.count, needle.lower()
        order = ((start + direction * distance) % count for distance in range(1, count + 1))
        return lambda: next((i for i in order if needle in self.row_text(i).lower()), None)

    def mark_matches(self, line: Line) -> Line:
        if not self.needle:
            return line
        matches = re.finditer(re.escape(self.needle), plain(line), re.IGNORECASE)
        return mark(line, [match.span() for match in matches], "found")

    def measure(self) -> None:
        """Draw afresh if the size has changed. A hidden list keeps the size that it had."""
        width, height = self.size
        if height and (max(1, width - 2), height) != (self.row_width, self.height):
            self.row_width, self.height = max(1, width - 2), height
            self.resized()

    def resized(self) -> None:
        self.set_rows(self.count, self.cursor)

    def on_resize(self) -> None:
        self.measure()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and offset.y < len(self._frame) and self.count:
            self.move_cursor(self._frame[offset.y][0])
            if event.chain == 2:
                self.action_choose()

    def render_lines(self, crop: Region) -> list[Strip]:
        self.measure()  # The first frame at a new size is drawn before the event arrives.
        if self._base != self.rich_style:  # The theme has changed.
            self.redraw()
        self._frame = []
        index = self.scroll_offset.y
        while index < self.count and len(self._frame) < self.height:
            self._frame += [(index, strip) for strip in self._strips(index)]
            index += 1
        if not self.count:
            lines = wrap(self.notice, self.row_width)
            self._frame = [(0, self._paint([(" ", ""), *line], "")) for line in lines]
        top = self.gutter.top  # A list may have a titled border above it, but nothing else.
        border, body = crop.split_horizontal(max(0, top - crop.y))
        strips = unstyled(self, (self.render_line(y - top) for y in body.line_range), body)
        return [*super().render_lines(border), *strips] if border.height else strips

    def render_line(self, y: int) -> Strip:
        return self._frame[y][1] if y < len(self._frame) else self._blank

    def _lines(self, index: int) -> list[Line]:
        if index not in self._drawn:
            if len(self._drawn) > _KEPT_ROWS:
                self._drawn.clear()
                self._painted.clear()
            lines, height = self.draw_row(index, self.row_width), max(1, self.height)
            if len(lines) > height:
                lines = [
                    *lines[: height - 1],
                    [*fit(lines[height - 1], self.row_width - 1), ("…", "dim")],
                ]
            self._drawn[index] = lines
        return self._drawn[index]

    def _strips(self, index: int) -> list[Strip]:
        lines = self._lines(index)
        if index == self.cursor and self.shows_cursor:
            is_active = self.has_focus or self.always_active
            edge, role = (("▌", "info"), "cursor") if is_active else (("▌", "faint"), "resting")
            return [self._paint(self.under_cursor(line, edge), role) for line in lines]
        if index not in self._painted:
            self._painted[index] = [self._paint([(" ", ""), *line], "") for line in lines]
        return self._painted[index]

    def _paint(self, line: Line, role: str) -> Strip:
        return paint(line, self.row_width + 2, self._dark, style_of(role, self._dark, self._base))

    def _top_that_ends_with(self, index: int) -> int:
        """The first row in sight when row `index` is the last one."""
        room = self.height
        while index >= 0 and (room := room - len(self._lines(index))) >= 0:
            index -= 1
        return index + 1
