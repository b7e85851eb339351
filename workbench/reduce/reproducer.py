"""A program with the passes that go wrong on it."""

import re
from dataclasses import dataclass
from functools import cached_property

from ir.errors import PassError
from ir.functions import FUNCTION_OPS
from ir.snapshot import Snapshot
from passes.pipeline import Stage
from workbench.trace import Trace
from workbench.verify import Options, Verdict, Verifier

_PARTICULARS = re.compile(r"<[^ ]*>|\[[^\]]*\]|[%@][\w$.#]+|-?\d\w*")
_TELLING_LENGTH = 120


@dataclass(frozen=True)
class Reproducer:
    program: Snapshot
    stages: tuple[Stage, ...]
    options: Options

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier(Trace(self.program, self.stages), self.options)

    @cached_property
    def failure(self) -> str | None:
        """How the last pass goes wrong, in words that stay the same as the program shrinks."""
        *earlier, step = self.verifier.trace
        if any(other.error for other in earlier):
            return None
        if isinstance(step.error, PassError):
            return _gist(step.error.cause)
        if not step.changed:
            return None
        found = self.verifier.checker.decisive(step.index).agreement
        if found.verdict is not Verdict.MISMATCH:
            return None
        causes = [finding.cause.value for finding in found.findings.values() if finding.cause]
        return causes[0] if causes else _gist(found.fault.cause if found.fault else found.reason)

    @property
    def pipeline(self) -> str:
        return ",".join(stage.text for stage in self.stages)

    @property
    def tensor_ops(self) -> int:
        """How many ops take or give a tensor or a buffer, returns and yields aside."""
        return sum(
            any(value.type.kind in ("tensor", "memref") for value in op.operands + op.results)
            for op in self.program.ops
            if op.next and op.name not in FUNCTION_OPS
        )


def _gist(message: str) -> str:
    """A message without its names, shapes and numbers."""
    return _PARTICULARS.sub("", message)[:_TELLING_LENGTH]
