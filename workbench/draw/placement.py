"""Graphviz's layout of a picture, in terminal columns and in ranks."""

import json
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from workbench.draw.dot import Attributes, lay_out, write_dot
from workbench.draw.picture import Picture
from workbench.draw.shapes import Edge, Node

Crossings = dict[tuple[str, str], dict[int, int]]

_POINTS = 6
"""The width of a column. Any would do, as long as the gaps are whole numbers of it."""
_POINTS_PER_INCH = 72
_ENDLESS_INCHES = 10_000
_NODE_GAP, _FRAME_MARGIN = 2, 2


@dataclass(frozen=True)
class Placement:
    ranks: dict[str, int]
    columns: dict[str, range]
    """The columns that each node covers."""
    frames: dict[str, range]
    """The columns that each box covers."""
    crossings: Crossings
    """For each edge, the column near which it passes each rank between its ends."""


def place(picture: Picture, widths: dict[str, int], room: int) -> Placement:
    """Lay out nodes of these widths, packed tighter if they would not fit `room` columns."""

    def node(node: Node) -> Attributes:
        return {
            "shape": "box",
            "label": "",
            "fixedsize": "true",
            "width": _inches(widths[node.key]),
        }

    def edge(edge: Edge) -> Attributes:
        return {"arrowhead": "none"}

    graph = {"nodesep": _inches(_NODE_GAP), "splines": "polyline"}
    graph |= {"ratio": "compress", "size": f"{_inches(room)},{_ENDLESS_INCHES}"}
    frame = {"margin": str(_FRAME_MARGIN * _POINTS)}
    source = write_dot(picture, graph, node, edge, lambda _: frame)
    layout = json.loads(lay_out(source, "json0", has_text=False))
    objects = layout.get("objects", [])
    centres = {item["name"]: _numbers(item["pos"]) for item in objects if "pos" in item}
    levels = sorted({y for _, y in centres.values()}, reverse=True)
    ranks = {key: levels.index(y) for key, (_, y) in centres.items()}
    lefts = {key: _column(x) - widths[key] // 2 for key, (x, _) in centres.items()}
    crossings = {}
    for item in layout.get("edges", []):
        if "pos" in item and item.get("style") != "invis":
            ends = objects[item["tail"]]["name"], objects[item["head"]]["name"]
            top, bottom = sorted(ranks[key] for key in ends)
            crossings[ends] = {r: _passing(item, levels[r]) for r in range(top + 1, bottom)}
    columns = {key: range(left, left + widths[key]) for key, left in lefts.items()}
    return Placement(ranks, columns, _frames(picture, columns, crossings), crossings)


def _frames(picture: Picture, columns: dict[str, range], crossings: Crossings) -> dict[str, range]:
    """Each frame hugs the nodes and edges that it holds. Inner boxes come after outer ones."""
    around = {node.key: picture.boxes_around(node) for node in picture.nodes}
    frames: dict[str, range] = {}
    for box in reversed(picture.boxes):
        inside = [columns[node.key] for node in picture.nodes if node.box == box.key]
        inside += [frames[inner.key] for inner in picture.boxes if inner.parent == box.key]
        for (source, target), passed in crossings.items():
            if box.key in around[source] and box.key in around[target]:
                inside += [range(column, column + 1) for column in passed.values()]
        left, right = min(span.start for span in inside), max(span.stop for span in inside)
        frames[box.key] = range(left - _FRAME_MARGIN, right + _FRAME_MARGIN)
    return frames


def _passing(edge: dict[str, Any], level: float) -> int:
    points = [_numbers(point) for point in edge["pos"].split() if point[0] not in "se"]
    for (x0, y0), (x1, y1) in pairwise(points):
        if y0 != y1 and min(y0, y1) <= level <= max(y0, y1):
            return _column(x0 + (x1 - x0) * (level - y0) / (y1 - y0))
    return _column(points[0][0])


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


def _column(x: float) -> int:
    return int(x // _POINTS)


def _inches(columns: int) -> str:
    return f"{columns * _POINTS / _POINTS_PER_INCH:.4f}"
