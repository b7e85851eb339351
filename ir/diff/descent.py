"""Which ops were made from which, beyond the one-to-one matching."""

from collections.abc import Iterator

from ir.diff.pairing import Pairing
from ir.model import Op

_MOST_SHARING_A_PLACE = 16


def descent(matching: Pairing) -> list[tuple[Op, Op]]:
    """Pairs of an op before and an op after that descends from it, in program order."""
    links = set(_recorded(matching) if matching.origins else _by_place(matching))
    links.update(_replacements(matching))
    return sorted(links, key=lambda link: (link[0].id, link[1].id))


def _recorded(matching: Pairing) -> Iterator[tuple[Op, Op]]:
    """What the pass said. Lineage of ops in a scalar body counts for the op that holds them."""
    old, new = matching.old, matching.new
    for after_id, ids in enumerate(matching.origins):
        after = new.unit_of[after_id]
        for before in (old.unit_of[id] for id in ids):
            if old.is_symbol(before) == new.is_symbol(after):
                yield before, after


def _by_place(matching: Pairing) -> Iterator[tuple[Op, Op]]:
    """A new op descends from the removed ops whose `loc(...)` it carries."""
    old, new = matching.old, matching.new
    removed: dict[str, list[Op]] = {}
    for before in old.units:
        if matching.after_of[before.id] is None:
            for place in old.places.get(before.id, ()):
                removed.setdefault(place, []).append(before)
    for after in new.units:
        if matching.before_of[after.id] is None:
            for place in new.places.get(after.id, ()):
                if len(found := removed.get(place, [])) <= _MOST_SHARING_A_PLACE:
                    yield from ((before, after) for before in found)


def _replacements(matching: Pairing) -> Iterator[tuple[Op, Op]]:
    """Where a user of a removed op now reads another op, that op took its place."""
    for before in matching.old.units:
        if after := matching.after_of[before.id]:
            olds, news = matching.old.inputs[before.id], matching.new.inputs[after.id]
            for old, new in zip(olds, news, strict=True) if len(olds) == len(news) else ():
                if old.producer and new.producer and not matching.after_of[old.producer.id]:
                    yield old.producer, new.producer
