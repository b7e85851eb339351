"""Follow a tensor that a nest carries, to find the tile that one iteration of each loop owns."""

from dataclasses import dataclass

from ir.model import Op, Value
from passes.nested_slices.coverage import check_covers_once, seen_from_outside, widen
from passes.tiling.loops import Carried, ancestor_in
from passes.tiling.regions import Region, region_of, whole, whole_axis


@dataclass(frozen=True)
class Level:
    """Loops that hand a tensor straight down, and what one iteration of the last touches of it."""

    chain: tuple[Carried, ...]
    region: Region
    write: Op | None
    """The one op that inserts the whole region, if that is how the iteration updates it."""

    @property
    def carried(self) -> Carried:
        return self.chain[-1]

    @property
    def loops(self) -> list[Op]:
        return [carried.loop for carried in self.chain]

    def check_covers_once(self) -> None:
        check_covers_once(self.region, self.loops, self.chain[0].result)

    def tile_reads(self) -> list[Op] | None:
        """The slices that read the tile, if an iteration does no more than that and `write`."""
        if self.write is None or any(len(result.uses) > 1 for result in self.write.results):
            return None
        uses = _data_uses(self.carried.argument)
        reads = [user for user, position in uses if (user, position) != (self.write, 1)]
        exact = (op.name == "tensor.extract_slice" and region_of(op) == self.region for op in reads)
        return reads if all(exact) else None


def levels(carried: Carried, *, with_reads: bool) -> list[Level]:
    """The levels of a carried tensor, outermost first, down to the first that slices it."""
    chain = [carried]
    while inner := _handed_down(chain[-1], with_reads):
        chain.append(inner)
    found: list[Level] = []
    region = _footprint(chain[-1], with_reads)
    while chain:
        updates = _updates(chain[-1]) or []
        only = updates[0] if len(updates) == 1 and isinstance(updates[0], Op) else None
        write = only if only and region_of(only) == region else None
        found.append(Level(tuple(chain), region_of(write) if write else region, write))
        region = widen(region, chain.pop().loop, carried.result)
    return found[::-1]


def _updates(carried: Carried) -> list[Op | Carried] | None:
    """The insertions and inner loops that lead from the block argument to the next iteration."""
    if carried.is_shared:
        writes = carried.loop.body.terminator.body.ops
        if any(write.name != "tensor.parallel_insert_slice" for write in writes):
            return None
        return [write for write in writes if write.operands[1] is carried.argument]
    updates: list[Op | Carried] = []
    value = carried.yielded
    while (op := value.producer) and op.block is carried.loop.body:
        if op.name == "tensor.insert_slice":
            updates.append(op)
            value = op.operands[1]
        elif inner := Carried.of(value):
            updates.append(inner)
            value = inner.init
        else:
            return None
    return updates if value is carried.argument else None


def _handed_down(carried: Carried, with_reads: bool) -> Carried | None:
    updates = _updates(carried) or []
    if len(updates) != 1 or not isinstance(inner := updates[0], Carried):
        return None
    is_read = len(_data_uses(carried.argument)) + len(_data_uses(inner.result)) > 2
    return None if with_reads and is_read else inner


def _data_uses(tensor: Value) -> list[tuple[Op, int]]:
    return [(user, position) for user, position in tensor.uses if user.name != "tensor.dim"]


def _footprint(carried: Carried, with_reads: bool) -> Region:
    """A region that holds all that one iteration writes, and if asked, all that it reads."""
    tensor, updates = carried.result, _updates(carried)
    if not updates:
        return whole(tensor)
    regions = [
        region_of(update)
        if isinstance(update, Op)
        else widen(_footprint(update, with_reads), update.loop, tensor)
        for update in updates
    ]
    if with_reads:
        regions += _reads(carried, updates)
    return tuple(
        parts[0] if len(set(parts)) == 1 else whole_axis(tensor, axis)
        for axis, parts in enumerate(zip(*regions, strict=True))
    )


def _reads(carried: Carried, updates: list[Op | Carried]) -> list[Region]:
    body, tensor = carried.loop.body, carried.result
    versions, passing = [carried.argument], {(body.terminator, tensor.index)}
    for update in updates:
        if isinstance(update, Op):
            versions += update.results
            passing.add((update, 1))
        else:
            versions.append(update.result)
            passing.add((update.loop, update.init_position))
    regions = []
    for user, position in (use for version in versions for use in _data_uses(version)):
        if user.name == "tensor.extract_slice":
            regions.append(
                seen_from_outside(region_of(user), ancestor_in(body, user) or user, tensor)
            )
        elif (user, position) not in passing:
            regions.append(whole(tensor))
    return regions
