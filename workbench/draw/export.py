"""A picture as SVG, PNG or DOT."""

import re
from functools import partial
from html import escape
from typing import NamedTuple

from ir.diff import MARKS
from workbench.draw.dot import Attributes, lay_out, write_dot
from workbench.draw.picture import Picture
from workbench.draw.shapes import Box, Edge, Node, View, is_in

FORMATS = ("svg", "png", "dot")


class _Look(NamedTuple):
    line: str
    fill: str
    style: str = "solid"
    width: str = "1"


_LOOKS = {
    "same": _Look("#8c959f", "#ffffff"),
    "added": _Look("#1a7f37", "#dafbe1", width="2"),
    "removed": _Look("#cf222e", "#ffebe9", "dashed", "1.4"),
    "changed": _Look("#9a6700", "#fff8c5", width="2"),
    "moved": _Look("#0969da", "#ddf4ff", width="2"),
    "stub": _Look("#6e7781", "#eaeef2", "dotted"),
}
_TOOLTIP = re.compile(rb"<title>[^<]*</title>\n?")
"""Graphviz gives each shape its key as a tooltip, which means nothing to a reader."""
_FONT = "IBM Plex Mono,DejaVu Sans Mono,Menlo,Consolas,monospace"
_INK, _FAINT_INK = "#1f2328", "#57606a"
_TITLE_POINTS, _DETAIL_POINTS = 12, 10
_CHARACTER_WIDTH, _LINE_POINTS, _POINTS_PER_INCH = 0.63, 16, 72
_PNG_DOTS_PER_INCH, _MOST_PNG_INCHES = 120, 100


def render(picture: Picture, format: str, view: View = "overlay", title: str = "") -> bytes:
    """What a view leaves out is still laid out, unseen, so all views have the same layout."""
    graph = {
        "label": _heading(picture, title),
        "labelloc": "t",
        "fontname": _FONT,
        "fontsize": str(_DETAIL_POINTS),
        "nodesep": "0.3",
        "ranksep": "0.35",
        "pad": "0.2",
    }
    if format == "png":
        graph |= {"dpi": str(_PNG_DOTS_PER_INCH), "size": str(_MOST_PNG_INCHES)}
    source = write_dot(
        picture, graph, partial(_node, view), partial(_edge, view), partial(_box, picture, view)
    )
    if format == "dot":
        return source.encode()
    image = lay_out(source, format)
    return _TOOLTIP.sub(b"", image) if format == "svg" else image


def _text(text: str, colour: str, points: float, bold: bool = False) -> str:
    """Graphviz reads backslash escapes even in HTML labels."""
    safe = escape("".join(c if c.isprintable() else "?" for c in text)).replace("\\", "\\\\")
    safe = f"<b>{safe}</b>" if bold else safe
    return f'<font color="{colour}" point-size="{points}">{safe}</font>'


def _table(rows: list[str]) -> str:
    cells = "".join(f"<tr><td>{row}</td></tr>" for row in rows)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{cells}</table>>'


def _heading(picture: Picture, title: str) -> str:
    """The title, then the counts, which serve as the legend."""
    rows = [_text(title, _INK, _TITLE_POINTS + 1, bold=True)] if title else []
    counts = [
        _text(f" {MARKS[status]} {count:,} {status} ", _LOOKS[status].line, _TITLE_POINTS)
        for status, count in picture.diff.counts.items()
    ]
    rows.append("".join(counts) or _text(picture.diff.sentence, _INK, _TITLE_POINTS))
    rows += [_text(line, _FAINT_INK, _DETAIL_POINTS) for line in picture.omissions]
    return _table([*rows, " "])


def _node(view: View, node: Node) -> Attributes:
    look, (columns, rows) = _LOOKS[node.style], node.size
    width = columns * _TITLE_POINTS * _CHARACTER_WIDTH + 18
    attributes = {
        "class": f"{node.style} {node.key}",
        "shape": "box",
        "fixedsize": "true",
        "width": f"{width / _POINTS_PER_INCH:.3f}",
        "height": f"{(rows * _LINE_POINTS + 12) / _POINTS_PER_INCH:.3f}",
        "margin": "0",
        "fontname": _FONT,
    }
    if view not in node.lines:
        return attributes | {"style": "invis", "label": ""}
    outline = "dashed" if node.is_old_place else look.style
    title, *details = node.text(view)
    lines = [_text(title, _INK, _TITLE_POINTS, bold=node.status != "same")]
    lines += [_text(line, _FAINT_INK, _DETAIL_POINTS) for line in details]
    return attributes | {
        "label": _table(lines),
        "style": f"filled,{outline}" if node.is_stub else f"filled,rounded,{outline}",
        "color": look.line,
        "fillcolor": look.fill,
        "penwidth": look.width,
    }


def _edge(view: View, edge: Edge) -> Attributes:
    look = _LOOKS[edge.status]
    return {
        "style": look.style if is_in(view, edge.status) else "invis",
        "color": look.line,
        "penwidth": "1.8" if edge.status == "added" else "1.1",
        "arrowsize": "0.7",
    }


def _box(picture: Picture, view: View, box: Box) -> Attributes:
    node = picture.node(box.key)
    look = _LOOKS[node.status if node.status in ("added", "removed") else "same"]
    style = f"rounded,filled,{look.style}" if view in node.lines else "invis"
    return {
        "label": "",
        "style": style,
        "color": look.line,
        "fillcolor": "#8c959f14",
        "margin": "12",
    }
