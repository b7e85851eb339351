"""Order a block so that every shared loop is contiguous.

The ops of one loop count as a single node, and the nodes are sorted topologically; the same is
then done inside each loop. An order exists exactly when none of these graphs has a cycle.
"""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from ir.editor import is_pure
from ir.model import Op
from passes.compute_at.sharing import Sharing, common_depth


class Edge(NamedTuple):
    earlier: Op
    later: Op


class Cycle(Exception):
    """Each edge ends at the op that starts the next, or in one loop at `depth` with it."""

    def __init__(self, edges: list[Edge], depth: int) -> None:
        super().__init__()
        self.edges = edges
        self.depth = depth

    @property
    def ops(self) -> list[Op]:
        return [op for edge in self.edges for op in edge]

    def __str__(self) -> str:
        text = self.edges[0].earlier.label
        for edge, following in zip(self.edges, [*self.edges[1:], self.edges[0]], strict=True):
            text += f" → must finish before {edge.later.label}"
            if edge.later is not following.earlier:
                text += f" → shares loop {self.depth + 1} with {following.earlier.label}"
        return text


def find_order(sharing: Sharing) -> list[Op]:
    """A good order that stays close to the written one. Raises `Cycle` if there is none."""
    flow, loops = sharing.flow, sharing.loops
    edges = list(_order_of_effects(flow.ops))
    for use in (use for op in flow.ops for use in flow.uses_by[op]):
        edges.append(Edge(use.maker, use.user))
        common = common_depth(loops.get(use.maker, ()), loops.get(use.user, ()))
        if (allowed := sharing.depth_allowed(use, common)) < common:
            raise Cycle(edges[-1:], allowed)
    return _arrange(sharing, flow.ops, edges, 0)


def _order_of_effects(ops: list[Op]) -> Iterator[Edge]:
    """Ops that may have side effects keep their order."""
    fixed = [op for op in ops if not _is_free(op)]
    return map(Edge, fixed, fixed[1:])


def _is_free(op: Op) -> bool:
    if op.name in ("scf.for", "scf.forall", "scf.if"):
        inner = (inner for region in op.regions for block in region for inner in block.ops[:-1])
        return all(map(_is_free, inner))
    return is_pure(op)


def _arrange(sharing: Sharing, ops: list[Op], edges: list[Edge], depth: int) -> list[Op]:
    """Order the ops of a block, or of one loop at `depth - 1`."""
    node_of: dict[Op, Hashable] = {}
    members = defaultdict(list)
    for op in ops:
        loops = sharing.loops.get(op, ())
        node_of[op] = loops[depth] if depth < len(loops) else op
        members[node_of[op]].append(op)
    inner, outer = defaultdict(list), []
    for edge in edges:
        if node_of[edge.earlier] == node_of[edge.later]:
            inner[node_of[edge.later]].append(edge)
        else:
            outer.append(edge)
    order = []
    for node in _sort_nodes(node_of, outer, depth):
        group = members[node]
        order += group if len(group) == 1 else _arrange(sharing, group, inner[node], depth + 1)
    return order


def _sort_nodes(node_of: dict[Op, Hashable], edges: list[Edge], depth: int) -> list[Hashable]:
    """Kahn's algorithm. A loop ranks as its last op, so nothing overtakes a side effect."""
    rank = {node: number for number, node in enumerate(node_of.values())}
    nodes = {number: node for node, number in rank.items()}
    waiting = dict.fromkeys(rank, 0)
    followers = defaultdict(list)
    for edge in edges:
        waiting[node_of[edge.later]] += 1
        followers[node_of[edge.earlier]].append(node_of[edge.later])
    ready = sorted(rank[node] for node, count in waiting.items() if count == 0)
    order = []
    while ready:
        order.append(nodes[heapq.heappop(ready)])
        for follower in followers[order[-1]]:
            waiting[follower] -= 1
            if waiting[follower] == 0:
                heapq.heappush(ready, rank[follower])
    if len(order) < len(rank):
        stuck = [edge for edge in edges if waiting[node_of[edge.earlier]]]
        raise Cycle(_cycle(node_of, stuck), depth)
    return order


def _cycle(node_of: dict[Op, Hashable], stuck: list[Edge]) -> list[Edge]:
    """Every stuck node waits for another, so walking backwards comes round."""
    into = {node_of[edge.later]: edge for edge in reversed(stuck)}
    node = node_of[stuck[0].later]
    visited: dict[Hashable, int] = {}
    walked: list[Edge] = []
    while node not in visited:
        visited[node] = len(walked)
        walked.append(into[node])
        node = node_of[into[node].earlier]
    cycle = walked[visited[node] :][::-1]
    start = min(range(len(cycle)), key=lambda number: cycle[number].earlier.id)
    return cycle[start:] + cycle[:start]
