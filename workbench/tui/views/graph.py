"""The graph diff, laid out by Graphviz and drawn in cells."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

from textual import events
from textual.geometry import Offset, Region, Size, Spacing
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ir.errors import WorkbenchError
from workbench.tui.colours import paint
from workbench.tui.keys import GRAPH_KEYS, bindings
from workbench.tui.marks import CHANGES
from workbench.tui.position import Selection
from workbench.tui.text import Line, cut, mark
from workbench.tui.views.base import Learned, View
from workbench.tui.widgets.plain import unstyled

if TYPE_CHECKING:
    from ir.diff import Entry
    from workbench.draw.cells import Cells
    from workbench.draw.picture import Picture
    from workbench.tui.scene import Scene

Side = Literal["overlay", "before", "after"]

_NEXT_SIDE: dict[Side, Side] = {"overlay": "before", "before": "after", "after": "overlay"}
_ROLES = {status: found.role for status, found in CHANGES.items()} | {
    "stub": "dim",
    "box": "info",
    "edge": "dim",
    "detail": "dim",
}
_LEAST_FOR_DETAILS = 26
_MARGIN = Spacing(1, 4, 1, 4)


class Drawing(NamedTuple):
    picture: Picture
    cells: Cells
    lines: list[Line]
    summaries: list[str]


class GraphView(ScrollView, View, can_focus=True, inherit_bindings=False):
    BINDINGS = bindings(GRAPH_KEYS)
    ALLOW_SELECT = False
    HINTS = (("+", "Zoom", "zoom"),)

    side: Side = "overlay"
    drawing: Drawing | None = None
    key: str | None = None
    """The selected node."""
    _notice: Line = ()
    _compact = False
    _dragged = False

    @property
    def captions(self) -> list[str]:
        details = self.drawing.summaries if self.drawing else []
        return [*(f"{self.side}: {detail}" for detail in details), self.side]

    @property
    def variant(self) -> str:
        return _NEXT_SIDE[self.side].capitalize()

    def show(self, scene: Scene) -> None:
        self.jobs.drop("graph")
        self.drawing = self.key = None
        self._notice = [("Laying out…" if scene.diff else scene.why_only_text, "dim")]
        self.virtual_size = Size()
        self.refresh()

    def reveal(self, selection: Selection) -> None:
        """If the op is folded away, draw the graph around it."""
        if self.scene is None or (diff := self.scene.diff) is None:
            return None
        entry = self.scene.entry_of(selection)
        node = self.drawing.picture.node_of(entry) if self.drawing and entry else None
        if self.drawing and not (node and node.is_stub):
            return self._point_at(node.key if node else self.key)

        def around_it() -> Picture:
            from workbench.draw.picture import picture

            return picture(diff, focus=entry)

        return self._draw(around_it)

    def action_variant(self) -> None:
        self.side = _NEXT_SIDE[self.side]
        self._draw_again()

    def action_walk(self, across: int, down: int) -> None:
        if self.drawing and self.key:
            self._choose(self.drawing.cells.neighbour(self.key, across, down))

    def action_pan(self, across: int, down: int) -> None:
        self.scroll_relative(
            across * (self.size.width // 3), down * (self.size.height // 2), animate=False
        )

    def action_choose(self) -> None:
        if self.drawing and self.key:
            picture = self.drawing.picture
            node = picture.node(self.key)
            if node.is_stub:
                self.select(self._selection_of(node.folded[0]))
                self._draw(lambda: picture.expand(node))
            else:
                self.act("inspect")

    def on_resize(self) -> None:
        if self._compact != (self.size.height < _LEAST_FOR_DETAILS):
            self._compact = not self._compact
            self._draw_again()

    def on_mouse_down(self) -> None:
        self._dragged = False

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button == 1 and (event.delta_x or event.delta_y):
            self._dragged = True
            self.scroll_relative(-event.delta_x, -event.delta_y, animate=False, immediate=True)

    def on_click(self, event: events.Click) -> None:
        if self.drawing and not self._dragged:
            key = self.drawing.cells.hit(*(event.offset + self._origin))
            self._choose(key)
            if key and event.chain == 2:
                self.action_choose()

    def render_lines(self, crop: Region) -> list[Strip]:
        (left, top), width = self._origin, self.size.width
        dark, base = self.app.current_theme.dark, self.rich_style
        lines = (self._line(top + y, left, width) for y in crop.line_range)
        return unstyled(self, (paint(line, width, dark, base) for line in lines), crop)

    @property
    def _origin(self) -> Offset:
        """The cell at the top left. A graph narrower than the view stands in its middle."""
        spare = max(0, self.scrollable_content_region.width - self.virtual_size.width)
        return self.scroll_offset - Offset(spare // 2, 0)

    def _line(self, y: int, left: int, width: int) -> Line:
        if self.drawing is None:
            return [(" ", ""), *self._notice] if y == self.scroll_offset.y else ()
        line = self.drawing.lines[y] if y < len(self.drawing.lines) else ()
        box = self.drawing.cells.boxes.get(self.key or "")
        if box and box.contains(box.x, y):
            line = mark(line, [(box.x, box.x + box.width)], "bold cursor")
        return [(" " * -left, ""), *cut(line, max(0, left), left + width)]

    def _draw_again(self) -> None:
        if drawing := self.drawing:
            self._draw(lambda: drawing.picture)

    def _draw(self, make_picture: Callable[[], Picture]) -> None:
        def work(job: object) -> tuple[Drawing, bool]:
            from workbench.draw.cells import cells

            picture, compact = make_picture(), self._compact
            drawn = cells(picture, self.side, compact)
            lines = [[(text, _ROLES.get(style, "")) for text, style in row] for row in drawn.rows]
            summaries = [picture.caption, picture.diff.sentence, picture.diff.summary]
            return Drawing(picture, drawn, list(lines), summaries), compact

        self.jobs.start("graph", "laying out the graph", work, self._drawn, self._failed)

    def _drawn(self, result: tuple[Drawing, bool]) -> None:
        self.drawing, compact = result
        picture, cells, *_ = self.drawing
        if compact != self._compact:  # The view was resized meanwhile.
            self._draw_again()
        self.virtual_size = Size(cells.width, cells.height)
        self._refresh_scrollbars()
        entry = self.scene.entry_of(self.selection) if self.scene else None
        node = picture.node_of(entry) if entry else None
        changes = (key for key in cells.boxes if picture.node(key).status != "same")
        key = node.key if node and node.key in cells.boxes else next(changes, None)
        self._point_at(key or min(cells.boxes, key=lambda k: cells.boxes[k].y, default=None))
        self.post_message(Learned())

    def _failed(self, error: WorkbenchError) -> None:
        self.drawing, self._notice = None, self.excuse(error)
        self.refresh()

    def _point_at(self, key: str | None) -> None:
        if self.drawing and key in self.drawing.cells.boxes:
            self.key = key
            box = Region(*self.drawing.cells.boxes[key])
            seen = self.scrollable_content_region.at_offset(self.scroll_offset)
            if not seen.contains_region(box):
                self.scroll_to_region(box.grow(_MARGIN), animate=False, center=True, immediate=True)
        self.refresh()

    def _choose(self, key: str | None) -> None:
        if self.drawing and key:
            self._point_at(key)
            if entry := self.drawing.picture.node(key).entry:
                self.select(self._selection_of(entry))

    @staticmethod
    def _selection_of(entry: Entry) -> Selection:
        return Selection(*(op.id if op else None for op in (entry.before, entry.after)))
