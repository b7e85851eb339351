"""A picture in box-drawing characters, for any terminal."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from workbench.draw.picture import Picture
from workbench.draw.placement import place
from workbench.draw.routing import Net, Route, route
from workbench.draw.shapes import Node, View, is_in

Point = tuple[int, int]

_BORDERS = {
    "same": "┌┐└┘─│┬",
    "added": "╔╗╚╝═║╤",
    "removed": "┌┐└┘╌╎┬",
    "changed": "┏┓┗┛━┃┯",
    "moved": "╒╕╘╛═│╤",
    "stub": "╭╮╰╯─│┬",
    "box": "╭╮╰╯┈┊┬",
}
"""The corners, the sides, and the place where an edge leaves."""
_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_ARMS = {(0, -1): _UP, (0, 1): _DOWN, (-1, 0): _LEFT, (1, 0): _RIGHT}
_JUNCTIONS = " │││─╯╮┤─╰╭├─┴┬┼"
"""Indexed by the sum of a cell's arms."""
_DASHED = str.maketrans("│─", "╎╌")


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def contains(self, x: int, y: int) -> bool:
        return self.x <= x < self.x + self.width and self.y <= y < self.y + self.height

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2


@dataclass(frozen=True)
class Cells:
    """Each row is a list of `(text, style)`. A style is a status, or one of `stub`, `box`,
    `edge`, `detail` and the empty one."""

    width: int
    height: int
    rows: list[list[tuple[str, str]]]
    boxes: dict[str, Rect]
    """Where each node of this view is."""

    @property
    def text(self) -> str:
        return "\n".join("".join(text for text, _ in row).rstrip() for row in self.rows)

    def hit(self, x: int, y: int) -> str | None:
        return next((key for key, rect in self.boxes.items() if rect.contains(x, y)), None)

    def neighbour(self, key: str, dx: int, dy: int) -> str | None:
        """The node that an arrow key leads to: in the nearest row, the nearest column."""
        here = self.boxes[key]
        found = []
        for other, rect in self.boxes.items():
            across, down = rect.centre[0] - here.centre[0], rect.y - here.y
            if across * dx + down * dy > 0:
                found.append((abs(down), abs(across), other))
        return min(found)[2] if found else None


def cells(
    picture: Picture, view: View = "overlay", compact: bool = False, width: int = 78
) -> Cells:
    """Draw a view, in `width` columns if it fits. If `compact`, nodes show only their titles."""
    return _Drawing(picture, compact, width).paint(view)


def _border(node: Node) -> str:
    return "removed" if node.is_old_place else node.style


