"""Decide which op of one snapshot is which op of another.

The surest evidence is used first: functions' names, lineage, locations, and then ops that are
alike in all that feeds them and all that they feed. `voting` grows the rest from those pairs.
"""

from collections import defaultdict, deque
from collections.abc import Hashable

from ir.diff.outline import Outline, maker
from ir.diff.pairing import Key, Origins, Pairing
from ir.diff.voting import pair_by_votes
from ir.model import Op

_MOST_SPLITS = 8


def match(old: Outline, new: Outline, origins: Origins) -> Pairing:
    pairs = Pairing(old, new, origins)
    _pair_symbols(pairs, old.ops[0], new.ops[0])
    has_places = not pairs.origins and old.places and new.places
    if pairs.origins:
        _pair_descendants(pairs)
    elif has_places:
        _pair_unique(pairs, lambda side, op: (side.places.get(op.id, op), side.signatures[op.id]))
    else:
        _pair_around_one_edit(pairs)
    _pair_twins(pairs)
    _pair_unique(pairs, lambda side, op: side.signatures[op.id])
    if has_places:
        _pair_unique(pairs, lambda side, op: (side.places.get(op.id, op), op.name))
    pair_by_votes(pairs)
    return pairs


def _pair_symbols(pairs: Pairing, before: Op, after: Op) -> None:
    """Functions and modules go by name; renamed ones by what they hold, then by type."""
    pairs.pair(before, after)
    olds, news = pairs.old.symbols.get(before, []), pairs.new.symbols.get(after, [])
    keys: list[Key] = [
        lambda _, op: op.attributes.get("sym_name"),
        lambda side, op: tuple(side.signatures[o.id] for o in op.walk() if o is not op) or op,
        lambda _, op: (op.name, op.attributes.get("function_type", op)),
        lambda _, op: op.name if len(olds) == len(news) == 1 else op,
    ]
    for key in keys:
        for old_ops, new_ops in pairs.groups(key, olds, news):
            for old_op, new_op in zip(old_ops, new_ops, strict=False):
                _pair_symbols(pairs, old_op, new_op)


def _pair_descendants(pairs: Pairing) -> None:
    """An op that has just one look-alike descendant is that op."""
    alike: dict[Op, list[Op]] = defaultdict(list)
    links = [(b, a) for a in pairs.new.units for b in pairs.sources_of(a) if pairs.look_alike(b, a)]
    for before, after in links:
        alike[before].append(after)
        alike[after].append(before)
    for before, after in links:
        if len(alike[before]) == len(alike[after]) == 1 and pairs.are_free(before, after):
            pairs.pair(before, after)


def _pair_unique(pairs: Pairing, key: Key) -> None:
    """Pair the ops that have no lineage, and are alone with their key on each side."""
    news = (op for op in pairs.new.units if not pairs.sources_of(op))
    for old_ops, new_ops in pairs.groups(key, pairs.old.units, news):
        if len(old_ops) == len(new_ops) == 1:
            pairs.pair(old_ops[0], new_ops[0])


def _pair_around_one_edit(pairs: Pairing) -> None:
    """Where one stretch of ops was inserted or deleted, and no more, pair the rest by place."""
    short, long = sorted((pairs.old, pairs.new), key=lambda side: len(side.units))
    gap = len(long.units) - len(short.units)
    for split in _possible_splits(short, long, gap) if gap else ():
        kept = long.units[:split] + long.units[split + gap :]
        counterparts = dict(zip(kept, short.units, strict=True))
        if _explains_inputs(counterparts, long, short):
            for one, other in counterparts.items():
                before, after = (one, other) if long is pairs.old else (other, one)
                if pairs.are_free(before, after):
                    pairs.pair(before, after)
            return


def _possible_splits(short: Outline, long: Outline, gap: int) -> range:
    """The places that have the same ops above them, and look-alikes below, latest first."""

    def reading(side: Outline, index: int) -> list[int]:
        op = side.units[index]
        return [side.signatures[op.id], *(maker(value).id for value in side.inputs[op.id])]

    places = range(len(short.units))
    latest = next((n for n in places if reading(short, n) != reading(long, n)), len(places))
    olds, news = ([side.signatures[op.id] for op in side.units] for side in (short, long))
    last_unlike = next((n for n in reversed(places) if olds[n] != news[n + gap]), 0)
    return range(latest, max(last_unlike, latest - _MOST_SPLITS), -1)


def _explains_inputs(counterparts: dict[Op, Op], long: Outline, short: Outline) -> bool:
    """Whether every op reads the same on both sides, except where it reads from the stretch."""
    return all(
        counterparts.get(maker(value), maker(other)) is maker(other)
        for op, twin in counterparts.items()
        for value, other in zip(long.inputs[op.id], short.inputs[twin.id], strict=False)
    )


def _pair_twins(pairs: Pairing) -> None:
    """Pair ops whose whole surroundings are alike. Among equals, inputs and then order decide."""
    old, new = pairs.old, pairs.new
    groups = [g for g in pairs.groups(_context, old.units, new.units) if len(g[0]) == len(g[1])]
    ties: list[Op] = []
    waiting: dict[Hashable, deque[Op]] = defaultdict(deque)
    for old_ops, new_ops in groups:
        if len(old_ops) == 1:
            pairs.pair(old_ops[0], new_ops[0])
            continue
        ties += old_ops
        for op in new_ops:
            waiting[new.contexts[op.id], op.parent, *map(maker, new.inputs[op.id])].append(op)
    for op in sorted(ties, key=lambda op: op.id):
        around = [op.parent or op, *map(maker, old.inputs[op.id])]
        equals = waiting[old.contexts[op.id], *(pairs.after_of[other.id] for other in around)]
        while equals and not pairs.after_of[op.id]:
            _pair_with_surroundings(pairs, op, equals.popleft())


def _pair_with_surroundings(pairs: Pairing, before: Op, after: Op) -> None:
    """Choosing between equals settles the choice for the ops around them too."""
    pending = deque([(before, after)])
    while pending:
        before, after = pending.popleft()
        alike = _context(pairs.old, before) == _context(pairs.new, after)
        if alike and pairs.are_free(before, after):
            pairs.pair(before, after)
            pending += pairs.producers(before, after)
            pending += pairs.users(before, after, _context)


def _context(side: Outline, op: Op) -> int:
    return side.contexts[op.id]
