"""Work out from the compute-at positions which ops share which loops."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ir.model import Op
from passes.compute_at.flow import ATTRIBUTE, Flow, Use
from passes.tiling.tiles import Obstacle, axis_of, check_can_cut, init_position

LoopId = tuple[Op, int]
"""A shared loop, named by one of its ops and its depth."""


class Sharing:
    """The loop tree that a set of positions asks for.

    An op shares its first loops; a consumer shares whichever of its own loops its map lines up
    with them. A position that cannot be had is lowered to one that can, with the cause in `stops`.
    """

    def __init__(self, flow: Flow, wanted: Mapping[Op, int], *, interchange: bool = True) -> None:
        """Without `interchange`, a consumer shares its loops only in their own order."""
        self.flow = flow
        self._interchange = interchange
        self.positions: dict[Op, int] = defaultdict(int)
        self.paths: dict[Op, list[int]] = defaultdict(list)
        """For each op, its own loops that are shared, outermost first."""
        self.stops: dict[Op, str] = {}
        for op in reversed(flow.ops):
            try:
                while self.positions[op] < wanted.get(op, 0):
                    self._share_next_loop(op)
            except Obstacle as obstacle:
                self.stops[op] = str(obstacle)
        self.loops = self._identify_loops()
        """For each op in a nest, the shared loops around it, outermost first."""

    def _share_next_loop(self, op: Op) -> None:
        depth = self.positions[op]
        view = self.flow.views.get(op)
        if view is None:
            raise Obstacle("it is not a structured op on tensors, free of side effects")
        if depth >= view.loops:
            raise Obstacle(f"it has only {view.loops} loops")
        if depth in view.reductions:
            raise Obstacle(f"its loop d{depth} reduces, so a consumer would read a partial result")
        if not self.flow.consumers(op):
            raise Obstacle("no structured op in its block consumes it")
        check_can_cut(view, depth)
        claims = {op: depth}
        for use in self.flow.consumers(op):
            loop = self._matching_loop(use, depth)
            if loop is None:
                raise Obstacle(f"{use.user.label} does not read it along its loop d{depth}")
            if claims.setdefault(use.user, loop) != loop:
                raise Obstacle(f"{use.user.label} reads it through two different maps")
            self._check_claim(use.user, depth, loop)
        for member, loop in claims.items():
            self.paths[member][depth : depth + 1] = [loop]
        self.positions[op] += 1

    def _check_claim(self, user: Op, depth: int, loop: int) -> None:
        view, path = self.flow.views[user], self.paths[user]
        if len(path) > depth and path[depth] != loop:
            raise Obstacle(
                f"its loop d{depth} is d{loop} of {user.label}, which shares d{path[depth]} there"
            )
        if loop != depth and not self._interchange:
            raise Obstacle(f"{user.label} would have to run its loop d{loop} before d{depth}")
        earlier = [other for other in view.reductions if other < loop and other not in path[:depth]]
        if loop in view.reductions and earlier:
            raise Obstacle(f"{user.label} would have to reduce in another order")
        try:
            check_can_cut(view, loop)
        except Obstacle as obstacle:
            raise Obstacle(f"in {user.label}, {obstacle}") from None

    def _matching_loop(self, use: Use, loop: int) -> int | None:
        """The user's loop that reads just what the maker writes in the same step of `loop`."""
        if use.position is None:
            return None
        maker, user = self.flow.views[use.maker], self.flow.views[use.user]
        axis = axis_of(maker.maps[init_position(use.value)], loop)
        if axis is None or loop in maker.reductions:
            return None
        map = user.maps[use.position]
        return next((other for other in range(user.loops) if axis_of(map, other) == axis), None)

    def _identify_loops(self) -> dict[Op, tuple[LoopId, ...]]:
        leaders: dict[LoopId, LoopId] = {}

        def leader(loop: LoopId) -> LoopId:
            while (parent := leaders.get(loop, loop)) != loop:
                leaders[loop] = leaders.get(parent, parent)
                loop = leaders[loop]
            return loop

        for op, position in self.positions.items():
            for depth in range(position):
                for use in self.flow.consumers(op):
                    leaders[leader((op, depth))] = leader((use.user, depth))
        members = (op for op in self.flow.ops if self.paths[op])
        return {op: tuple(leader((op, n)) for n in range(len(self.paths[op]))) for op in members}

    def depth_allowed(self, use: Use, depth: int) -> int:
        """How many of `depth` common loops a value can be made and used in."""
        for level in range(depth):
            loop = self._matching_loop(use, self.paths[use.maker][level])
            if loop != self.paths[use.user][level]:
                return level
        return depth

    def nests(self) -> list[list[Op]]:
        """The ops of each outermost loop, in program order."""
        members = defaultdict(list)
        for op, loops in self.loops.items():
            members[loops[0]].append(op)
        return list(members.values())


def written_positions(flow: Flow) -> tuple[dict[Op, int], list[Op]]:
    """The positions that the IR gives, and the ops whose attribute is no position."""
    found = {op: op.attributes[ATTRIBUTE] for op in flow.ops if ATTRIBUTE in op.attributes}
    valid = {op: number for op, number in found.items() if type(number) is int and number >= 0}
    return valid, [op for op in found if op not in valid]


def common_depth(first: Sequence[object], second: Sequence[object]) -> int:
    """How many outer loops two ops have in common."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((depth for depth, (a, b) in pairs if a != b), min(len(first), len(second)))