class _Drawing:
    def __init__(self, picture: Picture, compact: bool, width: int) -> None:
        self._picture, self._compact = picture, compact
        degrees = Counter(edge.target for edge in picture.edges)
        widths = {
            node.key: max(self._size(node)[0], 2 * degrees[node.key] + 1, 5) + 4 | 1
            for node in picture.nodes
        }
        self._placement = place(picture, widths, width)
        self._reach = self._ranks_of_frames()
        ranks = range(max(self._placement.ranks.values(), default=-1) + 1)
        frames = self._placement.frames
        walls = [[frames[key] for key in frames if rank in self._reach[key]] for rank in ranks]
        self._wiring = route(picture.edges, self._placement, walls)
        self._rects: dict[str, Rect] = {}
        self._frames: dict[str, Rect] = {}
        self._channels: list[int] = []
        """The row of the first track under each rank."""
        self._height = self._stack(ranks)
        self._grid: dict[Point, tuple[str, str]] = {}

    def _size(self, node: Node) -> tuple[int, int]:
        if self._compact:
            return max(len(node.text(view)[0]) for view in node.lines), 1
        return node.size

    def _ranks_of_frames(self) -> dict[str, range]:
        reach: dict[str, range] = {}
        for box in reversed(self._picture.boxes):
            ranks = [self._placement.ranks[n.key] for n in self._picture.nodes if n.box == box.key]
            ranks += [r for b in self._picture.boxes if b.parent == box.key for r in reach[b.key]]
            reach[box.key] = range(min(ranks), max(ranks) + 1)
        return reach

    def _stack(self, ranks: range) -> int:
        """Give rows to each rank: frames' tops, the nodes, frames' bottoms, then the tracks."""
        y = 0
        tops: dict[str, int] = {}
        for rank in ranks:
            opening = self._nesting(rank, 0)
            y += max(opening.values(), default=0)
            tops |= {key: y - depth for key, depth in opening.items()}
            nodes = [n for n in self._picture.nodes if self._placement.ranks[n.key] == rank]
            for node in nodes:
                columns = self._placement.columns[node.key]
                self._rects[node.key] = Rect(
                    columns.start, y, len(columns), self._size(node)[1] + 2
                )
            y += max(self._rects[node.key].height for node in nodes)
            closing = self._nesting(rank, -1)
            for key, depth in closing.items():
                columns = self._placement.frames[key]
                self._frames[key] = Rect(
                    columns.start, tops[key], len(columns), y + depth - tops[key]
                )
            y += max(closing.values(), default=0)
            self._channels.append(y)
            if rank < len(self._wiring.tracks):
                y += max(self._wiring.tracks[rank].values(), default=-1) + 1
        return y

    def _nesting(self, rank: int, end: int) -> dict[str, int]:
        """The frames that start (`end` 0) or stop (-1) at a rank, and how far out each is."""
        depths: dict[str, int] = {}
        for box in reversed(self._picture.boxes):
            if self._reach[box.key][end] == rank:
                inner = [depths.get(b.key, 0) for b in self._picture.boxes if b.parent == box.key]
                depths[box.key] = max(inner, default=0) + 1
        return depths

    def paint(self, view: View) -> Cells:
        for key, rect in self._frames.items():
            if view in self._picture.node(key).lines:
                self._outline(rect, "box", "box")
        visible = [node for node in self._picture.nodes if view in node.lines]
        for node in visible:
            self._paint_node(node, view)
        self._paint_edges([r for r in self._wiring.routes if is_in(view, r.edge.status)])
        spans = [*self._placement.columns.values(), *self._placement.frames.values()]
        xs = [x for span in spans for x in (span[0], span[-1])]
        xs += [x for route in self._wiring.routes for x in route.columns]
        columns = range(min(xs, default=0), max(xs, default=-1) + 1)
        rects = {node.key: self._rects[node.key] for node in visible}
        boxes = {key: rect._replace(x=rect.x - columns.start) for key, rect in rects.items()}
        rows = [self._segments(columns, y) for y in range(self._height)]
        return Cells(len(columns), self._height, rows, boxes)

    def _segments(self, columns: range, y: int) -> list[tuple[str, str]]:
        row = (self._grid.get((x, y), (" ", "")) for x in columns)
        runs = groupby(row, key=lambda cell: cell[1])
        return [("".join(character for character, _ in run), style) for style, run in runs]

    def _write(self, x: int, y: int, text: str, style: str) -> None:
        for offset, character in enumerate(text):
            self._grid[x + offset, y] = character, style

    def _outline(self, rect: Rect, border: str, style: str) -> None:
        top_left, top_right, bottom_left, bottom_right, across, down = tuple(_BORDERS[border][:6])
        side, bottom = across * (rect.width - 2), rect.y + rect.height - 1
        self._write(rect.x, rect.y, top_left + side + top_right, style)
        self._write(rect.x, bottom, bottom_left + side + bottom_right, style)
        for y in range(rect.y + 1, bottom):
            self._write(rect.x, y, down, style)
            self._write(rect.x + rect.width - 1, y, down, style)

    def _paint_node(self, node: Node, view: View) -> None:
        rect = self._rects[node.key]
        self._outline(rect, _border(node), node.style)
        for number, line in enumerate(node.text(view)[: rect.height - 2]):
            style = "detail" if number else node.style
            self._write(rect.x + 2, rect.y + 1 + number, line, style)

    def _paint_edges(self, routes: list[Route]) -> None:
        """Within a net, lines join. Where two nets cross, the vertical one is on top."""
        arms: dict[tuple[Point, Net], int] = {}
        styles: dict[tuple[Point, Net], str] = {}
        for found in sorted(routes, key=lambda route: route.edge.status == "same"):
            style = "edge" if found.edge.status == "same" else found.edge.status
            points = self._points(found)
            for (x0, y0), (x1, y1) in pairwise(points):
                for point, way in (((x0, y0), (x1 - x0, y1 - y0)), ((x1, y1), (x0 - x1, y0 - y1))):
                    arms[point, found.net] = arms.get((point, found.net), 0) | _ARMS[way]
                    styles[point, found.net] = style
        for (point, net), cell in sorted(arms.items(), key=lambda item: item[1] != _LEFT | _RIGHT):
            character = _JUNCTIONS[cell].translate(_DASHED) if net.is_removed else _JUNCTIONS[cell]
            self._grid[point] = character, styles[point, net]
        for found in routes:
            top, *_, bottom = self._points(found)
            ends = [(top, found.net.node, "▲"), (bottom, found.lower, "▼")]
            tail, head = ends[::-1] if found.net.upwards_from else ends
            source = self._picture.node(tail[1])
            port = "┴" if found.net.upwards_from else _BORDERS[_border(source)][-1]
            self._grid[tail[0]] = port, source.style
            self._grid[head[0]] = head[2], styles[head[0], found.net]

    def _points(self, route: Route) -> list[Point]:
        """Every cell of an edge, from one node's bottom border to another's top border."""
        upper = self._rects[route.net.node]
        x, y = route.columns[0], upper.y + upper.height - 1
        points = [(x, y)]
        for rank, column in enumerate(route.columns[1:], route.top):
            if column != x:
                track = self._channels[rank] + self._wiring.tracks[rank][route.net]
                step = 1 if column > x else -1
                points += [(x, row) for row in range(y + 1, track + 1)]
                points += [(across, track) for across in range(x + step, column + step, step)]
                x, y = column, track
        return points + [(x, row) for row in range(y + 1, self._rects[route.lower].y + 1)]
