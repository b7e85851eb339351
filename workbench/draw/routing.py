"""Route edges on the character grid, as wires are routed on a chip.

Between two ranks lies a channel. The edges that leave one node form a net, which comes down into
the channel in one column, runs along a track of its own, and goes down again in one or more
columns: into a node, or past the next rank. No net leaves a channel in a column where another
enters it, so lines of different nets may cross but never merge.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from workbench.draw.placement import Placement
from workbench.draw.shapes import Edge

_FAR = 10_000


class Net(NamedTuple):
    """Removed edges, and edges that point upwards, keep apart from the others."""

    node: str
    is_removed: bool
    upwards_from: str | None


@dataclass
class Route:
    """`columns[n]` is where the edge is at rank `top + n`."""

    edge: Edge
    net: Net
    lower: str
    top: int
    bottom: int
    columns: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Wiring:
    routes: list[Route]
    tracks: list[dict[Net, int]]
    """For the channel under each rank, the track of every net that is not straight there."""


def route(edges: Iterable[Edge], placement: Placement, frames: list[list[range]]) -> Wiring:
    """`frames` holds, for each rank, the columns of the boxes that reach it."""
    routes = [_start(edge, placement) for edge in edges]
    tracks = []
    for rank in range(len(frames) - 1):
        live = [route for route in routes if route.top <= rank < route.bottom]
        _Channel(placement, rank, live, frames[rank] + frames[rank + 1]).choose_columns()
        tracks.append(_assign_tracks(live, rank))
    return Wiring(routes, tracks)


def _start(edge: Edge, placement: Placement) -> Route:
    upper, lower = sorted((edge.source, edge.target), key=placement.ranks.__getitem__)
    net = Net(upper, edge.status == "removed", None if upper == edge.source else lower)
    return Route(edge, net, lower, placement.ranks[upper], placement.ranks[lower])


class _Channel:
    def __init__(
        self, placement: Placement, rank: int, routes: list[Route], frames: list[range]
    ) -> None:
        self._placement, self._rank, self._routes = placement, rank, routes
        self._walls = {column for frame in frames for column in (frame[0], frame[-1])}
        self._owners = {route.columns[-1]: route.net for route in routes if route.columns}
        """The net that has each column, at the top or at the bottom of the channel."""
        self._below = [span for key, span in placement.columns.items() if self._is_below(key)]

    def choose_columns(self) -> None:
        """Straight lines choose first; then the farthest, which gets the outermost column."""
        nets: dict[Net, list[Route]] = {}
        for route in self._routes:
            if not route.columns:
                nets.setdefault(route.net, []).append(route)
        for net, routes in sorted(nets.items(), key=lambda item: self._heading(item[1])):
            siblings = sorted(
                (n for n in nets if n.node == net.node), key=lambda n: self._heading(nets[n])
            )
            column = self._exit(net, routes, siblings.index(net) * 2 - len(siblings) + 1)
            for route in routes:
                route.columns.append(column)
        passing: dict[tuple[Net, range], int] = {}
        for route, room in sorted(((r, self._room(r)) for r in self._routes), key=_urgency):
            if (route.net, room) not in passing:
                ends_here = route.bottom == self._rank + 1
                wish = self._wish(route, room)
                passing[route.net, room] = self._take(
                    route.net, room, wish, may_leave=not ends_here
                )
            route.columns.append(passing[route.net, room])

    def _is_below(self, key: str) -> bool:
        return self._placement.ranks[key] == self._rank + 1

    def _heading(self, routes: list[Route]) -> float:
        return sum(map(self._aim, routes)) / len(routes)

    def _aim(self, route: Route) -> int:
        """The column at which Graphviz has the edge at the next rank."""
        crossings = self._placement.crossings.get((route.edge.source, route.edge.target), {})
        return crossings.get(self._rank + 1, _middle(self._placement.columns[route.lower]))

    def _exit(self, net: Net, routes: list[Route], offset: int) -> int:
        """Leave a node in its middle, or where that saves a bend."""
        room = _ports(self._placement.columns[net.node])
        wish = _middle(room) + offset * 2
        rooms = [self._room(route) for route in routes]
        if not any(wish in other for other in rooms):
            for other in rooms:
                if shared := range(max(room.start, other.start), min(room.stop, other.stop)):
                    wish = _middle(shared)
        return self._take(net, room, wish)

    def _room(self, route: Route) -> range:
        """The columns open to a route at the next rank: its node's top, or a gap between nodes."""
        if route.bottom == self._rank + 1:
            return _ports(self._placement.columns[route.lower])
        aim = self._aim(route)
        left = max((span.stop for span in self._below if _middle(span) <= aim), default=-_FAR)
        right = min((span.start for span in self._below if _middle(span) > aim), default=_FAR)
        return range(left + 1, right - 1) or range(left, right)

    def _wish(self, route: Route, room: range) -> int:
        """Go straight on where that is possible; if there must be a bend, make it the last."""
        here, target = route.columns[-1], _ports(self._placement.columns[route.lower])
        if route.bottom == self._rank + 1:
            return here if here in room else _nearest(_inner(room), here)
        if here in room and self._frames_left_of(here) == self._frames_left_of(self._aim(route)):
            return here
        goal = _nearest(target, self._aim(route))
        same_side = self._frames_left_of(goal) == self._frames_left_of(self._aim(route))
        return goal if goal in room and same_side else self._aim(route)

    def _frames_left_of(self, column: int) -> int:
        return sum(wall < column for wall in self._walls)

    def _take(self, net: Net, room: range, wish: int, may_leave: bool = False) -> int:
        """The free column nearest to `wish`, if possible with a blank column on each side.

        If `room` is full, a line that only passes the next rank `may_leave` it for another gap.
        """
        wish = _nearest(room, wish)
        reach = 2 * len(self._owners) + len(self._walls) + 3
        near = list(range(max(room.start, wish - reach), min(room.stop, wish + reach)))
        if may_leave and not any(self._is_free(column, net) for column in near):
            reach += sum(map(len, self._below))
            around = range(wish - reach, wish + reach)
            near = [column for column in around if not any(column in n for n in self._below)]

        def cost(column: int) -> tuple[bool, bool, int]:
            beside = (self._owners.get(column + step, net) for step in (-1, 1))
            is_cramped = column not in self._owners and any(other != net for other in beside)
            return not self._is_free(column, net), is_cramped, abs(column - wish)

        column = min(near, key=cost)
        self._owners[column] = net
        return column

    def _is_free(self, column: int, net: Net) -> bool:
        return self._owners.get(column, net) == net and column not in self._walls


