"""What the user asked to see. This module is light, so the first frame need not wait for MLIR."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench.trace import Trace

_PREVIEW_BYTES = 2**16


@dataclass(frozen=True)
class Request:
    """The command line's arguments. With `trace`, the file has been read already."""

    file: str = ""
    pipeline: str | None = None
    against: str | None = None
    backend: str = "auto"
    seed: int = 0
    function: str | None = None
    inputs: tuple[str, ...] = ()
    watch: bool = False
    trace: Trace | None = None

    def open(self, *, strict: bool = False) -> Trace:
        from workbench.trace import Trace

        return self.trace or Trace.open(self.file, self.pipeline, self.against, strict=strict)

    def preview(self) -> list[str]:
        """The first lines of the file, to show while it is parsed. A pipe is left unread."""
        try:
            if not Path(self.file).is_file():
                return []
            with Path(self.file).open("rb") as file:
                head = file.read(_PREVIEW_BYTES)
        except OSError:
            return []  # Loading will say what is wrong.
        return [] if b"\0" in head else head.decode("utf-8-sig", errors="replace").splitlines()
