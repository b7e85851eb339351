"""Where the user is: in the trace, and in the IR."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Position:
    """A step, or one of its rewrites (counted from 1; -1 is the last), or a pair of steps."""

    step: int = 0
    rewrite: int | None = None
    baseline: int | None = None
    """The step whose result is "before", if it is not the previous one."""


@dataclass(frozen=True)
class Selection:
    """An op, by its id on each side of the diff where it exists."""

    before: int | None = None
    after: int | None = None
