"""Styled text as plain data. Nothing here reads markup, so IR is always shown as it is."""

from collections.abc import Sequence

from rich.cells import cell_len

Run = tuple[str, str]
"""Some text, and its roles (see `colours.py`), separated by spaces."""
Line = Sequence[Run]
Span = tuple[int, int]

_EIGHTHS = " ▏▎▍▌▋▊▉"


def plain(line: Line) -> str:
    return "".join([text for text, _ in line])


def width_of(line: Line) -> int:
    text = plain(line)
    return len(text) if text.isascii() else cell_len(text)


def with_role(line: Line, role: str) -> list[Run]:
    """Put a role beneath those that the runs have."""
    return [(text, f"{role} {roles}") for text, roles in line]


def cut(line: Line, start: int, end: int) -> list[Run]:
    """Characters `start` to `end` of a line."""
    runs, position = [], 0
    for text, roles in line:
        if position >= end:
            break
        if part := text[max(0, start - position) : end - position]:
            runs.append((part, roles))
        position += len(text)
    return runs


def mark(line: Line, spans: Sequence[Span], role: str) -> Line:
    """Put a role on top of some spans, which are in order and apart."""
    if not spans:
        return line
    runs: list[Run] = []
    position, length = 0, len(plain(line))
    for start, end in spans:
        if start >= length:
            break
        runs += cut(line, position, start)
        runs += [(text, f"{roles} {role}") for text, roles in cut(line, start, end)]
        position = end
    return runs + cut(line, position, length)


def fit(line: Line, width: int) -> list[Run]:
    """Pad a line to `width` cells, or end it there with an ellipsis."""
    spare = width - width_of(line)
    if spare >= 0:
        return [*line, (" " * spare, "")]
    kept = _prefix_within(plain(line), max(0, width - 1))
    return fit([*cut(line, 0, kept), ("…", "dim")], width) if width > 0 else []


def spread(left: Line, right: Line, width: int) -> list[Run]:
    """One line, with `right` at its end. `left` gives way if both do not fit."""
    return [*fit(left, width - width_of(right)), *right]


def wrap(line: Line, width: int, indent: int = 0) -> list[Line]:
    """Break a line, at spaces where it can. Lines after the first are indented."""
    text = plain(line)
    if len(text) <= width and text.isascii() and "\n" not in text:
        return [line]
    indent = min(indent, width // 3)
    lines: list[Line] = []
    start, margin = 0, 0
    while True:
        end = start + _reach(text[start:], max(1, width - margin))
        lines.append([(" " * margin, ""), *cut(line, start, end)])
        start, margin = end + (text[end : end + 1] in (" ", "\n")), indent
        if start >= len(text):
            return lines


def _reach(text: str, width: int) -> int:
    """How many characters go on a line of this width."""
    text = text[: width + 1].partition("\n")[0]
    if cell_len(text) <= width:
        return len(text)
    room = max(1, _prefix_within(text, width))
    space = text.rfind(" ", room // 2, room + 1)
    return space if space > 0 else room


def _prefix_within(text: str, width: int) -> int:
    """The length of the longest start of the text that takes at most `width` cells."""
    length = min(len(text), width)
    while cell_len(text[:length]) > width:
        length -= 1
    return length


def bar(fraction: float, width: int) -> str:
    """A bar that fills `fraction` of `width` cells, to an eighth of a cell."""
    whole, part = divmod(max(1, round(min(1.0, fraction) * width * 8)), 8)
    return "█" * whole + _EIGHTHS[part].strip()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
