"""A snapshot as it is shown: its text, the lines of each op and the name of each value."""

import re
from collections.abc import Iterable
from functools import cached_property
from weakref import WeakKeyDictionary

from ir.bindings import mlir
from ir.locations import tags_in
from ir.model import Op, Value
from ir.snapshot import Snapshot

ELIDED = "dense_resource<__elided__>"
VALUE_NAME = r"%[\w$.-]+(?:#\d+)?"

_MOST_ELEMENTS = 16
_MOST_RESOURCE_CHARACTERS = 64
_VALUE = re.compile(VALUE_NAME)
_ALIAS = re.compile(r"([#!][\w$.-]+) = (.*)")
_ALIAS_USE = re.compile(r"[#!][\w$.-]+")
_LOCATION_ALIAS = re.compile(r"(#loc\d*) = (loc\(.*)")
_OP_START = re.compile(r'\s*(?:%[^=]* = )?"?([\w$.-]+)')


class Listing:
    """The module as `mlir-opt` prints it, less large constants. Lines count from 0."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._handle = snapshot.handle
        self._ops = snapshot.ops

    @cached_property
    def lines(self) -> list[str]:
        return self._print(locations=False).rstrip("\n").split("\n")

    @property
    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    @cached_property
    def aliases(self) -> dict[str, str]:
        """What each name such as `#map1` stands for."""
        definitions = map(_ALIAS.fullmatch, self.lines[: self.span(0).start])
        return {found[1]: found[2] for found in definitions if found}

    def is_printed(self, op_id: int) -> bool:
        """False for an op that its parent's syntax implies, like the body of `linalg.fill`."""
        return op_id in self._spans

    def span(self, op_id: int) -> range:
        """The lines of an op and all inside it. An op that is not printed has its parent's."""
        op = self._ops[op_id]
        while op.id not in self._spans and op.parent:
            op = op.parent
        return self._spans[op.id]

    def op_at(self, line: int) -> int | None:
        """The innermost op that a line belongs to."""
        return self._owners[line]

    def name(self, value: Value) -> str:
        return str(value.handle.get_name(self._names))

    def result_name(self, op: Op) -> str:
        """`%7`, also when the op has the results `%7#0` and `%7#1`; empty if it has none."""
        return self.name(op.results[0]).partition("#")[0] if op.results else ""

    def title(self, op: Op) -> str:
        """`%7 (linalg.generic)`."""
        return f"{self.result_name(op)} ({op.name})" if op.results else op.name

    def wording(self, lines: Iterable[int]) -> str:
        """Some lines, with aliases written out and values numbered as they appear."""
        numbers: dict[str, int] = {}
        text = " ".join(self.lines[line].strip() for line in lines)
        text = _VALUE.sub(lambda name: f"%{numbers.setdefault(name[0], len(numbers))}", text)
        return self.without_aliases(text)

    def without_aliases(self, text: str) -> str:
        return _ALIAS_USE.sub(lambda use: self.aliases.get(use[0], use[0]), text)

    def value_at(self, line: int, column: int) -> Value | None:
        """The value whose name stands at this place, in a definition or a use."""
        op_id = self.op_at(line)
        for found in _VALUE.finditer(self.lines[line]):
            if op_id is not None and found.start() <= column < found.end():
                return self.values_named(self._ops[op_id]).get(found[0])
        return None

    def values_named(self, op: Op) -> dict[str, Value]:
        """The values that an op's own lines can name. `%7`, of `%7:2`, is the first of them."""
        arguments = [v for region in op.regions for block in region for v in block.arguments]
        named = {self.name(value): value for value in (*arguments, *op.operands, *op.results)}
        if op.results:
            named.setdefault(self.result_name(op), op.results[0])
        return named

    @cached_property
    def _names(self) -> object:
        return mlir.AsmState(self._handle)

    @cached_property
    def _owners(self) -> list[int | None]:
        owners: list[int | None] = [None] * len(self.lines)
        for op_id, span in reversed(self._spans.items()):  # Outer ops first.
            owners[span.start : span.stop] = [op_id] * len(span)
        return owners

    def _print(self, *, locations: bool) -> str:
        text = self._handle.get_asm(
            large_elements_limit=_MOST_ELEMENTS,
            large_resource_limit=_MOST_RESOURCE_CHARACTERS,
            enable_debug_info=locations,
            assume_verified=True,
        )
        return str(text)

    @cached_property
    def _spans(self) -> dict[int, range]:
        """An op's first line is the nearest one with its name, at or above all that it holds."""
        spans: dict[int, range] = {}
        first_inside: dict[int, int] = {}
        lines = self.lines
        for op_id, last in self._last_lines():
            op = self._ops[op_id]
            first = first_inside.get(op_id, last + 1) - 1
            while first > 0 and not _starts(lines[first], op):
                first -= 1
            spans[op_id] = range(first, last + 1)
            if op.block:
                first_inside.setdefault(op.block.parent.id, first)
        return spans

    def _last_lines(self) -> list[tuple[int, int]]:
        """Print again with locations: an op's location, which holds its id, ends its last line."""
        ids: dict[str, tuple[int, ...]] = {}
        lines = []
        for line in self._print(locations=True).split("\n"):
            if alias := _LOCATION_ALIAS.match(line):
                ids[f"loc({alias[1]})"] = tags_in(alias[2])
            else:
                lines.append(line)
        endings = (ids.get(line.rpartition(" ")[2]) for line in lines)
        return [(found[0], number) for number, found in enumerate(endings) if found]


def _starts(line: str, op: Op) -> bool:
    """Inside a function, `func.return` is printed as `return`."""
    found = _OP_START.match(line)
    return found is not None and found[1] in (op.name, op.name.partition(".")[2])


_KEPT: WeakKeyDictionary[Snapshot, Listing] = WeakKeyDictionary()


def listing(snapshot: Snapshot) -> Listing:
    """The listing of a snapshot, made once."""
    if snapshot not in _KEPT:
        _KEPT[snapshot] = Listing(snapshot)
    return _KEPT[snapshot]
