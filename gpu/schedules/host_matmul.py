"""A matrix product on the host, in the manner of a BLAS.

A task owns a block of the result. Slab by slab along the depth, it copies both factors into dense
panels, and multiplies those in tiles that fill the vector registers.
"""

from gpu.devices.hardware import processor
from gpu.recorder import Recorder
from gpu.schedules.host_tasks import SIMD
from gpu.schedules.loops import ceil_div, even_share, extent, runs
from gpu.schedules.matmul import Matmul, Side, number_type
from gpu.schedules.stage import Stage
from ir.types import dtype_of

BLOCK_SIDE = 256
SLAB_BYTES = 512
_TASKS_WANTED = 4
_SMALLEST_CUT = 64

_TILE = """\
// sums[{rows}][{columns}] += left[{rows}][depth] * right[depth][{columns}]
// Here alone a multiply and an add may be fused.
#ifndef __clang__
__attribute__((optimize("fp-contract=fast")))
#endif
static void {name}(const {type} *left, const {type} *right, {type} *sums, long long depth) {{
#ifdef __clang__
#pragma clang fp contract(fast)
#endif
  typedef {type} Vector __attribute__((vector_size({vector_bytes})));
  Vector tile[{rows}][2];
  for (int i = 0; i < {rows}; i++)
    for (int j = 0; j < 2; j++) tile[i][j] = {start};
  for (long long k = 0; k < depth; k++) {{
    const Vector *across = (const Vector *)(right + k * {columns});
#pragma GCC unroll {rows}
    for (int i = 0; i < {rows}; i++) {{
      tile[i][0] += left[i * {row_step} + k * {depth_step}] * across[0];
      tile[i][1] += left[i * {row_step} + k * {depth_step}] * across[1];
    }}
  }}
  for (int i = 0; i < {rows}; i++)
    for (int j = 0; j < 2; j++) {sum} {assign} tile[i][j];
}}
"""


