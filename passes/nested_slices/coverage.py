"""Prove that a loop's tiles cover a tensor once: none is missed, and none is visited again."""

from collections.abc import Sequence
from dataclasses import replace

from ir.model import Op, Value
from passes.nested_slices.wording import describe, level_name
from passes.tiling.analysis import Counter, counters, divide, size_of
from passes.tiling.index import Index
from passes.tiling.loops import is_inside
from passes.tiling.regions import ONE, Region, Span, span, whole, whole_axis
from passes.tiling.tiles import Obstacle


class Revisited(Obstacle):
    """Every iteration of `loop` touches the same tile, as in a reduction.

    The whole tensor is also the tile of a loop about whose accesses nothing is known.
    """

    def __init__(self, loop: Op, is_whole: bool) -> None:
        if is_whole:
            super().__init__(f"{level_name(loop)}, like a reduction loop, may return to any tile")
        else:
            super().__init__(f"{level_name(loop)} is a reduction loop: it returns to the same tile")


def check_covers_once(region: Region, loops: Sequence[Op], tensor: Value) -> None:
    """Raise unless `region`, over all iterations of `loops`, partitions `tensor`."""
    union = region
    for loop in reversed(loops):
        union = _sweep_loop(union, loop, tensor)
    if _unclamped(union) != _unclamped(whole(tensor)):
        raise Obstacle(
            f"its tiles add up to {describe(union)}, which is not known to be the whole tensor, "
            f"{describe(whole(tensor))}"
        )


def _unclamped(region: Region) -> Region:
    """No tensor has a negative size, so a clamp makes no difference to being all of one."""
    return tuple(replace(part, size=part.size.unclamped()) for part in region)


def widen(region: Region, loop: Op, tensor: Value) -> Region:
    """A region that holds `region` for every iteration of `loop`."""
    for counter in reversed(counters(loop)):
        region = tuple(
            _sweep(part, counter, size_of(tensor, axis)) or whole_axis(tensor, axis)
            if part.mentions(counter.value)
            else part
            for axis, part in enumerate(region)
        )
    return seen_from_outside(region, loop, tensor)


def seen_from_outside(region: Region, op: Op, tensor: Value) -> Region:
    """`region`, with the whole axis wherever it depends on something defined inside `op`."""
    return tuple(
        whole_axis(tensor, axis) if any(is_inside(value, op) for value in part.values()) else part
        for axis, part in enumerate(region)
    )


def _sweep_loop(region: Region, loop: Op, tensor: Value) -> Region:
    """The union of the region over the loop, whose counters may be taken in any order."""
    pending = counters(loop)
    for counter in list(pending):
        if not any(part.mentions(counter.value) for part in region):
            if counter.trips != 1 and _is_plain(region, loop):
                raise Revisited(loop, region == whole(tensor))
            if counter.trips != 1:
                raise _uneven(region, loop)
            pending.remove(counter)
    while pending:
        unions = ((counter, _sweep_region(region, counter, tensor)) for counter in pending)
        found = next(((counter, union) for counter, union in unions if union), None)
        if found is None:
            raise _uneven(region, loop)
        pending.remove(found[0])
        region = found[1]
    return region


def _is_plain(region: Region, loop: Op) -> bool:
    """Whether the region depends on nothing inside the loop but its counters."""
    known = {counter.value for counter in counters(loop)}
    values = (value for part in region for value in part.values())
    return all(value in known or not is_inside(value, loop) for value in values)


def _uneven(region: Region, loop: Op) -> Obstacle:
    return Obstacle(
        f"the tiles at {describe(region)} may overlap or leave gaps over {level_name(loop)}"
    )


def _sweep_region(region: Region, counter: Counter, tensor: Value) -> Region | None:
    axes = [axis for axis, part in enumerate(region) if part.mentions(counter.value)]
    if len(axes) != 1:
        return None
    (axis,) = axes
    union = _sweep(region[axis], counter, size_of(tensor, axis))
    return (*region[:axis], union, *region[axis + 1 :]) if union else None


def _sweep(part: Span, counter: Counter, limit: Index) -> Span | None:
    """The union of a span over a counter, if its instances fit together without gap or overlap."""
    if union := _sweep_shares(part, counter):
        return union
    weight = part.offset.terms.get(counter.value, 0)
    base = part.offset - Index.of(counter.value) * weight
    if weight < 0 and counter.trips and not part.size.mentions(counter.value):
        # Tiles that are taken from the end are the same tiles.
        first_and_last = counter.lower * 2 + counter.step * (counter.trips - 1)
        base, weight = base + first_and_last * weight, -weight
    if weight <= 0 or base.mentions(counter.value) or part.stride.mentions(counter.value):
        return None
    start, advance = base + counter.lower * weight, counter.step * weight
    distance = (counter.upper - counter.lower) * weight
    if part.size.mentions(counter.value):
        return _sweep_ragged(part, counter, start, advance, distance)
    stride = advance if part.size == 1 else part.stride
    if counter.trips and advance == part.size * stride:
        return span(start, part.size * counter.trips, stride)
    if counter.trips and part.stride == advance * counter.trips:
        return span(start, part.size * counter.trips, advance)  # The tiles interleave.
    # With a dynamic bound, a last tile that overshot the end would be out of bounds.
    if stride == ONE and advance == part.size and (counter.step == 1 or start + distance == limit):
        return span(start, distance)
    return None


def _sweep_shares(part: Span, counter: Counter) -> Span | None:
    """As `_sweep`, for tile number i at `i * share`, of size `min(share, end - offset)`.

    The share may be dynamic. There may be spare tiles if the size is clamped, which empties them.
    """
    options, number = part.size.unclamped().options(), Index.of(counter.value)
    shares = [option for option in options if not option.mentions(counter.value)]
    is_numbered = counter.lower == 0 and counter.step == 1
    if not is_numbered or part.stride != ONE or (len(options), len(shares)) != (2, 1):
        return None
    (share,) = shares
    (rest,) = (option for option in options if option != share)
    for skipped in (number * share, share * number):
        start, length = part.offset - skipped, rest + skipped
        if not start.mentions(counter.value) and not length.mentions(counter.value):
            return span(start, length) if _has_enough(part, counter, share, length) else None
    return None


def _has_enough(part: Span, counter: Counter, share: Index, length: Index) -> bool:
    """Whether the loop's tiles reach the end, and none of them has a negative size."""
    if counter.upper == divide("ceildiv", length, share):
        return True
    spare = (counter.upper * share - length).static
    reaches_end = share == divide("ceildiv", length, counter.upper) or (spare or 0) > 0
    return reaches_end and part.size.unclamped() != part.size


def _sweep_ragged(
    part: Span, counter: Counter, start: Index, advance: Index, distance: Index
) -> Span | None:
    """As `_sweep`, for a size of `min(advance, end - offset)`."""
    options = part.size.options()
    ends = [part.offset + option for option in options if option != advance]
    if part.stride != ONE or len(options) != 2 or len(ends) != 1:
        return None
    if ends[0].mentions(counter.value):
        return None
    length, step = ends[0] - start, advance.static
    reaches_end = set(length.options()) == set(distance.options())
    if step and not reaches_end:
        needed = divide("ceildiv", length, step)
        by_tile_number = counter.step == 1 and needed == counter.upper - counter.lower
        reaches_end = by_tile_number or (counter.trips is not None and needed == counter.trips)
    return span(start, length) if reaches_end else None
