"""Decide how deep a consumer of a loop's result can go into that loop."""

from dataclasses import dataclass

from ir.editor import is_pure
from ir.model import Op, Value
from passes.nested_slices.coverage import Revisited
from passes.nested_slices.footprints import Level, levels
from passes.nested_slices.moves import Stop, deepest, tile_of
from passes.nested_slices.wording import describe, level_name
from passes.tiling.analysis import shape_source
from passes.tiling.loops import Carried, comes_before, is_loop, uses_within
from passes.tiling.tiles import Obstacle, Tile, is_overwritten

_MOST_OPS_HOISTED = 200


@dataclass(frozen=True)
class ConsumerPlan:
    tile: Tile
    fed: dict[int, Level]
    """For each operand that the nest makes, the level at which its tile is final."""
    hoisted: list[Op]
    """What the other operands need, in order, that now stands after the nest."""

    @property
    def loops(self) -> list[Op]:
        return next(iter(self.fed.values())).loops


def feeding_loop(op: Op) -> Op | None:
    """The last loop in the block of `op` whose result it reads."""
    last = None
    for position, operand in enumerate(op.operands):
        loop = operand.producer
        is_candidate = (
            loop and is_loop(loop) and loop.block is op.block and operand.type.kind == "tensor"
        )
        if loop and is_candidate and not is_overwritten(op, position):
            last = loop if last is None or comes_before(last, loop) else last
    return last


def plan_consumer(op: Op, loop: Op) -> tuple[ConsumerPlan | None, Stop | None]:
    chains = {
        position: levels(Carried(loop, operand), with_reads=False)
        for position, operand in enumerate(op.operands)
        if operand.producer is loop
        and operand.type.kind == "tensor"
        and not is_overwritten(op, position)
    }
    try:
        hoisted = _ops_to_hoist(op, loop, set(chains))
    except Obstacle as obstacle:
        return None, Stop(loop, str(obstacle))

    def plan(level: Level) -> ConsumerPlan:
        fed = {position: _same_level(chain, level) for position, chain in chains.items()}
        return ConsumerPlan(_common_tile(op, fed), fed, hoisted)

    return deepest(next(iter(chains.values())), plan)


def _same_level(chain: list[Level], wanted: Level) -> Level:
    for level in chain:
        if level.loops == wanted.loops:
            return level
    raise Obstacle("another of its operands is not made in that loop")


def _common_tile(op: Op, fed: dict[int, Level]) -> Tile:
    for level in fed.values():
        try:
            level.check_covers_once()
        except Revisited as error:
            raise Obstacle(f"{error}, which is final only when that loop ends") from None
        if level.carried.is_shared and level.write is None:
            raise Obstacle(f"{level_name(level.carried.loop)} does not write its tile in one piece")
    first = next(iter(fed))
    tile = tile_of(op, first, fed[first].region)
    for position, level in fed.items():
        if tile.regions[position] != level.region:
            same = op.operands[position] is op.operands[first]
            reads = "one result through two different maps" if same else "results tiled differently"
            raise Obstacle(
                f"it reads {reads}: operand {position} needs {describe(tile.regions[position])}, "
                f"but an iteration makes only {describe(level.region)}"
            )
    return tile


def _ops_to_hoist(op: Op, loop: Op, fed: set[int]) -> list[Op]:
    """The ops between the loop and `op` that `op` needs, each after those it needs itself."""
    ordered: list[Op] = []
    seen = {op}
    stack = [(op, iter(_needs(op, loop, fed)))]
    while stack:
        user, needs = stack[-1]
        value = next(needs, None)
        if value is None:
            ordered.append(stack.pop()[0])
        elif (maker := value.producer) is loop:
            who = "it" if user is op else f"it depends on {user.label}, which"
            raise Obstacle(f"{who} needs a finished result of that loop")
        elif (
            maker and maker not in seen and maker.block is loop.block and comes_before(loop, maker)
        ):
            if not is_pure(maker) or len(seen) > _MOST_OPS_HOISTED:
                raise Obstacle(f"it depends on {maker.label}, which cannot move before the loop")
            seen.add(maker)
            stack.append((maker, iter(_needs(maker, loop, set()))))
    return ordered[:-1]


def _needs(op: Op, loop: Op, fed: set[int]) -> list[Value]:
    """The values that `op` uses, without results of the loop that it takes as tiles or shapes."""

    def is_spared(user: Op, position: int, value: Value) -> bool:
        if user is op and position in fed:
            return True
        shape_only = user.name == "tensor.dim" or (
            user is op and bool(fed) and is_overwritten(op, position)
        )
        return value.producer is loop and shape_only and shape_source(value) is not None

    return [use[2] for use in uses_within(op) if not is_spared(*use)]
