"""What a pass is, and how it records what it did and what it would not do."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import ClassVar, Literal

from ir.editor import Editor
from ir.errors import Source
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

    @abstractmethod
    def run(self, rewriter: Rewriter) -> None: ...


@dataclass(frozen=True)
class Outcome:
    after: Snapshot
    remarks: tuple[Remark, ...]


def apply(transform: Pass, before: Snapshot, limit: int | None = None) -> Outcome:
    """Run a pass, or only its first `limit` rewrites. If nothing changes, `after is before`."""
    rewriter = Rewriter(before, limit)
    with suppress(_EnoughRewrites):
        transform.run(rewriter)
    remarks = tuple(rewriter.remarks)
    after = rewriter.finish()
    same = len(after.sources) == len(before.sources) and after.text == before.text
    return Outcome(before if same else after, remarks)


def _remark(kind: Literal["applied", "declined", "note"], message: str, *ops: Op) -> Remark:
    return Remark(kind, message, ops[0].source, tuple(dict.fromkeys(op.id for op in ops)))
