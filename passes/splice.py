"""Reuse the body of an old op inside new ops that are written as text."""

from collections.abc import Sequence

from ir.editor import Editor
from ir.model import Block, Op

_HOLE = "irwb.hole"


def hole(result: str, arguments: Sequence[str], body: Block) -> str:
    """The text of an op that stands for `body`, run on the named values."""
    takes = ", ".join(str(argument.type) for argument in body.arguments)
    gives = ", ".join(str(value.type) for value in body.terminator.operands)
    return f'{result} = "{_HOLE}"({", ".join(arguments)}) : ({takes}) -> ({gives})'


def fill_hole(editor: Editor, inside: Op, body: Block) -> None:
    """Move the ops of `body` to the hole in `inside`. Their old parent is left to be erased."""
    (place,) = (op for op in inside.walk() if op.name == _HOLE)
    for argument, value in zip(body.arguments, place.operands, strict=True):
        editor.replace(argument, value)
    for op in body.ops[:-1]:
        editor.move(op, before=place)
    for result, value in zip(place.results, body.terminator.operands, strict=True):
        editor.replace(result, value)
    editor.erase(place)
