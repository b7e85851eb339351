"""One graph for before, after and both. As the views share a layout, nothing jumps between them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from ir.diff import MARKS, Diff, Entry, Status
from ir.diff.outline import blocks_of
from ir.listing import VALUE_NAME, listing
from ir.model import Block, Op, Value
from workbench.draw.describe import is_quiet
from workbench.draw.labels import Labeller
from workbench.draw.notes import notes_on
from workbench.draw.selection import Side, expansion, select, sides, with_parents
from workbench.draw.shapes import VIEWS, Box, Edge, Node, View

__all__ = ["Node", "Picture", "View", "picture"]

Notes = Callable[[Op], Sequence[str]]
_SMALLEST_STUB = 3
_MOST_ARGUMENTS = 16
_FORALL_END = "scf.forall.in_parallel"


def picture(
    diff: Diff,
    *,
    focus: Entry | None = None,
    notes: Notes | None = None,
    limit: int | None = None,
) -> Picture:
    """Up to `limit` changes, those nearest to `focus`, with their neighbours; the rest is folded.

    `notes` gives extra lines for an op's node.
    """
    return Picture(diff, select(diff, focus, limit), notes or notes_on)


class Picture:
    def __init__(self, diff: Diff, shown: set[Entry], notes: Notes) -> None:
        self.diff = diff
        self._sides, self._notes = sides(diff), notes
        self._labels = Labeller(diff, notes)
        modules = [*diff.old.symbols.values(), *diff.new.symbols.values()]
        self.frames_functions = any(len(symbols) > 1 for symbols in modules)
        self._shown = shown
        runs = self._runs()
        if small := [entry for run in runs if len(run) < _SMALLEST_STUB for entry in run]:
            self._shown = shown | with_parents(diff, small)
            runs = self._runs()
        self._nodes: dict[str, Node] = {}
        self._keys: dict[Op, str] = {}
        """The node that shows each op, or that it is folded into."""
        self._arguments: dict[tuple[Entry, int], str] = {}
        self.boxes: list[Box] = []
        for side in self._sides:
            ops = filter(None, map(side.op, self._shown))
            for op in sorted(ops, key=lambda op: op.id):
                if not self._is_backdrop(side, op):
                    self._add_op(side, op)
        self._add_stubs(runs)
        self.edges = self._find_edges()
        self.nodes = list(self._nodes.values())

    @property
    def caption(self) -> str:
        return "; ".join([self.diff.sentence, *self.omissions])

    @cached_property
    def omissions(self) -> list[str]:
        """How many of the changes have no node of their own."""
        changes = (entry for entry in self.diff.entries if entry.status != "same")
        unseen = Counter(is_quiet(entry.op) for entry in changes if entry not in self._shown)
        reasons = {False: "folded", True: "left out (constants, tensor.empty)"}
        return [f"{count:,} of these {reasons[quiet]}" for quiet, count in sorted(unseen.items())]

    def node(self, key: str) -> Node:
        return self._nodes[key]

    def boxes_around(self, node: Node) -> list[str]:
        """From the innermost outwards."""
        parents = {box.key: box.parent for box in self.boxes}
        keys, key = [], node.box
        while key:
            keys.append(key)
            key = parents[key]
        return keys

    def node_of(self, entry: Entry) -> Node | None:
        """The op's node, or the stub that holds it. None for an op that is left out."""
        return self._nodes.get(self._keys.get(entry.op, ""))

    def expand(self, node: Node) -> Picture:
        """The picture with some of a stub's ops unfolded."""
        more = expansion(self.diff, self._shown, node.folded)
        return Picture(self.diff, self._shown | more, self._notes)

    # Nodes.

    def _has_frame(self, side: Side, op: Op) -> bool:
        """The module needs no frame, nor does its only function."""
        outline = side.outline
        if not outline.is_container(op) or not any(op.regions) or op.parent is None:
            return False
        return self.frames_functions if outline.is_symbol(op) else op.name != _FORALL_END

    def _box_around(self, side: Side, op: Op) -> str | None:
        framed = (outer for outer in op.ancestors() if self._has_frame(side, outer))
        return next(
            (self._keys[outer] for outer in framed if side.entry(outer) in self._shown), None
        )

    def _is_backdrop(self, side: Side, op: Op) -> bool:
        """Whether an op only holds the others, and there is nothing to say about it."""
        if not side.outline.is_container(op) or not any(op.regions) or self._has_frame(side, op):
            return False
        return op.name == _FORALL_END or side.entry(op).status == "same"

    def _add_op(self, side: Side, op: Op) -> None:
        """An op that went to another loop has a node in each place; any other has just one."""
        entry, box = side.entry(op), self._box_around(side, op)
        old = self._nodes.get(self._keys.get(entry.before, "")) if entry.before else None
        if old and self._box_around(self._sides[0], entry.before or op) == box:
            node = old
        else:
            key, has_frame = f"{side.name}{op.id}", self._has_frame(side, op)
            node = self._nodes[key] = Node(key, entry.status, {}, key if has_frame else box, entry)
            self.boxes += [Box(key, box)] if has_frame else []
        if old and old is not node:
            old.status, old.is_old_place = "moved", True
            old.lines["overlay"] = self._labels.old_place(entry)
        self._keys[op] = node.key
        node.lines[side.name] = self._labels.on_side(side, op)
        node.lines["overlay"] = self._labels.overlaid(entry, old not in (None, node))

    def _runs(self) -> list[list[Entry]]:
        """The hidden ops, in stretches between the shown ops of each box."""
        runs: dict[tuple[Entry | None, int], list[Entry]] = {}
        passed: Counter[Entry | None] = Counter()
        holders: dict[Op | None, Entry | None] = {}
        for entry in self.diff.entries:
            holder, is_shown = holders.get(entry.op.parent), entry in self._shown
            if entry.op.regions:
                for op in filter(None, (entry.before, entry.after)):
                    holders[op] = entry if is_shown else holder
            if is_shown:
                passed[holder] += 1
            elif not is_quiet(entry.op):
                runs.setdefault((holder, passed[holder]), []).append(entry)
        return list(runs.values())

    def _add_stubs(self, runs: list[list[Entry]]) -> None:
        """Stretches that touch nothing shown share one stub in each box."""
        touched = {
            side.entry(other)
            for side in self._sides
            for op in filter(None, map(side.op, self._shown))
            for other in (*side.producers(op), *side.users(op))
        }
        groups: dict[tuple[str | None, int], list[Entry]] = {}
        for number, run in enumerate(runs):
            box = self._box_around(self._sides[run[0].after is not None], run[0].op)
            groups.setdefault((box, -1 if touched.isdisjoint(run) else number), []).extend(run)
        for number, ((box, _), entries) in enumerate(groups.items()):
            key = f"stub{number}"
            lines = {view: text for view in VIEWS if (text := _stub_lines(entries, view))}
            self._nodes[key] = Node(key, "same", lines, box, folded=entries)
            self._keys |= {op: key for entry in entries for op in (entry.before, entry.after) if op}

    # Edges.

    def _find_edges(self) -> list[Edge]:
        before, after = (dict.fromkeys(self._flows(side)) for side in self._sides)
        edges = []
        for ends in before | after:
            status: Status = (
                "added" if ends not in before else "same" if ends in after else "removed"
            )
            edges += [Edge(*ends, status)] if ends[0] != ends[1] else []
        return edges

    def _flows(self, side: Side) -> Iterator[tuple[str, str]]:
        """Each flow into or out of a shown op."""
        outline = side.outline
        shown = sorted(filter(None, map(side.op, self._shown)), key=lambda op: op.id)
        for op in filter(self._keys.__contains__, shown):
            for value in outline.inputs[op.id]:
                yield from ((key, self._keys[op]) for key in self._sources(side, value, op))
            for value in op.results if outline.is_symbol(op) else outline.outputs(op):
                stubs = dict.fromkeys(self._keys.get(u) for u, _ in outline.readers.get(value, ()))
                for stub in stubs:
                    if stub and self._nodes[stub].is_stub:
                        yield from ((key, stub) for key in self._sources(side, value, None))
            if outline.is_symbol(op) and side.entry(op).status == "changed" and any(op.regions):
                for argument in op.body.arguments:
                    self._argument(side, argument, only_if_changed=True)

    def _sources(self, side: Side, value: Value, user: Op | None) -> list[str]:
        """The nodes that a value comes from. A loop's result comes from the end of its body."""
        owner = value.owner
        if isinstance(owner, Op):
            return self._exits(side, owner)
        if owner not in side.outline.entry_blocks:
            ends = (block.last for block in blocks_of(owner.parent) if block.last)
            return [self._keys[op] for op in ends if owner in op.successors and op in self._keys]
        if side.outline.is_symbol(owner.parent):
            return self._argument(side, value)
        if user and value.type.text == "index" and self._mentions(side, user, value):
            return []
        return [self._keys[owner.parent]] if owner.parent in self._keys else []

    def _exits(self, side: Side, op: Op) -> list[str]:
        if op.name == _FORALL_END:
            return [key for inner in op.body.ops for key in self._exits(side, inner)]
        if op not in self._keys:
            return []
        if not self._has_frame(side, op) or self._nodes[self._keys[op]].is_stub:
            return [self._keys[op]]
        ends = [block.last for block in blocks_of(op) if block.last]
        return [key for end in ends for key in self._exits(side, end)] or [self._keys[op]]

    def _mentions(self, side: Side, user: Op, value: Value) -> bool:
        """A node that names a loop's index needs no edge to say that it uses it."""
        title = self._nodes[self._keys[user]].lines[side.name][0]
        return listing(side.snapshot).name(value) in re.findall(VALUE_NAME, title)

    def _argument(self, side: Side, argument: Value, only_if_changed: bool = False) -> list[str]:
        assert isinstance(argument.owner, Block)
        function = side.entry(argument.owner.parent)
        if (function, argument.index) not in self._arguments:
            status, lines = self._labels.argument(function, argument.index)
            if status == "same" and only_if_changed:
                return []
            number = min(len(self._arguments), _MOST_ARGUMENTS)
            key = f"argument{number}_{'after' if function.after else 'before'}{function.op.id}"
            if number == _MOST_ARGUMENTS:
                status, lines = "same", {view: ["… more arguments"] for view in VIEWS}
            op = argument.owner.parent
            box = self._keys.get(op) if self._has_frame(side, op) else None
            self._nodes[key] = Node(key, status, lines, box, function, is_argument=True)
            self._arguments[function, argument.index] = key
        return [self._arguments[function, argument.index]]


def _stub_lines(entries: list[Entry], view: View) -> list[str]:
    absent = {"before": "added", "after": "removed", "overlay": None}[view]
    counts = Counter(entry.status for entry in entries if entry.status != absent)
    if not counts:
        return []
    changes = [f"{MARKS[s]}{counts[s]:,} {s}" for s in MARKS if counts[s] and s != "same"]
    total = counts.total()
    return [f"… {total:,} more op{'s' * (total > 1)}", *changes]
