"""Write a picture as DOT, and have Graphviz lay it out in this process."""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

from workbench.draw.picture import Picture
from workbench.draw.shapes import Box, Edge, Node
from workbench.draw.supports import supports

Attributes = Mapping[str, str]

_OTHER_WEIGHTS = shutil.ignore_patterns("*Italic*", "*Light*", "*Medium*", "*Semi*", "*Thin*")
_FONT_SETTINGS = ("FONTCONFIG_SYSROOT", "FONTCONFIG_PATH", "FONTCONFIG_FILE")
_GRAPHVIZ_IS_NOT_THREAD_SAFE = threading.Lock()


def write_dot(
    picture: Picture,
    graph: Attributes,
    node: Callable[[Node], Attributes],
    edge: Callable[[Edge], Attributes],
    box: Callable[[Box], Attributes],
) -> str:
    """The picture's structure, with the attributes that the callers give each part."""
    import graphviz

    def fill(target: Any, key: str | None) -> None:
        for member in picture.nodes:
            if member.box == key:
                target.node(member.key, **node(member))
        for inner in picture.boxes:
            if inner.parent == key:
                cluster = graphviz.Digraph(f"cluster_{inner.key}", graph_attr=box(inner))
                fill(cluster, inner.key)
                target.subgraph(cluster)

    root = graphviz.Digraph("diff", graph_attr={"newrank": "true", **graph})
    fill(root, None)
    for flow in picture.edges:
        root.edge(flow.source, flow.target, **edge(flow))
    for above, below in supports(picture):
        root.edge(above, below, style="invis", weight="0")
    return str(root.source)


def lay_out(source: str, format: str, *, has_text: bool = True) -> bytes:
    """Run `dot` on DOT text."""
    import pygraphviz

    with _GRAPHVIZ_IS_NOT_THREAD_SAFE, _own_font() if has_text else nullcontext():
        return bytes(pygraphviz.AGraph(string=source).draw(format=format, prog="dot"))


@contextmanager
def _own_font() -> Iterator[None]:
    """Show Graphviz one font, ours. The system may have none, or settings that it complains of."""
    usual = {name: os.environ.pop(name) for name in _FONT_SETTINGS if name in os.environ}
    try:
        os.environ["FONTCONFIG_SYSROOT"] = _font_root().name
        yield
    finally:
        os.environ.pop("FONTCONFIG_SYSROOT", None)
        os.environ.update(usual)


@cache
def _font_root() -> tempfile.TemporaryDirectory[str]:
    """A folder that fontconfig takes for the whole file system.

    It finds fonts under this root but opens them without it, so the copy has the original's path.
    """
    from fontpkg_ibm_plex_mono import ROOT

    root = tempfile.TemporaryDirectory(prefix="irwb-fonts-")
    fonts = ROOT / "files"
    shutil.copytree(fonts, root.name / fonts.relative_to(fonts.anchor), ignore=_OTHER_WEIGHTS)
    places = f"<dir>{escape(str(fonts))}</dir><cachedir>/cache</cachedir>"
    settings = Path(root.name, "etc/fonts/fonts.conf")
    settings.parent.mkdir(parents=True)
    settings.write_text(f"<fontconfig>{places}</fontconfig>", "utf-8")
    return root
