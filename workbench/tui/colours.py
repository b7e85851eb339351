"""The two themes, and how each draws the roles that text can have."""

from functools import cache

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip
from textual.theme import Theme

from workbench.tui.text import Line, plain, width_of

DARK = Theme(
    "irwb-dark",
    primary="#61afef",
    accent="#e5c07b",
    foreground="#d7dae0",
    background="#16181d",
    surface="#1d2027",
    panel="#282c35",
    success="#7fd18b",
    warning="#e5c07b",
    error="#f47983",
)
LIGHT = Theme(
    "irwb-light",
    primary="#0b62c4",
    accent="#8a5a00",
    foreground="#22262c",
    background="#ffffff",
    surface="#f4f5f7",
    panel="#e3e6eb",
    success="#17752f",
    warning="#8a5a00",
    error="#c4232f",
    dark=False,
)

# The backgrounds stay apart when rounded to 256 colours, as they often are over ssh and in tmux.
_ROLES = {  # role: (dark, light)
    "bold": ("bold", "bold"),
    "dim": ("#8a919e", "#69707b"),
    "faint": ("#4b5261", "#b4bac3"),
    "heading": ("bold #61afef", "bold #0b62c4"),
    "key": ("bold #e5c07b", "bold #8a5a00"),
    "good": ("#7fd18b", "#17752f"),
    "warning": ("#e5c07b", "#8a5a00"),
    "bad": ("#f47983", "#c4232f"),
    "info": ("#61afef", "#0b62c4"),
    "special": ("#c792ea", "#7d3fc4"),
    "cursor": ("on #282f4c", "on #d8e7fb"),
    "resting": ("on #26282f", "on #ececee"),
    "active": ("bold #16181d on #61afef", "bold #ffffff on #0b62c4"),
    "found": ("#16181d on #e5c07b", "#22262c on #ffe27a"),
    "added-line": ("on #15301f", "on #e7f8eb"),
    "added-token": ("on #17732e", "on #aeeabb"),
    "removed-line": ("on #301c21", "on #feeae9"),
    "removed-token": ("on #7a2229", "on #fcc2c0"),
    "moved-line": ("on #30203a", "on #f3eafc"),
    "moved-token": ("on #4c2f7a", "on #dcc9f7"),
    "op": ("#61afef", "#0b62c4"),
    "value": ("#e8b98a", "#94480a"),
    "type": ("#5fc4c9", "#0a7177"),
    "literal": ("#b5cea8", "#3f6e12"),
    "symbol": ("#c792ea", "#7d3fc4"),
    "heat0": ("#8f7fe0", "#6f63c9"),
    "heat1": ("#d9649a", "#b8438a"),
    "heat2": ("#f08a4b", "#d9482f"),
    "heat3": ("#fbe06b", "#8a1212"),
}

_CONTROLS = dict.fromkeys((*range(32), *range(127, 160)), "�") | {9: " ", 10: " ", 13: " "}


@cache
def style_of(roles: str, dark: bool, base: Style) -> Style:
    """Later roles draw over earlier ones."""
    return Style.chain(base, *(Style.parse(_ROLES[role][not dark]) for role in roles.split()))


def paint(line: Line, width: int, dark: bool, base: Style) -> Strip:
    """A line, ready for the terminal. Control characters in it do not get there."""
    if not plain(line).isprintable():
        line = [(text.translate(_CONTROLS), roles) for text, roles in line]
    segments = [Segment(text, style_of(roles, dark, base)) for text, roles in line if text]
    if (spare := width - width_of(line)) < 0:
        return Strip(segments).crop(0, width)
    return Strip([*segments, Segment(" " * spare, base)], width)
