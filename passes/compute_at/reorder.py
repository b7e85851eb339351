"""Put ops in an order in which no shared loop is interrupted.

%t1 = abs(%x) {compute_at = 1}          %t2 = neg(%x)
%t2 = neg(%x)                    ──▶    %t1 = abs(%x) {compute_at = 1}
%t3 = add(%t1, %t2)                     %t3 = add(%t1, %t2)
"""

from dataclasses import dataclass

from ir.model import Block, Op
from passes.base import Pass, Rewriter
from passes.compute_at.flow import ATTRIBUTE, Flow, blocks_in, is_annotated, is_shape_use
from passes.compute_at.inlining import choose_positions
from passes.compute_at.nests import Nests
from passes.compute_at.order import Cycle, find_order
from passes.compute_at.sharing import Sharing, common_depth, written_positions
from passes.tiling.loops import uses_within

_MOST_CYCLES_SHOWN = 8


@dataclass(frozen=True)
class ReorderExprs(Pass):
    """Order ops so that each loop shared through irwb.compute_at is contiguous."""

    name = "reorder-exprs"
    inline: bool = False
    """Choose the deepest legal positions for each block that has none."""

    @property
    def needs_linalg(self) -> bool:  # type: ignore[override]
        return self.inline

    def run(self, rewriter: Rewriter) -> None:
        if "linalg" not in rewriter.start.dialects:
            return
        if not self.inline and ATTRIBUTE not in rewriter.start.text:
            return
        for block in blocks_in(rewriter.root):
            if self.inline and not is_annotated(block):
                _annotate(rewriter, Flow(block))
            if is_annotated(block):
                _reorder(rewriter, block)


def _annotate(rewriter: Rewriter, flow: Flow) -> None:
    positions, causes = choose_positions(flow)
    for op in flow.ops:
        if op in positions:
            with rewriter.rewrite(f"set compute_at = {positions[op]} on {op.label}", op):
                rewriter.set_attribute(op, ATTRIBUTE, f"{positions[op]} : i64")
        if op in causes:
            loop = positions.get(op, 0) + 1
            rewriter.decline(f"{op.label} does not share its loop {loop}: {causes[op]}", op)


def _reorder(rewriter: Rewriter, block: Block) -> None:
    """A nest that has no good order is left out, so that the others still get one."""
    flow = Flow(block)
    positions, _ = written_positions(flow)
    for _ in range(_MOST_CYCLES_SHOWN):
        sharing = Sharing(flow, positions)
        if not Nests(sharing).stale_uses(flow.ops):
            return
        try:
            order = find_order(sharing)
        except Cycle as cycle:
            rewriter.decline(f"no order keeps the shared loops contiguous: {cycle}", *cycle.ops)
            stuck = {sharing.loops[op][0] for op in cycle.ops if op in sharing.loops}
            loops = sharing.loops
            positions = {
                op: n for op, n in positions.items() if op in loops and loops[op][0] not in stuck
            }
        else:
            _apply(rewriter, sharing, order)
            return


def _apply(rewriter: Rewriter, sharing: Sharing, order: list[Op]) -> None:
    """Bring each op in turn up to the end of those already placed, which keeps the IR valid."""
    flow = sharing.flow
    extras, placed = _harmless_ops(sharing), set[Op]()
    cursor = flow.ops[0]
    for op in (op for op in order[:-1] if op not in extras):
        while cursor in extras or cursor in placed:
            assert cursor.next is not None
            placed.add(cursor)
            cursor = cursor.next
        if op is not cursor:
            message = f"moved {op.label} before {cursor.label}, {_purpose(sharing, op, cursor)}"
            with rewriter.rewrite(message, op, cursor):
                for moved in [*sorted(_unplaced(flow, op, placed), key=extras.__getitem__), op]:
                    _ask_earlier_shapes(rewriter, flow, moved, placed)
                    rewriter.move(moved, before=cursor)
                    placed.add(moved)
        placed.add(op)


def _harmless_ops(sharing: Sharing) -> dict[Op, int]:
    """Constants and the like, numbered. They interrupt no loop, so they move only with a user."""
    flow, found = sharing.flow, dict[Op, int]()
    for op in flow.ops:
        is_free = op not in sharing.loops and all(use.maker in found for use in flow.uses_by[op])
        if is_free and flow.only_prepares(op):
            found[op] = len(found)
    return found


def _unplaced(flow: Flow, op: Op, placed: set[Op]) -> set[Op]:
    """All that `op` needs and that has not been placed yet."""
    found, pending = set[Op](), [op]
    while pending:
        makers = {use.maker for use in flow.uses_by[pending.pop()]}
        new = [maker for maker in makers if maker not in placed and maker not in found]
        found.update(new)
        pending += new
    return found


def _ask_earlier_shapes(rewriter: Rewriter, flow: Flow, op: Op, placed: set[Op]) -> None:
    """Where `op` takes only the shape of a result that it overtakes, use the init instead."""
    for user, position, value in list(uses_within(op)):
        is_late = value in flow.shape_origins and value.producer not in placed
        if is_late and is_shape_use(user, position):
            rewriter.set_operand(user, position, flow.shape_origins[value])


def _purpose(sharing: Sharing, op: Op, overtaken: Op) -> str:
    mine, theirs = (sharing.loops.get(each, ()) for each in (op, overtaken))
    shared = common_depth(mine, theirs)
    if len(theirs) > shared:
        return f"out of the way of shared loop {shared + 1}"
    if len(mine) > shared:
        return f"to keep shared loop {shared + 1} contiguous"
    return "which has to wait for a shared loop"
