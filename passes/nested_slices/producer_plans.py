"""Decide which of its sites a producer moves to, given that each is one more copy of it."""

from dataclasses import dataclass, field

from ir.model import Op
from ir.structured import structured
from passes.nested_slices.coverage import check_covers_once
from passes.nested_slices.moves import Piece, Stop
from passes.nested_slices.sites import (
    CarriedSite,
    SliceSite,
    Uses,
    find_uses,
    loops_between,
    plan_carried,
    plan_read,
)
from passes.tiling.loops import ancestor_in, comes_before
from passes.tiling.tiles import Obstacle

_MOST_COPIES = 4


@dataclass
class ProducerPlan:
    sites: list[SliceSite | CarriedSite] = field(default_factory=list)
    stops: list[Stop] = field(default_factory=list)
    yields_result: bool = False
    """Whether the nest also assembles the whole result, for the producer's other users."""


def plan_producer(piece: Piece, copied: set[Op]) -> ProducerPlan:
    """`copied` holds the producers that stayed behind when a copy of them was fused."""
    op, plan = piece.op, ProducerPlan()
    uses = find_uses(op)
    found = [plan_read(op, read) for read in uses.reads]
    plan.sites += _merged([site for site in found if isinstance(site, SliceSite)])
    plan.stops += [stop for stop in found if isinstance(stop, Stop)]
    for carried in uses.carried:
        outcome = plan_carried(op, carried)
        if isinstance(outcome, Stop):
            plan.stops.append(outcome)
        else:
            plan.sites.append(outcome)
    for user in uses.others:
        if loops := loops_between(op, user):
            cause = f"{user.label} uses all of it, so that loop would only recompute it"
            plan.stops.append(Stop(loops[0], cause))
    if not plan.sites:
        return plan
    plan.yields_result = bool(uses.others) and _can_yield(op, plan, uses)
    if not plan.yields_result and (waste := _waste(piece, plan, uses, copied)):
        plan.stops += [Stop(site.loops[-1], waste) for site in plan.sites if site.loops]
        plan.sites = []
    return plan


def _merged(sites: list[SliceSite]) -> list[SliceSite]:
    """Let the first of the sites in a block that need the same tile serve the others."""
    merged: dict[object, SliceSite] = {}
    for site in sites:
        first = merged.setdefault((site.anchor.block, site.tile.regions), site)
        if first is not site:
            first.reads += site.reads
            if first.anchor is not site.anchor and comes_before(site.anchor, first.anchor):
                first.anchor = site.anchor
    return list(merged.values())


def _can_yield(op: Op, plan: ProducerPlan, uses: Uses) -> bool:
    """Whether the nest computes all of the result, once, before any other user needs it."""
    site = plan.sites[0]
    if len(plan.sites) > 1 or plan.stops or len(op.results) > 1 or isinstance(site, CarriedSite):
        return False
    loops = site.loops
    if [inner.parent for inner in (*loops, site.anchor)][1:] != loops or not loops:
        return False
    if loops[0].block is not op.block or any(loop.name != "scf.for" for loop in loops[:-1]):
        return False
    reads = {read.op for read in uses.reads}
    users = [user for user in op.result.users if user not in reads and user.name != "tensor.dim"]
    places = [ancestor_in(op.block, user) for user in users]
    if not all(
        place and place is not loops[0] and comes_before(loops[0], place) for place in places
    ):
        return False
    try:
        check_covers_once(site.tile.result_regions[0], loops, op.result)
    except Obstacle:
        return False
    return True


def _waste(piece: Piece, plan: ProducerPlan, uses: Uses, copied: set[Op]) -> str | None:
    """Why the copies that the plan would make cost more than they save."""
    if piece.op.name == "linalg.fill":
        return None
    view = structured(piece.op)
    is_cheap = not (view and view.reductions)
    if uses.others or plan.stops:
        may_copy = piece.is_original and not plan.stops and copied.isdisjoint(uses.others)
        if not (is_cheap and may_copy):
            user = uses.others[0] if uses.others else plan.stops[0].loop
            return f"{user.label} needs it where it is, so it would be computed twice"
    if len(plan.sites) > (_MOST_COPIES if is_cheap else 1):
        return f"{len(plan.sites)} different slices read it, and each would recompute it"
    return None
