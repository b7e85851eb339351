"""What a pass is, and how it records what it did and what it would not do."""

import os
import traceback
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import ClassVar, Literal

from ir.editor import Editor
from ir.errors import InputError, PassError, Source, WorkbenchError
from ir.isolation import Crashed, isolated
from ir.model import Op
from ir.snapshot import Snapshot


@dataclass(frozen=True)
class Remark:
    """`ops` are ids in the snapshot before the pass; the remark stands at the first."""

    kind: Literal["applied", "declined", "note"]
    message: str
    source: Source
    ops: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.source}: {self.kind}: {self.message}"


class _EnoughRewrites(BaseException):
    """Not an `Exception`, so that a pass's own error handling lets it through."""


class Rewriter(Editor):
    """An editor that keeps remarks, and can stop after a given number of rewrites."""

    def __init__(self, start: Snapshot, limit: int | None = None) -> None:
        super().__init__(start)
        self.remarks: list[Remark] = []
        self._left = limit

    @contextmanager
    def rewrite(self, message: str, op: Op, *others: Op) -> Iterator[None]:
        """Wrap the edits of one rewrite. A user can step to its end, so the IR is valid there."""
        if self._left is not None:
            if self._left == 0:
                raise _EnoughRewrites
            self._left -= 1
        self.remarks.append(_remark("applied", message, op, *others))
        yield

    def decline(self, message: str, op: Op, *others: Op) -> None:
        """Say why `op` was left alone."""
        self.remarks.append(_remark("declined", message, op, *others))

    def note(self, message: str, op: Op, *others: Op) -> None:
        self.remarks.append(_remark("note", message, op, *others))


@dataclass(frozen=True)
class Pass(ABC):
    """A transform. Its fields are its options, and it does the same on every run."""

    name: ClassVar[str]
    needs_linalg: ClassVar[bool] = False
    isolated: ClassVar[bool] = False
    """Run in a child process, so that a crash or a hang is only a failed step."""

    @property
    def title(self) -> str:
        """What its step is called."""
        return self.name

    @abstractmethod
    def run(self, rewriter: Rewriter) -> None: ...


@dataclass(frozen=True)
class Outcome:
    after: Snapshot
    remarks: tuple[Remark, ...]


def apply(transform: Pass, before: Snapshot, limit: int | None = None) -> Outcome:
    """Run a pass, or only its first `limit` rewrites. If nothing changes, `after is before`."""
    if not transform.isolated:
        after, remarks = _attempt(transform, before, limit)
        return Outcome(after or before, remarks)
    try:
        (after, remarks), printed = isolated(lambda: _attempt(transform, before, limit), timeout())
    except Crashed as crash:
        raise PassError(f"the pass {crash}", Source(before.sources[0].file)) from None
    if printed:
        remarks += (Remark("note", f"the pass printed: {printed}", before.sources[0], (0,)),)
    return Outcome(after or before, remarks)


def timeout() -> float:
    """The seconds that an isolated pass may take."""
    text = os.environ.get("IRWB_PASS_TIMEOUT", "120")
    with suppress(ValueError):
        if 0 < float(text) < 1e8:
            return float(text)
    raise InputError(f"IRWB_PASS_TIMEOUT must be a positive number of seconds, not {text!r}")


def _attempt(
    transform: Pass, before: Snapshot, limit: int | None
) -> tuple[Snapshot | None, tuple[Remark, ...]]:
    """The changed module, if it did change, and the remarks."""
    rewriter = Rewriter(before, limit)
    try:
        with suppress(_EnoughRewrites):
            transform.run(rewriter)
    except WorkbenchError:
        raise
    except Exception as error:
        cause = f"the pass raised {type(error).__name__}: {error}"
        raise PassError(cause, raised_at(error, transform.run.__code__.co_filename)) from error
    after = rewriter.finish()
    same = after is before or (
        len(after.sources) == len(before.sources) and after.text == before.text
    )
    return None if same else after, tuple(rewriter.remarks)


def raised_at(error: BaseException, file: str) -> Source:
    """The last line of `file` that an exception passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    return Source(file, [0, *(frame.lineno or 0 for frame in frames if frame.filename == file)][-1])


def _remark(kind: Literal["applied", "declined", "note"], message: str, *ops: Op) -> Remark:
    return Remark(kind, message, ops[0].source, tuple(dict.fromkeys(op.id for op in ops)))
