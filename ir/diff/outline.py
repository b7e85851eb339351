"""A snapshot as the diff sees it: a list of units, each with a hash of what it is.

A unit is an op together with its scalar body, if it has one. Loops and functions are units too,
but the ops inside them are units of their own.
"""

import re
from contextlib import suppress
from functools import cached_property
from weakref import WeakKeyDictionary

from ir.bindings import mlir, new_context, walk
from ir.errors import Unsupported
from ir.model import Block, Op, Value
from ir.snapshot import Snapshot

_SCALAR_BODY_DIALECTS = ("linalg.", "tensor.", "iree_linalg_ext.", "tm_tensor.")
_SCALAR_BODY_OPS = frozenset(
    {"scf.reduce", "memref.generic_atomic_rmw"}
    | {
        f"{dialect}.{name}"
        for dialect in ("stablehlo", "mhlo")
        for name in (
            *("all_reduce", "map", "reduce", "reduce_scatter", "reduce_window"),
            *("scatter", "select_and_scatter", "sort"),
        )
    }
)
_GENERIC_OP = re.compile(r' *(?:%[^=]* = )?("[^"]*")\([^)]*\)(?:\[[^\]]*\])?')
_PLACE = re.compile(r'"(?!-")[^"]*":\d+:\d+')
_RESOURCE = re.compile(r"dense_resource<[^>]*>")


def has_scalar_body(op: Op) -> bool:
    """Whether the op's regions say what it does to one element, rather than hold a program."""
    return bool(op.regions) and (
        op.name.startswith(_SCALAR_BODY_DIALECTS) or op.name in _SCALAR_BODY_OPS
    )


def blocks_of(op: Op) -> list[Block]:
    return [block for region in op.regions for block in region]


def maker(value: Value) -> Op:
    """The op that a value is a result of, or a block argument in."""
    return value.owner if isinstance(value.owner, Op) else value.owner.parent


