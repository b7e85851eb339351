"""The structural diff of two snapshots. Value names and line numbers play no part in it."""

from ir.diff.changes import MARKS, Diff, Entry, Status
from ir.diff.pairing import Origins
from ir.snapshot import Snapshot

__all__ = ["MARKS", "Diff", "Entry", "Origins", "Status", "diff"]


def diff(before: Snapshot, after: Snapshot, origins: Origins | None = None) -> Diff:
    """Compare two snapshots.

    `origins` gives, for each op after, the ids of the ops before that it was made from. By
    default it is `after.origins`, which is right when one pass led from `before` to `after`.
    Pass `()` for snapshots that are not related in that way.
    """
    if before is after:
        origins = [(id,) for id in range(len(after.sources))]
    return Diff(before, after, after.origins if origins is None else origins)
