"""The loops that come out when ops are taken in program order, and the reads that go stale."""

from __future__ import annotations

from dataclasses import dataclass, field

from ir.model import Op
from passes.compute_at.flow import Use
from passes.compute_at.sharing import Sharing, common_depth


@dataclass(eq=False)
class Loop:
    """One run of neighbouring ops that share a loop. The outermost has depth 0."""

    depth: int
    children: list[Op | Loop] = field(default_factory=list)
    members: list[Op] = field(default_factory=list)
    closed_by: Op | None = None


class Nests:
    """Opens a loop for the first op that shares it, and closes it at the first that does not."""

    def __init__(self, sharing: Sharing) -> None:
        self.sharing = sharing
        self.around: dict[Op, tuple[Loop, ...]] = {}
        self._open: list[Loop] = []
        for op in sharing.flow.ops:
            if op in sharing.loops:
                self._place(op)
            elif self._open and not self._can_go_first(op):
                self._close(0, op)

    def _place(self, op: Op) -> None:
        loops = self.sharing.loops
        last = loops[self._open[0].members[-1]] if self._open else ()
        keep = common_depth(last, loops[op])
        for use in self.sharing.flow.uses_by[op]:
            common = common_depth(self.around.get(use.maker, ()), self._open[:keep])
            if (allowed := self.sharing.depth_allowed(use, common)) < common:
                keep = allowed
        self._close(keep, op)
        for depth in range(keep, len(loops[op])):
            self._open.append(Loop(depth))
            if depth:
                self._open[-2].children.append(self._open[-1])
        self._open[-1].children.append(op)
        for loop in self._open:
            loop.members.append(op)
        self.around[op] = tuple(self._open)

    def _close(self, depth: int, op: Op) -> None:
        while len(self._open) > depth:
            self._open.pop().closed_by = op

    def _can_go_first(self, op: Op) -> bool:
        """Whether `op` only prepares an operand, and can do so before the open nest."""
        flow = self.sharing.flow
        makers = (self.around.get(use.maker, ()) for use in flow.uses_by[op])
        return flow.only_prepares(op) and not any(self._open[0] in loops for loops in makers)

    def common_depth(self, use: Use) -> int:
        return common_depth(self.around.get(use.maker, ()), self.around.get(use.user, ()))

    def is_stale(self, use: Use) -> bool:
        """Whether a loop that the value is inlined in ends before the value is read."""
        is_consumer = use.position is not None
        return is_consumer and self.common_depth(use) < self.sharing.positions[use.maker]

    def stale_uses(self, members: list[Op]) -> list[Use]:
        return [
            use for op in members for use in self.sharing.flow.uses_of[op] if self.is_stale(use)
        ]

    def explain(self, use: Use) -> tuple[str, Op]:
        """What is wrong with a stale use, and the op at fault."""
        depth = self.common_depth(use)
        blocker = self.around[use.maker][depth].closed_by
        assert blocker is not None
        if blocker is use.user:
            obstacle = "which also needs a value that is complete only after that loop"
        else:
            obstacle = f"but {blocker.label} stands between them and ends that loop"
        return (
            f"{use.maker.label} is made in shared loop {depth + 1} and used by "
            f"{use.user.label}, {obstacle}, so the use would read a stale buffer that holds "
            "only the last iteration"
        ), blocker
