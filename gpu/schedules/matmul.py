"""See a sum of products as a batch of matrix products, whatever its loops and strides.

A convolution is one too: its windows are the columns of a matrix that is never built.
"""

from dataclasses import dataclass

from gpu.codegen.combiners import Combiner
from gpu.codegen.elements import value_type
from gpu.codegen.reduction import Reduction
from gpu.schedules.loops import Loops, extent, loops_by_kind, memory_order, offset, varies
from gpu.schedules.stage import Stage
from ir.types import parse_type

_DEEPEST_IN_ORDER = 4096
"""A longer run of additions would gather too much rounding error."""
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

    @property
    def is_in_order(self) -> bool:
        """Whether the terms are added one by one, as written. If not, slabs are summed apart."""
        return self.is_f16 or extent(self.reduction, self.depth) <= _DEEPEST_IN_ORDER

    @property
    def is_f16(self) -> bool:
        """Compilers really do accumulate in f16 where the IR says so, and results depend on it."""
        return self.reduction.outputs[0].element == "f16"

    def f16_step(self, total: str, left: str, right: str) -> str:
        """Multiply and add, rounding each to f16."""
        product = Combiner("arith.mulf", "f16").combine(left, right)
        return self.reduction.combiners[0].combine(total, product)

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
    owned = _loops_of_factors(reduction, parallel)
    rows, columns = (_side(reduction, input, owned[input], depth) for input in (0, 1))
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


def _loops_of_factors(reduction: Reduction, parallel: Loops) -> list[list[int]]:
    """A loop that moves in neither factor, as in a splat constant, goes to the one with fewer."""
    moved = {loop: [varies(factor, [loop]) for factor in reduction.inputs] for loop in parallel}
    owned = [
        [loop for loop in parallel if moved[loop] == only]
        for only in ([True, False], [False, True])
    ]
    for loop in (loop for loop in parallel if not any(moved[loop])):
        min(owned, key=lambda loops: extent(reduction, loops)).append(loop)
    return owned


def _side(reduction: Reduction, input: int, loops: Loops, depth: Loops) -> Side:
    own = reduction.inputs[input]
    fastest = memory_order(own, [*depth, *loops])[-1:]
    is_dense_in_depth = any(loop in depth for loop in fastest)
    return Side(input, memory_order(own, loops), extent(reduction, loops), is_dense_in_depth)
