"""The parts of a picture, as plain data."""

from dataclasses import dataclass, field
from typing import Literal

from ir.diff import MARKS, Entry, Status

View = Literal["overlay", "before", "after"]
VIEWS: tuple[View, ...] = ("overlay", "before", "after")


def is_in(view: View, status: Status) -> bool:
    return (view, status) not in (("before", "added"), ("after", "removed"))


@dataclass(eq=False)
class Node:
    """An op, a function's argument, or a stub that stands for the `folded` ops."""

    key: str
    status: Status
    lines: dict[View, list[str]]
    """The text in each view that shows the node. The first line is its title."""
    box: str | None = None
    entry: Entry | None = None
    """The op; for an argument, its function."""
    folded: list[Entry] = field(default_factory=list)
    is_argument: bool = False
    is_old_place: bool = False
    """Whether this is where an op stood before it went into or out of a loop."""

    @property
    def is_stub(self) -> bool:
        return bool(self.folded)

    @property
    def style(self) -> str:
        return "stub" if self.is_stub else self.status

    def text(self, view: View) -> list[str]:
        """The lines, with the status as a sign in front, so that it reads without colour."""
        title, *rest = self.lines[view]
        return [f"{MARKS[self.status]} {title}".strip(), *rest]

    @property
    def size(self) -> tuple[int, int]:
        """The columns and rows of text that fit every view."""
        texts = [self.text(view) for view in self.lines]
        return max(len(line) for text in texts for line in text), max(map(len, texts))


@dataclass(frozen=True)
class Edge:
    """A value flows from one node to another, before the step, after it, or both."""

    source: str
    target: str
    status: Status


@dataclass(frozen=True)
class Box:
    """The frame around a loop or function. Its own node, `key`, is the first thing inside."""

    key: str
    parent: str | None
