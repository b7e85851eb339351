"""One view of every structured linalg op, named or generic: loops, maps and a scalar body."""

from dataclasses import dataclass

from ir.affine import AffineMap, Dim
from ir.attributes import decode
from ir.bindings import indexing_maps
from ir.model import Block, Op, Value


@dataclass(frozen=True)
class Structured:
    """`maps` and `body.arguments` line up with `inputs + inits`."""

    op: Op
    inputs: tuple[Value, ...]
    inits: tuple[Value, ...]
    maps: tuple[AffineMap, ...]
    reductions: tuple[int, ...]
    """The loops that reduce; the others are parallel."""

    @property
    def body(self) -> Block:
        return self.op.body

    @property
    def loops(self) -> int:
        return self.maps[0].dims

    @property
    def input_maps(self) -> tuple[AffineMap, ...]:
        return self.maps[: len(self.inputs)]

    @property
    def init_maps(self) -> tuple[AffineMap, ...]:
        return self.maps[len(self.inputs) :]


def structured(op: Op) -> Structured | None:
    """The view of `op`, or None if it has no indexing maps and body (`linalg.softmax`, say)."""
    if op.dialect != "linalg" or not op.regions or not op.regions[0]:
        return None
    found = op.attributes.get("indexing_maps") if op.name == "linalg.generic" else None
    if found is None:
        attribute = indexing_maps(op.handle)
        if attribute is None:
            return None
        found = decode(attribute.maybe_downcast())
    maps: tuple[AffineMap, ...] = found
    split = len(op.operands) - len(op.body.terminator.operands)
    if op.name == "linalg.generic":
        kinds = op.attributes["iterator_types"]
        reductions = tuple(loop for loop, kind in enumerate(kinds) if "reduction" in kind)
    else:
        written = {result.position for result in maps[split].results if isinstance(result, Dim)}
        reductions = tuple(loop for loop in range(maps[0].dims) if loop not in written)
    return Structured(op, tuple(op.operands[:split]), tuple(op.operands[split:]), maps, reductions)
