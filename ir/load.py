"""Read what a user points at: MLIR text, bytecode, a dump log, a dump folder or standard input."""

import io
import re
import sys
from pathlib import Path

from ir.errors import InputError, Source
from ir.parse import parse, parse_bytecode
from ir.snapshot import Snapshot
from ir.text.dump_log import DumpLog, find_dumps
from ir.text.splice import Line

__all__ = ["is_dump_tree", "load", "parse", "parse_file", "parse_lines", "read"]

MAX_FILE_BYTES = 2**31

_BYTECODE_MAGIC = b"ML\xefR"
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*[mK]")
_TREE_FILE = re.compile(r"((?:\d+_)+).*\.mlir")
_TREE_ROOT = "builtin_module_"


def load(path: str | Path) -> Snapshot:
    """The module in a file, or in standard input for `-`. Of a log, the first."""
    content = read(path)
    if isinstance(content, DumpLog):
        return parse_lines(content.state(0), str(path))
    return parse_file(content, str(path))


def read(path: str | Path) -> str | bytes | DumpLog:
    """Text, bytecode, or a log of several dumps; nothing is parsed yet."""
    if is_dump_tree(path):
        return _read_tree(Path(path))
    content = _read_file(path)
    dumps = find_dumps(content, str(path)) if isinstance(content, str) else []
    return DumpLog(dumps) if len(dumps) > 1 else content


def parse_file(content: str | bytes, file: str) -> Snapshot:
    snapshot = parse(content, file) if isinstance(content, str) else parse_bytecode(content, file)
    if len(snapshot.sources) == 1:
        raise InputError("there are no operations in this file", Source(file))
    return snapshot


def parse_lines(lines: list[Line], file: str) -> Snapshot:
    """Parse a state of a log; ops and errors point at lines of the log."""
    if not lines:
        raise InputError("no IR follows the dump headers", Source(file))

    def place(number: int) -> Source:
        line = lines[min(number, len(lines)) - 1]
        return Source(line.file, line.number)

    return parse("\n".join(line.text for line in lines), file, place)


def is_dump_tree(path: str | Path) -> bool:
    """Whether this is a folder that `--mlir-print-ir-tree-dir` wrote."""
    folder = Path(path)
    return folder.is_dir() and (
        folder.name.startswith(_TREE_ROOT) or any(folder.glob(f"{_TREE_ROOT}*"))
    )


def _read_tree(folder: Path) -> DumpLog:
    """Each file's name starts with its enclosing ops' counts of dumps, which gives the order."""
    numbered = [
        ([int(count) for count in match[1].split("_")[:-1]], file)
        for file in folder.rglob("*.mlir")
        if (match := _TREE_FILE.fullmatch(file.name))
    ]
    texts = ((_read_file(file), str(file)) for _, file in sorted(numbered))
    dumps = [d for text, file in texts if isinstance(text, str) for d in find_dumps(text, file)]
    if not dumps:
        raise InputError("there are no dumps in this folder", Source(str(folder)))
    return DumpLog(dumps)


def _read_file(path: str | Path) -> str | bytes:
    source = Source(str(path))
    try:
        if str(path) != "-" and Path(path).stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"the file is larger than {MAX_FILE_BYTES >> 30} GiB", source)
        data = sys.stdin.buffer.read() if str(path) == "-" else Path(path).read_bytes()
    except OSError as error:
        raise InputError(error.strerror or str(error), source) from None
    if data.startswith(_BYTECODE_MAGIC):
        return data
    if b"\0" in data and b"IR Dump" not in data:  # Anything may stand between a log's dumps.
        raise InputError(
            "not UTF-8 text or MLIR bytecode; if it is UTF-16, save it as UTF-8", source
        )
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="replace").read()
    return _COLOUR_CODE.sub("", text)
