"""A tensor's statistics, histogram, slice and error map, drawn in text."""

import math
from collections.abc import Iterator

from workbench.tui.tensors import ErrorMap, Statistics, Window, number
from workbench.tui.text import Run
from workbench.tui.widgets.document import Entry, prose

_LEVELS = " ▁▂▃▄▅▆▇█"
_HISTOGRAM_ROWS = 3
_SHADES = "░▒▓█"
_MAP_WIDTH = 64
_VECTOR_ROWS, _VECTOR_COLUMNS = 5, 10


def figures(found: Statistics) -> Iterator[Entry]:
    measures = {"min": found.least, "max": found.most, "mean": found.mean, "std": found.deviation}
    counts = {"zeros": found.zeros, "NaN": found.nans, "Inf": found.infinities}
    line: list[Run] = []
    for name, measure in measures.items() if found.histogram else ():
        line += [(f"{name} ", "dim"), (f"{measure:.5g}  ", "")]
    for name, count in counts.items():
        if count:
            line += [(f"{name} ", "dim"), (f"{count:,}  ", "" if name == "zeros" else "bad")]
    yield Entry(line)


def histogram(found: Statistics, width: int) -> Iterator[Entry]:
    """A bin that is not empty always shows, however few it holds."""
    if not found.histogram or found.least == found.most:
        return
    cells, tallest = max(1, min(3, width // len(found.histogram))), max(found.histogram)
    eighths = [math.ceil(count / tallest * _HISTOGRAM_ROWS * 8) for count in found.histogram]
    for row in reversed(range(_HISTOGRAM_ROWS)):
        bars = (_LEVELS[max(0, min(8, height - row * 8))] * cells for height in eighths)
        yield prose("".join(bars), "info")
    low, high = number(found.least), number(found.most)
    yield prose(low + high.rjust(cells * len(eighths) - len(low)), "dim")


def table(found: Window, width: int) -> Iterator[Entry]:
    if not any(found.cells):
        yield prose("This slice is empty.", "dim")
        return
    if found.columns and not found.rows:
        yield from _vector(found.columns, found.cells[0], width)
        return
    rows = [*map(str, found.rows[: len(found.cells)])] if found.rows else [""]
    columns = [*map(str, found.columns[: len(found.cells[0])])] if found.columns else []
    margin = max(map(len, rows))
    cell = max(len(text) for row in (columns, *found.cells) for text in row) + 2
    shown = min(len(found.cells[0]), max(1, (width - margin - 2) // cell))
    more = " …" if found.columns and shown < len(found.columns) else ""
    if columns:
        yield prose(" " * margin + "".join(c.rjust(cell) for c in columns[:shown]) + more, "dim")
    for label, row in zip(rows, found.cells, strict=True):
        values = "".join(text.rjust(cell) for text in row[:shown])
        yield Entry([(label.rjust(margin), "dim"), (values, "literal")])
    if found.rows and len(found.rows) > len(rows):
        yield prose("⋮".rjust(margin), "dim")


def _vector(indices: range, values: list[str], width: int) -> Iterator[Entry]:
    """Folded into lines, each headed by the index of its first element."""
    margin = max(len(str(index)) for index in indices[: len(values)]) + 2
    cell = max(map(len, values)) + 2
    across = max(1, min(_VECTOR_COLUMNS, (width - margin) // cell))
    for start in range(0, len(values), across)[:_VECTOR_ROWS]:
        row = "".join(text.rjust(cell) for text in values[start : start + across])
        yield Entry([(f"[{indices[start]}]".rjust(margin), "dim"), (row, "literal")])
    if len(indices) > across * _VECTOR_ROWS:
        yield prose("⋮".rjust(margin), "dim")


def heat_map(found: ErrorMap, size: int) -> Iterator[Entry]:
    if not found.different:
        yield prose("✓ Every element is the same.", "good")
        return
    place = f" at {list(found.worst_index)}" if found.worst_index else ""
    yield prose(
        f"{found.different:,} of {size:,} elements differ; most, by {found.worst:.3g}{place}"
    )
    top = max((e for row in found.cells for e in row if math.isfinite(e)), default=0.0)
    repeat = min(4, _MAP_WIDTH // len(found.cells[0]))
    for row in found.cells:
        shades = (_shade(error, top) for error in row)
        yield Entry([(glyph * repeat, role) for glyph, role in shades])
    legend: list[Run] = [("· ", "faint"), ("same  ", "dim")]
    for level, glyph in enumerate(_SHADES if top else ""):
        limit = top / len(_SHADES) * (level + 1)
        legend += [(glyph, f"heat{level}"), (f" ≤{limit:.1e}  ", "dim")]
    if math.isinf(found.worst):
        legend += [_shade(math.inf, top), (" NaN or Inf", "dim")]
    yield Entry(legend)
    height, width = found.extent
    if found.extent != (len(found.cells), len(found.cells[0])):
        yield prose(
            f"Seen as {height:,} × {width:,}; a cell shows the worst that it covers.", "dim"
        )


def _shade(error: float, top: float) -> Run:
    if error == 0:
        return "·", "faint"
    if math.isinf(error):
        return "✗", "bad"
    level = max(0, math.ceil(error / top * len(_SHADES)) - 1)
    return _SHADES[level], f"heat{level}"
