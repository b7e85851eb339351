"""The little that has to be known about MLIR's syntax before the real parser sees it."""

import re

import numpy as np

STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
COMMENT = r"//[^\n]*+"

_NOT_BRACKETS = re.compile(rf"{STRING}|{COMMENT}|[-=]>|[<>]=|<-")
_STRING_OR_COMMENT = re.compile(rf"({STRING})|{COMMENT}")
_BRACKET_STEP = np.zeros(256, np.int8)
_BRACKET_STEP[list(b"([{<")], _BRACKET_STEP[list(b")]}>")] = 1, -1


def balanced(depth: int) -> str:
    """A pattern for parentheses and what is between them, nested at most `depth` deep."""
    inner = f"|{balanced(depth - 1)}" if depth > 1 else ""
    return rf'\((?:[^()"]++|{STRING}{inner})*+\)'


# After `=` or in a list, a location is an attribute's value and has to stay.
_LOCATION = re.compile(rf"{STRING}|{COMMENT}|(?<=[^=,\[(<\s]) +(loc{balanced(12)})")


def too_deep_at(text: str, limit: int) -> int | None:
    """The first line on which brackets of any kind nest deeper than `limit`."""
    code = np.frombuffer(_NOT_BRACKETS.sub("", text).encode(errors="replace"), np.uint8)
    steps = _BRACKET_STEP[code]
    (brackets,) = steps.nonzero()
    depth = steps[brackets].cumsum()
    depth -= np.minimum.accumulate(np.minimum(depth, 0))  # Stray closers hide nothing.
    (past,) = (depth > limit).nonzero()
    return 1 + int((code[: brackets[past[0]]] == ord("\n")).sum()) if past.size else None


def without_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or "", text)


def without_locations(text: str) -> str:
    """Drop `loc(…)` annotations, so that each op is located at its own line of this text."""
    if "loc(" not in text:
        return text
    return _LOCATION.sub(lambda m: "\n" * m[0].count("\n") if m[1] else m[0], text)


def brace_balance(line: str) -> int:
    """How many more braces a line opens than it closes."""
    if '"' in line or "//" in line:
        line = _STRING_OR_COMMENT.sub("", line)
    return line.count("{") - line.count("}")


def split_list(text: str) -> list[str]:
    """The items between commas that are outside all brackets."""
    items, depth, start = [], 0, 0
    for token in re.finditer(r"->|[(\[{<>}\]),]", text):
        depth += (token[0] in "([{<") - (token[0] in ">}])")
        if token[0] == "," and depth == 0:
            items.append(text[start : token.start()].strip())
            start = token.end()
    return [*items, text[start:].strip()]
