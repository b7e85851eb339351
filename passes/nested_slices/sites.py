"""Find the slices of a producer's results inside loops, and the tile that could replace each."""

import math
from dataclasses import dataclass, field

from ir.model import Op, Value
from passes.nested_slices.coverage import Revisited
from passes.nested_slices.footprints import Level, levels
from passes.nested_slices.moves import Stop, deepest, tile_of
from passes.nested_slices.wording import describe, level_name
from passes.tiling.analysis import counters
from passes.tiling.loops import Carried, is_inside, is_loop, loop_counted_by, uses_within
from passes.tiling.regions import Region, compose, region_of, whole
from passes.tiling.tiles import Obstacle, Tile, init_position

_MOST_OVERLAP = 2
"""Tiles may overlap, as a convolution's do, until they add up to this many times the result."""


@dataclass(frozen=True)
class Read:
    """A slice that reads `region` of a result, perhaps through earlier slices."""

    op: Op
    result: Value
    region: Region


@dataclass
class Uses:
    """The users of a producer, by kind."""

    reads: list[Read] = field(default_factory=list)
    carried: list[Carried] = field(default_factory=list)
    others: list[Op] = field(default_factory=list)


@dataclass
class SliceSite:
    """Slices in one block that a single tile, emitted in front of `anchor`, replaces."""

    tile: Tile
    anchor: Op
    loops: list[Op]
    reads: list[Read]
    stop: Stop | None


@dataclass(frozen=True)
class CarriedSite:
    """A loop that starts from a result, and visits each tile of it once."""

    tile: Tile
    level: Level
    stop: Stop | None

    @property
    def loops(self) -> list[Op]:
        return self.level.loops


def find_uses(producer: Op) -> Uses:
    """Sort the users of `producer`, looking through the slices and casts that stand beside it."""
    uses = Uses()
    pending = [(result, result, whole(result)) for result in producer.results]
    while pending:
        result, view, region = pending.pop()
        for user, position in view.uses:
            beside = user.block is producer.block
            if user.name == "tensor.extract_slice":
                read = Read(user, result, compose(region, region_of(user)))
                if loops_between(producer, user) or (beside and _narrows_an_init(read)):
                    uses.reads.append(read)
                elif beside:
                    pending.append((result, user.result, read.region))
                else:
                    uses.others.append(user)
            elif user.name == "tensor.cast" and beside and user.result.type.kind == "tensor":
                pending.append((result, user.result, region))
            elif is_loop(user) and beside and view is result:
                uses.carried.append(Carried.started_by(user, position))
            elif user.name != "tensor.dim" or view is not result:
                uses.others.append(user)
    return uses


def _narrows_an_init(read: Read) -> bool:
    return read.region != whole(read.result) and any(map(is_loop, read.op.result.users))


def loops_between(producer: Op, user: Op) -> list[Op]:
    """The loops around `user` but not around `producer`, outermost first."""
    return [op for op in _around(producer, user) if is_loop(op)]


def _around(producer: Op, user: Op) -> list[Op]:
    found = []
    while user.block is not producer.block and user.parent:
        user = user.parent
        found.append(user)
    return found[::-1]


def plan_read(producer: Op, read: Read) -> SliceSite | Stop:
    around = _around(producer, read.op)
    loops = [op for op in around if is_loop(op)]
    anchor, stop = read.op, None
    if producer.parent in around:
        return Stop(loops[-1], "its slice stands in another block, which may run many times")
    for op in around:
        if not is_loop(op) and op.name != "scf.if":
            return Stop(loops[-1], f"its slice stands inside {op.label}, which may run many times")
    for depth, loop in enumerate(loops):
        if not _moves_with(read.region, loop):
            cause = f"its tile at {describe(read.region)} is the same in several iterations"
            stop = Stop(loop, f"{cause}, so that loop would only recompute it")
            if depth == 0 or not _can_hoist(read.region, around[around.index(loop) :]):
                return stop
            anchor, loops = loop, loops[:depth]
            break
    try:
        _check_overlap(read, loops)
        tile = tile_of(producer, init_position(read.result), read.region)
    except Obstacle as obstacle:
        return Stop(
            loops[-1] if loops else next(filter(is_loop, read.op.result.users)), str(obstacle)
        )
    return SliceSite(tile, anchor, loops, [read], stop)


def _moves_with(region: Region, loop: Op) -> bool:
    """Whether the region depends on every counter of the loop that takes several values."""
    pending = [value for part in region for value in part.values()]
    sources: set[Value] = set()
    while pending:
        value = pending.pop()
        if value not in sources and is_inside(value, loop):
            sources.add(value)
            if value.producer:
                pending += [used for _, _, used in uses_within(value.producer)]
            elif (inner := value.owner.parent) and inner is not loop:
                is_counter = loop_counted_by(value) is not None
                pending += inner.operands[: len(inner.operands) - is_counter * len(inner.results)]
    if not sources.isdisjoint(Carried(loop, result).argument for result in loop.results):
        return True
    return all(counter.value in sources or counter.trips == 1 for counter in counters(loop))


def _can_hoist(region: Region, around: list[Op]) -> bool:
    """Whether the tile can be made in front of the ops `around` its slice."""
    if not all(is_loop(op) and all(c.trips != 0 for c in counters(op)) for op in around):
        return False
    return not any(is_inside(value, around[0]) for part in region for value in part.values())


def _check_overlap(read: Read, loops: list[Op]) -> None:
    factors = [counter.trips for loop in loops for counter in counters(loop)]
    factors += [part.size.static for part in read.region]
    computed = math.prod(factor or 0 for factor in factors)
    elements = math.prod(size or 0 for size in read.result.type.shape)
    if elements and computed > _MOST_OVERLAP * elements:
        raise Obstacle(
            f"its tiles overlap, so it would compute {computed} elements to make {elements}"
        )


def plan_carried(producer: Op, carried: Carried) -> CarriedSite | Stop:
    def plan(level: Level) -> tuple[Tile, Level]:
        try:
            level.check_covers_once()
        except Revisited as error:
            raise Obstacle(f"{error}, and would start the accumulator anew each time") from None
        if level.carried.is_shared and level.tile_reads() is None:
            loop = level_name(level.carried.loop)
            raise Obstacle(f"{loop} does not read and write its tile in one piece")
        return tile_of(producer, init_position(carried.init), level.region), level

    found, stop = deepest(levels(carried, with_reads=True), plan)
    if found:
        return CarriedSite(*found, stop)
    assert stop is not None
    return stop
