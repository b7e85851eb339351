"""Unseen edges that give a picture a readable shape: tall rather than wide, with loops on top."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from workbench.draw.picture import Picture

Support = tuple[str, str]

_MOST_ABREAST = 5


def supports(picture: Picture) -> list[Support]:
    """Pairs of nodes, of which the first is to stand above the second."""
    return [*_under_heads(picture), *_stacked_functions(picture), *_wrapped_rows(picture)]


def _under_heads(picture: Picture) -> Iterator[Support]:
    """A loop's own node stands at the top of its box."""
    parents = {box.key: box.parent for box in picture.boxes}
    holders = {node.key: parents.get(node.key, node.box) for node in picture.nodes}
    fed = {e.target for e in picture.edges if picture.node(e.source).box == holders[e.target]}
    for key, holder in holders.items():
        if holder and key not in fed:
            yield holder, key


def _stacked_functions(picture: Picture) -> Iterator[Support]:
    """No value flows from one function to the next, so Graphviz would put them side by side."""
    if not picture.frames_functions:
        return
    sources = {edge.source for edge in picture.edges}
    members: dict[str, list[str]] = defaultdict(list)
    for node in picture.nodes:
        members[[node.key, *picture.boxes_around(node)][-1]].append(node.key)
    for above, below in pairwise(members):
        yield from ((key, below) for key in members[above] if key not in sources)


def _wrapped_rows(picture: Picture) -> Iterator[Support]:
    """Where many nodes could stand in one row, later ones go under earlier ones."""
    depths = dict.fromkeys((node.key for node in picture.nodes), 0)
    for _ in picture.nodes:
        deeper = {
            e.target: depths[e.source] + 1
            for e in picture.edges
            if depths[e.source] >= depths[e.target]
        }
        if not deeper:
            break
        depths |= deeper
    rows: dict[tuple[str | None, int], list[str]] = defaultdict(list)
    for node in picture.nodes:
        if node.key != node.box and (node.box or not picture.frames_functions):
            rows[node.box, depths[node.key]].append(node.key)
    for row in rows.values():
        yield from zip(row, row[_MOST_ABREAST:], strict=False)
