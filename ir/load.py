"""Turn a file or a string into the first snapshot."""

import re
import sys
from pathlib import Path
from typing import Any

from ir.bindings import mlir, new_context, walk
from ir.errors import InputError, Source
from ir.locations import first_diagnostic
from ir.snapshot import Snapshot

_RESULT_NAME = re.compile(r"(%[\w$.-]+)(?::\d+)?(?:\s*,\s*%[\w$.-]+)*\s*=\s*$")
_NAME_REACH = 200


def load(path: str | Path) -> Snapshot:
    """Load a file, or standard input for `-`."""
    try:
        data = sys.stdin.buffer.read() if str(path) == "-" else Path(path).read_bytes()
    except OSError as error:
        raise InputError(error.strerror or str(error), Source(str(path))) from None
    return parse(data.decode("utf-8-sig", errors="replace"), str(path))


def parse(text: str, file: str = "<string>") -> Snapshot:
    lines = text.split("\n")

    def locate(location: Any) -> Source:
        if not isinstance(location, mlir.FileLineColLoc) or location.filename != "-":
            return Source(file)
        line, column = location.start_line, location.start_col
        if not 0 < line <= len(lines):
            return Source(file)
        name = _RESULT_NAME.search(lines[line - 1], max(0, column - _NAME_REACH), column - 1)
        return Source(file, line, column, name[1] if name else "")

    try:
        module = mlir.Module.parse(text, new_context()).operation
    except mlir.MLIRError as error:
        raise InputError(*first_diagnostic(error, locate)) from None
    return Snapshot(module, [locate(operation.location) for operation in walk(module)])