class HostMatmul:
    def __init__(self, matmul: Matmul, recorder: Recorder) -> None:
        self.matmul = matmul
        self.stage = Stage(matmul.reduction, recorder, matmul.kept)
        self.type = number_type(self.stage)
        width = dtype_of(self.stage.accumulators[0].partial.element).itemsize
        self.tile_rows = 8 if processor().vector_registers >= 32 else 6
        self.tile_columns = 2 * processor().vector_bytes // width
        self.depth = extent(matmul.reduction, matmul.depth)
        self.slab = even_share(self.depth, SLAB_BYTES // max(width, 4))
        self.batches = extent(matmul.reduction, matmul.batch)
        self.rows, self.columns = self._choose_block(BLOCK_SIDE * 4 // max(width, 4))

    def launch(self) -> None:
        matmul, rows, columns = self.matmul, self.rows, self.columns
        down, across = ceil_div(matmul.rows.size, rows), ceil_div(matmul.columns.size, columns)
        tile, helpers = (self._f16_tile(), []) if matmul.is_f16 else self._register_tile()
        body = [
            f"const long long batch = task / {down * across};",
            f"const long long top = task / {across} % {down} * {rows}, "
            f"first = task % {across} * {columns};",
            f"const long long rows = index_min({rows}, {matmul.rows.size} - top);",
            f"const long long columns = index_min({columns}, {matmul.columns.size} - first);",
            f"_Alignas(64) {self.type} left[{rows * self.slab}], right[{self.slab * columns}];",
            f"_Alignas(64) {self.type} sums[{rows * columns}];",
            f"for (int at = 0; at < {rows * columns}; at++) sums[at] = -({self.type})0;",
            f"for (long long from = 0; from < {self.depth}; from += {self.slab}) {{",
            f"const long long depth = index_min({self.slab}, {self.depth} - from);",
            *self._pack("left", matmul.rows, "top", "rows", self.tile_rows),
            *self._pack("right", matmul.columns, "first", "columns", self.tile_columns),
            f"for (long long j = 0; j < columns; j += {self.tile_columns}) {{",
            f"for (long long i = 0; i < rows; i += {self.tile_rows}) {{",
            *tile,
            *["}"] * 3,
            "for (long long i = 0; i < rows; i++) {",
            "for (long long j = 0; j < columns; j++) {",
            *matmul.write(self.stage, f"sums[i * {columns} + j]", "top + i", "first + j"),
            *["}"] * 2,
        ]
        summary = (
            f"A task computes {rows}x{columns} results, "
            f"in register tiles of {self.tile_rows}x{self.tile_columns}."
        )
        self.stage.launch(summary, body, self.batches * down * across, helpers=helpers)

    def _choose_block(self, side: int) -> tuple[int, int]:
        """As large as fits the cache, since packing is paid per block; but enough to share out."""
        sizes = self.matmul.rows.size, self.matmul.columns.size
        most = [min(side, size) for size in sizes]
        while max(most) >= 2 * _SMALLEST_CUT and self._tasks(most) < _TASKS_WANTED:
            longer = most.index(max(most))
            most[longer] = ceil_div(most[longer], 2)
        rows = even_share(sizes[0], most[0], self.tile_rows)
        return rows, even_share(sizes[1], most[1], self.tile_columns)

    def _tasks(self, block: list[int]) -> int:
        down = ceil_div(self.matmul.rows.size, block[0])
        return self.batches * down * ceil_div(self.matmul.columns.size, block[1])

    def _steps(self, side: Side, tile: int) -> tuple[int, int]:
        """A panel's strides across and in depth. The left one may keep its source's layout."""
        keeps_rows = side is self.matmul.rows and side.is_dense_in_depth
        return (self.slab, 1) if keeps_rows else (1, tile)

    def _pack(self, panel: str, side: Side, first: str, count: str, tile: int) -> list[str]:
        """Copy a factor tile by tile. A last, partial tile is filled up with zeros."""
        matmul = self.matmul
        across_step, depth_step = self._steps(side, tile)
        target = f"{panel}[at * {self.slab} + n * {across_step} + k * {depth_step}]"
        depth_table, in_depth = self._places(side, "k", "from", "depth", self.slab)
        side_table, across = self._places(side, "n", f"{first} + at", "taken", tile)
        place = f"{matmul.place(side, (matmul.batch, 'batch'))} + {across} + {in_depth}"
        lines, value = matmul.fetch(self.stage, side, place)
        taken = f"index_min({tile}, {count} - at)" if side.size % tile else tile
        each_k, each_n = (
            "for (long long k = 0; k < depth; k++) {",
            "for (long long n = 0; n < taken; n++) {",
        )
        return [
            "{",
            *depth_table,
            f"for (long long at = 0; at < {count}; at += {tile}) {{",
            f"const long long taken = {taken};",
            *side_table,
            *([each_n, each_k] if side.is_dense_in_depth else [each_k, each_n]),
            *[*lines, f"{target} = {value};", "}", "}"],
            *[f"for (long long n = taken; n < {tile}; n++) {{", each_k, f"{target} = 0;", "}", "}"],
            "}",
            "}",
        ]

    def _places(
        self, side: Side, index: str, first: str, count: str, most: int
    ) -> tuple[list[str], str]:
        """The offset of `first + index`. One that takes divisions is looked up in a table."""
        loops = self.matmul.depth if index == "k" else side.loops
        place = self.matmul.place(side, (loops, f"{first} + {index}"))
        if len(runs(self.matmul.reduction.inputs[side.input], loops)) <= 1:
            return [], place
        return [
            f"long long place_of_{index}[{most}];",
            f"for (long long {index} = 0; {index} < {count}; {index}++) "
            f"place_of_{index}[{index}] = {place};",
        ], f"place_of_{index}[{index}]"

    def _f16_tile(self) -> list[str]:
        row_step, depth_step = self._steps(self.matmul.rows, self.tile_rows)
        total = f"sums[(i + row) * {self.columns} + j + n]"
        left = f"left[i * {self.slab} + row * {row_step} + k * {depth_step}]"
        right = f"right[j * {self.slab} + k * {self.tile_columns} + n]"
        return [
            "for (long long k = 0; k < depth; k++) {",
            f"for (long long row = 0; row < {self.tile_rows}; row++) {{",
            *[SIMD, f"for (long long n = 0; n < {self.tile_columns}; n++) {{"],
            f"{total} = {self.matmul.f16_step(total, left, right)};",
            *["}"] * 3,
        ]

    def _register_tile(self) -> tuple[list[str], list[str]]:
        """A call, and the function that it calls."""
        row_step, depth_step = self._steps(self.matmul.rows, self.tile_rows)
        name = f"multiply_{self.type.replace(' ', '_')}_{row_step}_{depth_step}_{self.columns}"
        is_in_order = self.matmul.is_in_order
        name += "" if is_in_order else "_apart"
        sum = f"((Vector *)(sums + i * {self.columns}))[j]"
        function = _TILE.format(
            name=name,
            type=self.type,
            rows=self.tile_rows,
            columns=self.tile_columns,
            vector_bytes=processor().vector_bytes,
            row_step=row_step,
            depth_step=depth_step,
            sum=sum,
            start=sum if is_in_order else "-(Vector){0}",
            assign="=" if is_in_order else "+=",
        )
        panels = f"left + i * {self.slab}, right + j * {self.slab}"
        return [f"{name}({panels}, sums + i * {self.columns} + j, depth);"], [function]
