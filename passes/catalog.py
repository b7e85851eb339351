"""Every pass that a pipeline can name, with a line about each."""

import dataclasses
import inspect
import re
import subprocess
from dataclasses import dataclass
from functools import cache
from typing import Literal

from ir.bindings import opt_tool
from passes.base import Pass
from passes.external import ExternalTool
from passes.registry import BUILT_IN
from passes.user import installed

_HELP_LINE = re.compile(r"( {6}| {8})--([\w-]+)(?:=\S+)?\s+-\s+(.*)")


@dataclass(frozen=True)
class Entry:
    """`options` maps each option's name to its default or its description."""

    name: str
    summary: str
    provider: Literal["irwb", "installed", "mlir"]
    options: dict[str, str] = dataclasses.field(default_factory=dict)


def ours() -> list[Entry]:
    """The built-in passes in their default order, then those of installed packages."""
    entries = [*map(_describe, BUILT_IN.values()), _describe(ExternalTool)]
    return entries + [Entry(name, point.value, "installed") for name, point in installed().items()]


@cache
def native() -> list[Entry]:
    """MLIR's and IREE's passes. The bindings cannot list them, but their `iree-opt` can."""
    text = subprocess.run([opt_tool(), "--help"], capture_output=True, text=True).stdout
    entries: list[Entry] = []
    for line in text.partition("Passes:")[2].splitlines():
        if line.startswith("  --"):
            break
        if match := _HELP_LINE.fullmatch(line):
            if len(match[1]) == 6:
                entries.append(Entry(match[2], match[3], "mlir"))
            else:
                entries[-1].options[match[2]] = match[3]
    return entries


def _describe(transform: type[Pass]) -> Entry:
    options = {
        field.name.replace("_", "-"): str(field.default).lower()
        for field in dataclasses.fields(transform)
    }
    summary = (inspect.getdoc(transform) or "").partition("\n")[0]
    return Entry(transform.name, summary, "irwb", options)
