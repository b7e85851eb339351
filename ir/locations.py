"""Lineage rides on MLIR locations.

Every op of a snapshot has the location `"<op>":ID:0`. Passes hand locations on to the ops they
create, so after any pass, ours or not, each op's location names the ops it was made from.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any

from ir.bindings import mlir
from ir.errors import Source

_TAG = "<op>"
_TAGS = re.compile(rf'"{_TAG}":(\d+):0')
_PLACE = re.compile(r'"([^"]*)":(\d+):(\d+)')
_MESSAGE_LIMIT = 400


def tag(context: Any, ids: Iterable[int]) -> Any:
    tags = [mlir.Location.file(_TAG, id, 0, context) for id in ids]
    return tags[0] if len(tags) == 1 else mlir.Location.fused(tags, context=context)


def tag_in_order(operations: Iterable[Any], context: Any) -> None:
    location = mlir.Location.file
    for id, operation in enumerate(operations):
        operation.location = location(_TAG, id, 0, context)


def tagged_ids(location: Any) -> tuple[int, ...]:
    if isinstance(location, mlir.FileLineColLoc):
        return (location.start_line,) if location.filename == _TAG else ()
    return tags_in(str(location))


def tags_in(text: str) -> tuple[int, ...]:
    return tuple(dict.fromkeys(int(id) for id in _TAGS.findall(text)))


def first_place(location: Any) -> Source | None:
    """The first file, line and column that a location of any kind mentions."""
    if isinstance(location, mlir.FileLineColLoc):
        return Source(location.filename, location.start_line, location.start_col)
    match = _PLACE.search(str(location))
    return Source(match[1], int(match[2]), int(match[3])) if match else None


def first_diagnostic(
    error: Any, locate: Callable[[Any], Source | None]
) -> tuple[str, Source | None]:
    """The cause and the place of an `MLIRError`."""
    if not error.error_diagnostics:
        return str(error.message), None
    diagnostic = error.error_diagnostics[0]
    message = diagnostic.message.strip()
    if len(message) > _MESSAGE_LIMIT:
        message = message[:_MESSAGE_LIMIT] + "…"
    return message, locate(diagnostic.location)
