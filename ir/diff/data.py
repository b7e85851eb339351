"""A diff as JSON data."""

from typing import Any

from ir.diff.changes import Diff, Entry
from ir.listing import Listing, listing
from ir.model import Op

VERSION = 1


def as_data(diff: Diff) -> dict[str, Any]:
    lists = {
        "added": diff.added,
        "removed": diff.removed,
        "changed": diff.changed,
        "moved": diff.moved,
    }
    ops = {status: [_entry(diff, entry) for entry in found] for status, found in lists.items()}
    return {"version": VERSION, **ops}


def _entry(diff: Diff, entry: Entry) -> dict[str, Any]:
    """The op as it was last seen, and its relatives on the other side."""
    old, new = listing(diff.before), listing(diff.after)
    if entry.after is None:
        return _op(entry.op, old) | {"became": [_op(op, new) for op in diff.became(entry.op.id)]}
    data = _op(entry.after, new)
    data["from"] = [_op(op, old) for op in diff.made_from(entry.after.id)]
    if entry.status == "changed":
        data |= {"reasons": list(entry.reasons), "moved": entry.moved}
    return data


def _op(op: Op, text: Listing) -> dict[str, Any]:
    return {
        "name": op.name,
        "id": op.id,
        "result": text.result_name(op) or None,
        "file": op.source.file,
        "line": op.source.line or None,
        "printed_line": text.span(op.id).start + 1,
    }