def _urgency(item: tuple[Route, range]) -> tuple[bool, int]:
    route, room = item
    here = route.columns[-1]
    return here not in room, -abs(_nearest(room, here) - here)


def _assign_tracks(routes: list[Route], rank: int) -> dict[Net, int]:
    """Stack the nets so that few cross, and let those that do not overlap share a track."""
    pins: dict[Net, tuple[set[int], set[int]]] = {}
    for route in routes:
        tops, bottoms = pins.setdefault(route.net, (set(), set()))
        tops.add(route.columns[rank - route.top])
        bottoms.add(route.columns[rank - route.top + 1])
    spans = {net: range(min(t | b), max(t | b) + 1) for net, (t, b) in pins.items()}
    waiting = [net for net, span in spans.items() if len(span) > 1]

    def crossings(upper: Net, lower: Net) -> int:
        down = sum(column in spans[lower] for column in pins[upper][1])
        return down + sum(column in spans[upper] for column in pins[lower][0])

    regret = {a: {b: crossings(a, b) - crossings(b, a) for b in waiting} for a in waiting}
    tracks: dict[Net, int] = {}
    while waiting:
        net = min(waiting, key=lambda a: sum(max(0, regret[a][b]) for b in waiting))
        waiting.remove(net)
        above = (track for other, track in tracks.items() if _touch(spans[other], spans[net]))
        tracks[net] = max(above, default=-1) + 1
    return tracks


def _touch(one: range, other: range) -> bool:
    return one.start <= other.stop and other.start <= one.stop


def _ports(node: range) -> range:
    return node[2:-2]


def _inner(room: range) -> range:
    return room[len(room) // 4 : len(room) - len(room) // 4]


def _middle(span: range) -> int:
    return span[len(span) // 2]


def _nearest(span: range, column: int) -> int:
    return max(span.start, min(span.stop - 1, column))
