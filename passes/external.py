"""A user's own `*-opt` binary as a step."""

import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ir.bindings import mlir
from ir.errors import PassError, Source, Unsupported
from ir.locations import first_diagnostic
from passes.base import Pass, Rewriter, timeout

# Generic form lets us read dialects that only the tool knows; locations carry lineage through it.
_FLAGS = ("--allow-unregistered-dialect", "--mlir-print-op-generic", "--mlir-print-debuginfo")
_OUTPUT_LIMIT = 600


@dataclass(frozen=True)
class ExternalTool(Pass):
    """Pipe the IR through your own tool: external{tool=build/bin/my-opt args='--my-pass'}."""

    tool: str = ""
    args: str = ""
    name = "external"

    def __post_init__(self) -> None:
        if shutil.which(self.tool) is None:
            raise ValueError(f"tool={self.tool!r} is not a program that can be run")
        shlex.split(self.args)

    @property
    def title(self) -> str:
        return f"{Path(self.tool).name} {self.args}".strip()

    def run(self, rewriter: Rewriter) -> None:
        output = self._pipe(rewriter.start.handle.get_asm(enable_debug_info=True))
        try:
            rewriter.handle = mlir.Module.parse(output, rewriter.start.handle.context).operation
        except mlir.MLIRError as error:
            cause, _ = first_diagnostic(error, lambda _: None)
            raise Unsupported(
                f"its output cannot be read here: {cause}", Source(self.tool)
            ) from None

    def _pipe(self, text: str) -> str:
        try:
            done = subprocess.run(
                [self.tool, *shlex.split(self.args), *_FLAGS],
                input=text,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=timeout(),
            )
        except OSError as error:
            raise Unsupported(f"it cannot be run: {error.strerror}", Source(self.tool)) from None
        except subprocess.TimeoutExpired:
            raise PassError(
                f"it did not finish within {timeout():g} s", Source(self.tool)
            ) from None
        if done.returncode != 0:
            how = "crashed with signal" if done.returncode < 0 else "exited with status"
            said = done.stderr.strip()[:_OUTPUT_LIMIT]
            raise PassError(f"it {how} {abs(done.returncode)}: {said}", Source(self.tool))
        if not done.stdout.strip():
            raise Unsupported("it printed no IR on its standard output", Source(self.tool))
        return done.stdout
