"""Choose the deepest compute-at positions for which an order exists."""

from ir.model import Op
from ir.structured import Structured
from passes.compute_at.flow import Flow
from passes.compute_at.order import Cycle, find_order
from passes.compute_at.sharing import Sharing, common_depth
from passes.tiling.tiles import loop_size, loops_in

_OPS_SEARCHED = 5_000
"""Each exact trial orders the whole block, so trials end after this many ops in all."""


def choose_positions(flow: Flow) -> tuple[dict[Op, int], dict[Op, str]]:
    """The positions, and for each op that could not go all the way, the cause."""
    positions, causes = {}, {}
    for op in flow.views:
        if flow.consumers(op):
            reusing = (use.user for use in flow.consumers(op) if _reuses_data(flow.views[use.user]))
            if contraction := op if _reuses_data(flow.views[op]) else next(reusing, None):
                causes[op] = f"{contraction.label} reuses its data, and would be slower in slices"
            else:
                positions[op] = 0
    for depth in range(max((flow.views[op].loops for op in positions), default=0)):
        _deepen_together(flow, positions, depth, causes)
    _deepen_singly(flow, positions, causes)
    return {op: position for op, position in positions.items() if position}, causes


def _reuses_data(view: Structured) -> bool:
    """Whether the op is like a matmul or a convolution: two inputs are each read many times."""
    parallel = {
        n for n in range(view.loops) if n not in view.reductions and loop_size(view, n) != 1
    }
    used = [set[int]().union(*map(loops_in, map_.results)) for map_ in view.input_maps]
    return (
        sum(not loops.isdisjoint(view.reductions) and not parallel <= loops for loops in used) > 1
    )


def _deepen_together(
    flow: Flow, positions: dict[Op, int], depth: int, causes: dict[Op, str]
) -> None:
    """Share loop `depth` wherever that is sure to leave an order, in one backward sweep.

    Each op gets a stage, counted from the end. An inlined op has the stage of all its consumers,
    and any other comes a stage before its users. Loops then join only ops of one stage, and every
    other dependence leads to a later stage, so there is no cycle.
    """
    trying = {op: depth + 1 for op, at in positions.items() if at == depth < flow.views[op].loops}
    trial = Sharing(flow, positions | trying, interchange=False)
    causes |= trial.stops
    stages: dict[Op, int] = {}
    for op in reversed(flow.ops):
        loops = trial.loops.get(op, ())
        uses = [
            use
            for use in flow.uses_of[op]
            if common_depth(loops, trial.loops.get(use.user, ())) >= depth
        ]
        stages[op] = max((stages[use.user] + 1 for use in uses if use.user.next), default=0)
        if op not in trying or op in trial.stops:
            continue
        shared = {stages[use.user] for use in uses if use.position is not None}
        others = [stages[use.user] for use in uses if use.position is None and use.user.next]
        if len(shared) == 1 and max(others, default=-1) < min(shared):
            stages[op], positions[op] = shared.pop(), depth + 1
        else:
            causes[op] = f"its users cannot all be in one loop {depth + 1}"


def _deepen_singly(flow: Flow, positions: dict[Op, int], causes: dict[Op, str]) -> None:
    """The sweep is cautious. Try what it left out one op at a time, against the real test."""
    trials = _OPS_SEARCHED // len(flow.ops)
    for op in reversed(positions):
        while trials and op in causes:
            trials -= 1
            if cause := _objection(flow, positions | {op: positions[op] + 1}):
                causes[op] = cause
                break
            positions[op] += 1
            if positions[op] == flow.views[op].loops:
                del causes[op]


def _objection(flow: Flow, positions: dict[Op, int]) -> str | None:
    sharing = Sharing(flow, positions, interchange=False)
    for cause in sharing.stops.values():
        return cause
    try:
        find_order(sharing)
    except Cycle as cycle:
        return f"no order would exist: {cycle}"
    return None
