"""The text of a node, in each view."""

import unicodedata
from collections.abc import Callable, Sequence

from ir.diff import Diff, Entry, Status
from ir.listing import listing
from ir.model import Op, Value
from workbench.draw.describe import describe, type_text
from workbench.draw.notes import notes_on_argument
from workbench.draw.selection import Side, sides
from workbench.draw.shapes import View

_WIDEST = 44
_MOST_NOTES = 3
_LONGEST_NAME = 6
"""A longer name, such as `%extracted_slice_3`, only repeats what the op does."""


class Labeller:
    def __init__(self, diff: Diff, notes: Callable[[Op], Sequence[str]]) -> None:
        self._before, self._after = sides(diff)
        self._notes = notes

    def on_side(self, side: Side, op: Op) -> list[str]:
        """The op's name and what it does, its shapes, and notes."""
        text = listing(side.snapshot)
        title, detail = describe(op, text)
        notes = [] if side.outline.is_symbol(op) else self._notes(op)[:_MOST_NOTES]
        name = text.result_name(op)
        lines = [f"{name} {title}" if 0 < len(name) <= _LONGEST_NAME else title, detail, *notes]
        return [fit(line) for line in lines if line]

    def overlaid(self, entry: Entry, has_old_place: bool) -> list[str]:
        """The op as it is now, and a line on what happened to it."""
        lines = self.on_side(self._after if entry.after else self._before, entry.op)
        if entry.before and entry.after and entry.reasons:
            lines.append(fit(self._change(entry.before, entry.after, entry.reasons)))
        if entry.before and entry.after and entry.moved:
            old, new = self._before.line(entry.before), self._after.line(entry.after)
            lines.append("moved here" if has_old_place else f"moved from line {old} to {new}")
        return lines

    def old_place(self, entry: Entry) -> list[str]:
        assert entry.before
        return [*self.on_side(self._before, entry.before)[:2], "moved away"]

    def _change(self, before: Op, after: Op, reasons: tuple[str, ...]) -> str:
        old = describe(before, listing(self._before.snapshot))
        new = describe(after, listing(self._after.snapshot))
        if old.title != new.title and "%" not in old.title:
            return f"was {old.title}"
        if old.detail != new.detail and old.detail:
            return f"was {old.detail}"
        if before.attributes.get("function_type") != after.attributes.get("function_type"):
            return "new signature"
        return f"new {', '.join(reasons)}"

    def argument(self, function: Entry, index: int) -> tuple[Status, dict[View, list[str]]]:
        """The status and the lines of a function's argument."""
        lines: dict[View, list[str]] = {}
        for side in (self._before, self._after):
            op = side.op(function)
            if op and any(op.regions) and index < len(op.body.arguments):
                lines[side.name] = lines["overlay"] = _argument(side, op.body.arguments[index])
        if "before" not in lines or "after" not in lines:
            return "added" if "after" in lines else "removed", lines
        return "same" if lines["before"] == lines["after"] else "changed", lines


def _argument(side: Side, value: Value) -> list[str]:
    title = f"{listing(side.snapshot).name(value)}: {type_text(value.type)}"
    return [fit(line) for line in (title, *notes_on_argument(value)[:_MOST_NOTES])]


def fit(text: str) -> str:
    """Cut text to a node's width, and let each character take one terminal cell."""
    if len(text) > _WIDEST:
        text = text[: _WIDEST - 1] + "…"
    return "".join(character if _is_one_cell(character) else "?" for character in text)


def _is_one_cell(character: str) -> bool:
    wide = unicodedata.east_asian_width(character) in "WF"
    return character.isprintable() and not wide and unicodedata.category(character)[0] != "M"
