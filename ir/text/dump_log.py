"""Read the output of `--mlir-print-ir-after-all` and its relatives as a series of modules.

A pass that runs on a function dumps only that function, so each dump is spliced into the module
as it last stood. All of this is done on lines of text, and only when a state is asked for.
"""

import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ir.text.splice import Line, first_op, splice

_HEADER = re.compile(
    r"//(?: -----//| \*\*\*) IR Dump (?P<when>Before|After) (?P<title>[^\n]*?) ?(?://-----|\*\*\*)"
    r"[^\n]*\n?"
)
_PASS_NAME = re.compile(r": ([\w-]+)|\(([\w-]+)[){]")


@dataclass(frozen=True)
class Dump:
    """A header, and the text up to the next one. `line` is the header's."""

    is_after: bool
    title: str
    file: str
    line: int
    text: str

    @property
    def pass_name(self) -> str:
        """`cse`, for both `CSE (cse)` and `CSEPass: cse`."""
        match = _PASS_NAME.search(self.title.partition("('")[0])
        return (match[1] or match[2]) if match else self.title.partition(" ")[0]

    @property
    def failed(self) -> bool:
        return re.search(r" Failed\b", self.title) is not None

    @cached_property
    def lines(self) -> list[Line]:
        return first_op(self.text, self.file, self.line + 1)


def find_dumps(text: str, file: str) -> list[Dump]:
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # As in a log copied from a web page.
    found = _HEADER.finditer(text) if "IR Dump" in text else ()
    headers = [header for header in found if not _is_in_comment(header)]
    ends = [header.start() for header in headers[1:]] + [len(text)]
    dumps, line, counted = [], 1, 0
    for header, end in zip(headers, ends, strict=False):
        line += text.count("\n", counted, header.start())
        counted = header.start()
        body = text[header.end() : end]
        dumps.append(Dump(header["when"] == "After", header["title"], file, line, body))
    return dumps


def _is_in_comment(header: re.Match[str]) -> bool:
    """As in the `// CHECK:` line of a lit test."""
    line_start = header.string.rfind("\n", 0, header.start()) + 1
    return header.string[line_start : header.start()].lstrip().startswith("//")


class DumpLog:
    """State `i` is the whole module as it stood when dump `i` was printed."""

    def __init__(self, dumps: Sequence[Dump]) -> None:
        self.dumps = dumps
        self._states: list[list[Line]] = []
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self.dumps)

    def name(self, index: int) -> str:
        """The pass that led to a state."""
        dump, earlier = self.dumps[index], self.dumps[index - 1]
        if dump.is_after:
            return dump.pass_name
        return f"before {dump.pass_name}" if earlier.is_after else earlier.pass_name

    def state(self, index: int) -> list[Line]:
        """The very same list as the state before, if nothing changed."""
        with self._lock:
            while len(self._states) <= index:
                dump = self.dumps[len(self._states)]
                state = splice(self._states[-1], dump.lines) if self._states else self._start()
                self._states.append(state)
        return self._states[index]

    def _start(self) -> list[Line]:
        """The first dump. A log that starts inside a module starts with each op as first seen."""
        state: list[Line] = []
        for dump in self.dumps:
            if any(line.opens_module for line in dump.lines if line.indent == 0):
                return state or dump.lines
            state = splice(state, dump.lines, replace=False)
        return state
