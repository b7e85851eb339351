"""Cut an op out of a dump, and put it in the place of its older self in a module."""

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from ir.text.lexing import STRING, brace_balance, without_locations

_ALIAS = re.compile(r"([#!][\w$.-]+) = (.*)")
_ALIAS_USE = re.compile(rf"{STRING}|[#!][\w$.-]+")
_OP_START = re.compile(r'\s*"?(?:builtin\.)?(module\b|\w+\.[\w.]+(?=[ "]))')
_SYMBOL = re.compile(rf"@([\w$.-]+|{STRING})|sym_name = ({STRING})")
_OPTIONAL_PREFIX = re.compile(r"(?<=\w\()#[\w.]+(?=<)")
_LONGEST_INLINED_ALIAS = 20_000


class Line(NamedTuple):
    text: str
    file: str
    number: int

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip())

    @property
    def op_name(self) -> str | None:
        """The op that starts here, if it has no results."""
        match = _OP_START.match(self.text)
        return match[1] if match else None

    @property
    def opens_module(self) -> bool:
        return self.op_name == "module"


def first_op(text: str, file: str, first_line: int) -> list[Line]:
    """The lines of the op that a dump starts with, without the other output around it.

    Aliases are written out, as MLIR does in the dump of a nested op, so that the same op reads
    the same in either kind of dump.
    """
    aliases: dict[str, str] = {}
    lines: list[Line] = []
    depth, seen_op = 0, False
    for number, raw in enumerate(without_locations(text).split("\n"), first_line):
        if aliases and ("#" in raw or "!" in raw):
            raw = _ALIAS_USE.sub(lambda use: aliases.get(use[0], use[0]), raw)
        line = Line(sys.intern(raw.rstrip()), file, number)
        if depth <= 0:
            if alias := _ALIAS.match(raw):
                if len(alias[2]) > _LONGEST_INLINED_ALIAS:
                    lines.append(line)
                else:
                    aliases[alias[1]] = alias[2]
                continue
            if not (raw.startswith("{-#") if seen_op else line.op_name):
                continue
            seen_op = True
        lines.append(line)
        depth += brace_balance(raw)
    return lines


def splice(module: list[Line], dump: list[Line], *, replace: bool = True) -> list[Line]:
    """`module` with the dumped op in it; `module` itself if that changes nothing."""
    head = next((line for line in dump if line.op_name), None)
    if head is None:
        return module
    spans = list(_spans(module, head))
    if head.opens_module and not any(module[start].indent == 0 for start, _ in spans):
        spans.append((0, len(module)))
    if not spans:
        return _with_new_op(module, dump)
    if len(spans) > 1:
        start, end = max(spans, key=lambda span: _likeness(module[span[0] : span[1]], dump))
    else:
        start, end = spans[0]
    if not replace:
        same = _symbol(head) or len(dump) == end - start or _likeness(module[start:end], dump)[0]
        return module if same else _with_new_op(module, dump)
    indent = module[start].indent if module else 0
    if head.opens_module and indent == 0:
        start, end = 0, len(module)
    old = [line.text[indent:].removeprefix("builtin.") for line in module[start:end]]
    if len(old) == len(dump) and all(map(_reads_alike, old, (line.text for line in dump))):
        return module
    if indent and module[start].text.startswith("builtin.module", indent):
        # Inside an op of another dialect, the short name does not parse.
        dump = [line._replace(text=re.sub("^module", "builtin.module", line.text)) for line in dump]
    return [*module[:start], *_indented(dump, indent), *module[end:]]


def _reads_alike(old: str, new: str) -> bool:
    """An op may print `target(<…>)` where its alias, written out, gives `target(#hal.x<…>)`."""
    return old == new or _OPTIONAL_PREFIX.sub("", old) == _OPTIONAL_PREFIX.sub("", new)


def _spans(module: list[Line], head: Line) -> Iterator[tuple[int, int]]:
    """The first and past-the-last line of each op that has the kind and name of `head`."""
    name, symbol = head.op_name or "", _symbol(head)
    for start, line in enumerate(module):
        if name in line.text and line.op_name == name:
            # The outermost module may be named by one pass and not by the next.
            if _symbol(line) != symbol and not (line.opens_module and line.indent == 0):
                continue
            end, depth = start + 1, brace_balance(line.text)
            while depth > 0 and end < len(module):
                end, depth = end + 1, depth + brace_balance(module[end].text)
            yield start, end


def _symbol(line: Line) -> str | None:
    """The symbol that the op defines. A name in its attributes is only a reference."""
    match = _SYMBOL.search(line.text)
    if match is None or (match[1] and "{" in line.text[: match.start()]):
        return None
    return (match[1] or match[2]).strip('"')


def _likeness(old: list[Line], new: list[Line]) -> tuple[float, float]:
    """How far two ops share their symbols, and then their lines."""

    def overlap(left: set[str], right: set[str]) -> float:
        return len(left & right) / max(1, len(left | right))

    def symbols(lines: list[Line]) -> set[str]:
        named = (line for line in lines if "@" in line.text or "sym_name" in line.text)
        return {f"{line.op_name} {_symbol(line)}" for line in named}

    old_texts, new_texts = ({line.text.strip() for line in lines} for lines in (old, new))
    return overlap(symbols(old), symbols(new)), overlap(old_texts, new_texts)


def _with_new_op(module: list[Line], dump: list[Line]) -> list[Line]:
    """Put an op that was not there before at the end of the module."""
    if not any(line.opens_module and line.indent == 0 for line in module):
        return [*module, *dump]
    closers = [n for n, line in enumerate(module) if line.text.startswith("}")]
    end = closers[-1] if closers else len(module)
    return [*module[:end], *_indented(dump, 2), *module[end:]]


def _indented(lines: list[Line], indent: int) -> list[Line]:
    return [line._replace(text=sys.intern(" " * indent + line.text)) for line in lines]
