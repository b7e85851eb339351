"""See a sum of products as a batch of matrix products, whatever its loops and strides.

A convolution is one too: its windows are the columns of a matrix that is never built.
"""

from dataclasses import dataclass

from gpu.codegen.elements import value_type
from gpu.codegen.reduction import Reduction
from gpu.schedules.loops import Loops, extent, loops_by_kind, memory_order, offset, varies
from gpu.schedules.stage import Stage
from ir.types import parse_type

_SMALLEST_SIDE = 4
"""A thinner product reuses too little to repay tiling; it is a plain reduction."""
_DEEPEST = 256
"""So is one whose depth is over this many times its number of results."""


@dataclass(frozen=True)
class Side:
    """One factor: which input it is, and the parallel loops along which only it varies."""

    input: int
    loops: Loops
    size: int
    is_dense_in_depth: bool
    """Whether its neighbours in memory lie along the reduced loops."""


@dataclass(frozen=True)
class Matmul:
    reduction: Reduction
    batch: Loops
    rows: Side
    columns: Side
    depth: Loops

    @property
    def kept(self) -> Loops:
        return [*self.batch, *self.rows.loops, *self.columns.loops]

    def fetch(self, stage: Stage, side: Side, place: str) -> tuple[list[str], str]:
        """Statements that widen one factor as the op does, by multiplying it with 1."""
        values = ["1", "1"]
        values[side.input] = stage.read(side.input, f"in{side.input}[{place}]")
        lines, (term,) = stage.terms(values)
        return lines, term

    def place(self, side: Side, *ranges: tuple[Loops, str]) -> str:
        return offset(self.reduction.inputs[side.input], *ranges)

    def write(self, stage: Stage, total: str, row: str, column: str) -> list[str]:
        ranges = (self.batch, "batch"), (self.rows.loops, row), (self.columns.loops, column)
        return stage.write([total], *ranges)


def number_type(stage: Stage) -> str:
    return value_type(stage.accumulators[0].partial.element)


def as_matmul(reduction: Reduction) -> Matmul | None:
    if not reduction.is_product:
        return None
    types = [parse_type(operand.element) for operand in (*reduction.inputs, *reduction.outputs)]
    if not all(type.is_float or (type.is_integer and type.bits % 8 == 0) for type in types):
        return None
    parallel, depth = loops_by_kind(reduction)
    rows, columns = (_side(reduction, input, parallel, depth) for input in (0, 1))
    if min(rows.size, columns.size) < _SMALLEST_SIDE or not depth:
        return None
    if extent(reduction, depth) > _DEEPEST * extent(reduction, parallel):
        return None
    # Columns fill the SIMD lanes, so they should be many, and neighbours in the output.
    fastest = memory_order(reduction.outputs[0], parallel)[-1]
    if (min(rows.size, 16), fastest in rows.loops) > (
        min(columns.size, 16),
        fastest in columns.loops,
    ):
        rows, columns = columns, rows
    batch = [loop for loop in parallel if loop not in (*rows.loops, *columns.loops)]
    return Matmul(reduction, batch, rows, columns, depth)


def _side(reduction: Reduction, input: int, parallel: Loops, depth: Loops) -> Side:
    own, other = reduction.inputs[input], reduction.inputs[1 - input]
    loops = [loop for loop in parallel if varies(own, [loop]) and not varies(other, [loop])]
    fastest = memory_order(own, [*depth, *loops])[-1:]
    is_dense_in_depth = any(loop in depth for loop in fastest)
    return Side(input, memory_order(own, loops), extent(reduction, loops), is_dense_in_depth)
