"""Lower torch, StableHLO and TOSA to linalg on tensors, with each project's own passes.

    %1 = stablehlo.negate %0 : tensor<4xf32>

becomes

    %1 = linalg.generic ... ins(%0) outs(%empty) { ^bb0(%in, %out): arith.negf %in ... }

Around those passes, this package fills the gaps that real exports fall into, and keeps each
public function's signature as it was, so that the same inputs fit before and after.
"""

import threading
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from ir.errors import PassError, Unsupported
from ir.snapshot import Snapshot
from passes.base import Pass, Rewriter, apply
from passes.pad import LegalizePad
from passes.to_linalg import linalg_ext
from passes.to_linalg.pipelines import FRONTENDS, lower
from passes.to_linalg.signatures import read_signatures, restore_signatures

__all__ = ["ToLinalg", "needs_lowering", "runnable"]


def needs_lowering(snapshot: Snapshot) -> bool:
    return not snapshot.dialects.isdisjoint(FRONTENDS)


@dataclass(frozen=True)
class ToLinalg(Pass):
    """Lower torch, StableHLO and TOSA ops to linalg."""

    name = "to-linalg"
    isolated = True

    def run(self, rewriter: Rewriter) -> None:
        dialects = rewriter.start.dialects
        for frontend in dict.fromkeys(FRONTENDS[name] for name in FRONTENDS if name in dialects):
            with rewriter.rewrite(f"lowered {frontend} ops to linalg", rewriter.root):
                signatures = read_signatures(rewriter.root)
                lower(rewriter, frontend)
                restore_signatures(rewriter, signatures)


_lowered: WeakKeyDictionary[Snapshot, Snapshot] = WeakKeyDictionary()
_lock = threading.Lock()


def runnable(snapshot: Snapshot) -> Snapshot:
    """The module in the dialects that every backend runs, with the framework's meaning.

    Ops keep their sources. A module with nothing to lower is returned as it is.
    """
    if not needs_lowering(snapshot) and linalg_ext.DIALECT not in snapshot.dialects:
        return snapshot
    with _lock:
        if snapshot not in _lowered:
            lowered = _lower_for_running(snapshot)
            if lowered is snapshot:
                return snapshot  # As its own value, a key would never be dropped.
            _lowered[snapshot] = lowered
        return _lowered[snapshot]


def _lower_for_running(snapshot: Snapshot) -> Snapshot:
    try:
        if needs_lowering(snapshot):
            snapshot = apply(ToLinalg(), apply(LegalizePad(), snapshot).after).after
        if linalg_ext.DIALECT in snapshot.dialects:
            snapshot = apply(linalg_ext.ExpandLinalgExt(), snapshot).after
    except PassError as error:
        raise Unsupported(f"cannot be lowered to linalg: {error.cause}", error.source) from None
    return snapshot
