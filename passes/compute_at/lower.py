"""Turn ops that share loops into `scf` nests.

%t = abs(%x) {compute_at = 1}           forall %i {
%y = neg(%t)                     ──▶      %t = abs(%x[%i])       one element
                                          %y[%i] = neg(%t)
                                        }
"""

from dataclasses import dataclass

from ir.model import Block, Op
from passes.base import Pass, Rewriter
from passes.compute_at.emit import NestEmitter
from passes.compute_at.flow import ATTRIBUTE, Flow, blocks_in, is_annotated
from passes.compute_at.nests import Nests
from passes.compute_at.sharing import Sharing, written_positions

_MOST_OPS_NAMED = 6


@dataclass(frozen=True)
class LowerComputeAt(Pass):
    """Turn ops marked irwb.compute_at, in program order, into shared scf loop nests."""

    name = "lower-compute-at"
    unchecked: bool = False
    """Emit the loops of a bad order too, although they compute the wrong values."""

    def run(self, rewriter: Rewriter) -> None:
        if "linalg" in rewriter.start.dialects and ATTRIBUTE in rewriter.start.text:
            for block in filter(is_annotated, blocks_in(rewriter.root)):
                self._lower_block(rewriter, block)

    def _lower_block(self, rewriter: Rewriter, block: Block) -> None:
        flow = Flow(block)
        positions, malformed = written_positions(flow)
        sharing = Sharing(flow, positions)
        for op in malformed:
            rewriter.decline(f"{op.label} is not inlined: {ATTRIBUTE} is not an integer ≥ 0", op)
        for op, cause in reversed(sharing.stops.items()):
            shared = f"shares {sharing.positions[op]} of the {positions[op]} loops asked for"
            rewriter.decline(f"{op.label} {shared}: {cause}", op)
        nests = Nests(sharing)
        for members in sharing.nests():
            if self._may_lower(rewriter, nests, members):
                with rewriter.rewrite(_summary(sharing, members), *members):
                    NestEmitter(rewriter, nests, members).emit()

    def _may_lower(self, rewriter: Rewriter, nests: Nests, members: list[Op]) -> bool:
        stale = {use.value: use for use in reversed(nests.stale_uses(members))}
        for use in reversed(stale.values()):
            hazard, blocker = nests.explain(use)
            ops = (use.maker, use.user, blocker)
            if self.unchecked:
                rewriter.note(f"lowering a bad order, as asked: {hazard}", *ops)
            else:
                rewriter.decline(
                    f"cannot lower this order: {hazard}; run reorder-exprs first", *ops
                )
        return self.unchecked or not stale


def _summary(sharing: Sharing, members: list[Op]) -> str:
    names = list(dict.fromkeys(op.source.name or op.name for op in members))
    listed = ", ".join(names[:_MOST_OPS_NAMED]) + (", …" if len(names) > _MOST_OPS_NAMED else "")
    depth = max(len(sharing.paths[op]) for op in members)
    return f"lowered {len(members)} ops ({listed}) into shared loops, {depth} deep"