class Outline:
    """Lists indexed by op id hold an entry for every op, of which only the units' are used."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.ops = snapshot.ops
        self._located_text = snapshot.located_text
        self.units: list[Op] = []
        self.unit_of = list(self.ops)
        """The op itself, or the op whose scalar body it is in."""
        self.inputs = [op.operands for op in self.ops]
        """A unit's operands, then the outside values that its scalar body reads."""
        self.readers: dict[Value, list[tuple[Op, int]]] = {}
        """The inverse of `inputs`."""
        self.headers = _headers(snapshot)
        """A hash of the op's name, attributes and types."""
        self.bodies = [0] * len(self.ops)
        """A hash of a unit's scalar body, or of the types of its blocks' arguments."""
        self.entry_blocks: dict[Block, int] = {}
        """The first block of each region that holds units, and the region's number."""
        self.symbols: dict[Op, list[Op]] = {}
        """The functions, globals and modules in each module."""
        self.scopes = [0] * len(self.ops)
        """The id of the function or module that a unit is in."""
        self._symbols = {0}
        self._containers: set[int] = set()
        for op in self.ops:
            if self.unit_of[op.id] is op:
                self._add(op)
        self.signatures = list(map(hash, zip(self.headers, self.bodies, strict=True)))
        self.known_signatures = {self.signatures[unit.id] for unit in self.units}

    def is_container(self, op: Op) -> bool:
        return op.id in self._containers

    def is_symbol(self, op: Op) -> bool:
        return op.id in self._symbols

    def outputs(self, unit: Op) -> list[Value]:
        """The values that a unit offers to other units."""
        if unit.id not in self._containers:
            return unit.results
        return unit.results + [value for block in blocks_of(unit) for value in block.arguments]

    @cached_property
    def places(self) -> dict[int, tuple[str, ...]]:
        """The places, such as `"model.py":3:8`, that the file's `loc(…)` gives for each op."""
        try:
            located = walk(mlir.Module.parse(self._located_text, new_context()).operation)
        except mlir.MLIRError:  # The loader had to upgrade this text.
            return {}
        found = (tuple(dict.fromkeys(_PLACE.findall(str(op.location)))) for op in located)
        return {id: places for id, places in enumerate(found) if places}

    @cached_property
    def ancestries(self) -> list[int]:
        """A hash of a unit and of everything that feeds it."""
        hashes = [0] * len(self.ops)
        for unit in self.units:
            parts = [self.signatures[unit.id]]
            for value in self.inputs[unit.id]:
                owner = value.owner
                parts.append(
                    hashes[owner.id] if isinstance(owner, Op) else ~hashes[owner.parent.id]
                )
                parts.append(value.index)
            hashes[unit.id] = hash(tuple(parts))
        return hashes

    @cached_property
    def contexts(self) -> list[int]:
        """A hash of a unit's ancestry, and of those of its parent and of everything it feeds."""
        ancestries, hashes = self.ancestries, [0] * len(self.ops)
        for unit in reversed(self.units):
            users = [
                hash((hashes[user.id], position))
                for value in self.outputs(unit)
                for user, position in self.readers.get(value, ())
            ]
            parent = ancestries[unit.block.parent.id] if unit.block else 0
            hashes[unit.id] = hash((ancestries[unit.id], parent, sum(users)))
        return hashes

    def _add(self, unit: Op) -> None:
        self.units.append(unit)
        if unit.block:
            self._place(unit, unit.block.parent)
        if has_scalar_body(unit):
            self._absorb_body(unit)
        elif unit.regions:
            self._containers.add(unit.id)
            entries = {region[0]: number for number, region in enumerate(unit.regions) if region}
            self.entry_blocks |= entries
            self.bodies[unit.id] = hash(tuple(v.type.text for b in entries for v in b.arguments))
        for position, value in enumerate(self.inputs[unit.id]):
            self.readers.setdefault(value, []).append((unit, position))

    def _place(self, unit: Op, parent: Op) -> None:
        if parent.id not in self._symbols:
            self.scopes[unit.id] = self.scopes[parent.id]
            return
        self.scopes[unit.id] = parent.id
        if not unit.results and (unit.name == "builtin.module" or "sym_name" in unit.attributes):
            self._symbols.add(unit.id)
            self.symbols.setdefault(parent, []).append(unit)

    def _absorb_body(self, unit: Op) -> None:
        """Values are hashed by the order in which they appear, so their names do not count."""
        inside = self.ops[unit.id : _last_inside(unit).id + 1]
        numbers: dict[Value, int] = {}
        for op in inside:
            self.unit_of[op.id] = unit
            for block in blocks_of(op) if op.regions else ():
                for argument in block.arguments:
                    numbers[argument] = len(numbers)
            for result in op.results if op is not unit else ():
                numbers[result] = len(numbers)
        defined = len(numbers)
        steps = []
        for op in inside[1:]:
            operands = [numbers.setdefault(value, len(numbers)) for value in op.operands]
            steps.append((self.headers[op.id], *operands))
        self.bodies[unit.id] = hash(tuple(steps))
        self.inputs[unit.id] = unit.operands + list(numbers)[defined:]


def _last_inside(op: Op) -> Op:
    """Ids are in pre-order, so all that an op holds lies between it and this one."""
    while op.regions and (ends := [block.last for block in blocks_of(op) if block.last]):
        op = ends[-1]
    return op


def _headers(snapshot: Snapshot) -> list[int]:
    """Hash each op's generic form, less its value names and regions.

    Text compares across MLIR contexts, and shows properties that the bindings do not expose.
    """
    generic = snapshot.handle.get_asm(
        print_generic_op_form=True, use_local_scope=True, assume_verified=True
    )
    texts: list[str] = []
    open_ops: list[int] = []
    for line in generic.split("\n"):
        if start := _GENERIC_OP.match(line):
            if line.endswith("({"):
                open_ops.append(len(texts))
            texts.append(start[1] + line[start.end() :])
        elif (closing := line.lstrip()).startswith("})"):
            texts[open_ops.pop()] += closing
    pairs = zip(snapshot.ops, texts, strict=True)
    return [
        _with_blobs(op, text) if "dense_resource<" in text else hash(text) for op, text in pairs
    ]


def _with_blobs(op: Op, text: str) -> int:
    """A resource counts by its data, not by its name, if the file has the data."""
    with suppress(Unsupported):
        values = op.attributes.values()
        if blobs := [value.tobytes() for value in values if hasattr(value, "tobytes")]:
            return hash((_RESOURCE.sub("", text), *blobs))
    return hash(text)


_KEPT: WeakKeyDictionary[Snapshot, Outline] = WeakKeyDictionary()


def outline(snapshot: Snapshot) -> Outline:
    """The outline of a snapshot, made once."""
    if snapshot not in _KEPT:
        _KEPT[snapshot] = Outline(snapshot)
    return _KEPT[snapshot]
