"""Places in the user's file, and the errors that point at them."""

from typing import NamedTuple


class Source(NamedTuple):
    """Where an op was written. `name` is what the user called its result, such as `%mean`."""

    file: str
    line: int = 0
    column: int = 0
    name: str = ""

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)


class WorkbenchError(Exception):
    """A failure that is reported as `file:line:column: cause`, never as a traceback."""

    def __init__(self, cause: str, source: Source | None = None) -> None:
        super().__init__(cause, source)
        self.cause = cause
        self.source = source

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}" if self.source else self.cause


class InputError(WorkbenchError):
    """A bad file, value, option or pipeline."""


class PassError(WorkbenchError):
    """A pass failed, crashed or produced invalid IR."""


class Unsupported(WorkbenchError):
    """The program may well be right, but it cannot be run here, so it stays unchecked."""


class Fault(WorkbenchError):
    """The program went wrong as it ran: out of bounds, say, or past a failed assertion."""
