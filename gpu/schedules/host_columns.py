"""On the host, reduce down columns: each SIMD lane has a result of its own.

A task takes a tile of columns. It combines several rows in registers before it touches the tile's
totals, which stay in the first-level cache.
"""

from gpu.codegen.elements import storage_type, value_type
from gpu.codegen.prefetch import PREFETCH_BYTES, prefetches
from gpu.codegen.records import STRIP_RECORDS, padded_copy, padded_stride
from gpu.codegen.reduction import Reduction
from gpu.recorder import Recorder
from gpu.schedules.host_tasks import (
    SIMD,
    is_worth_prefetching,
    splits_for,
    step_range,
)
from gpu.schedules.loops import (
    Loops,
    ceil_div,
    even_share,
    extent,
    offset,
    runs,
    split_off_run,
    varies,
)
from gpu.schedules.stage import Stage

TILE_COLUMNS = 1024
STRIP_COLUMNS = 32
ROWS_AT_ONCE = 8
MOST_ROWS_UNROLLED = 16


class HostColumns:
    def __init__(
        self, reduction: Reduction, recorder: Recorder, kept: Loops, summed: Loops, may_split: bool
    ) -> None:
        self.inputs, self.summed = reduction.inputs, summed
        self.streamed = [n for n, operand in enumerate(self.inputs) if varies(operand, summed)]
        self.outer, self.columns = split_off_run([self.inputs[n] for n in self.streamed], kept)
        self.width, self.rows = extent(reduction, self.columns), extent(reduction, summed)
        self.tile = min(self.width, even_share(self.width, TILE_COLUMNS, STRIP_COLUMNS))
        self.tiles = ceil_div(self.width, self.tile)
        self.tasks = extent(reduction, self.outer) * self.tiles
        splits = splits_for(self.tasks, self.rows, self.tile, 64) if may_split else 1
        self.stage = Stage(reduction, recorder, kept, splits)
        is_awkward = self.rows <= MOST_ROWS_UNROLLED and padded_stride(self.rows) != self.rows
        self.padded = [n for n in self.streamed if is_awkward and self._is_end_to_end(n)]

    def launch(self) -> Stage:
        at_once = self.rows if self.rows <= MOST_ROWS_UNROLLED else ROWS_AT_ONCE
        totals = [f"total{k}[c]" for k in range(len(self.stage.accumulators))]
        body = [
            *self._place(),
            *self._start(),
            "long long row = begin;",
            f"for (; row + {at_once} <= end; row += {at_once}) {{",
            *self._rows(at_once),
            "}",
        ]
        if self.stage.splits > 1 or self.rows % at_once:
            body += ["for (; row < end; row++) {", *self._rows(1), "}"]
        body += self._each_column(self.stage.write(totals, *self._column("first + c")))
        summary = f"A task combines {self.tile} columns, {at_once} rows at a time."
        self.stage.launch(summary, body, self.tasks * self.stage.splits)
        return self.stage

    def _place(self) -> list[str]:
        width = str(self.tile)
        if self.width % self.tile:
            width = f"first + {width} > {self.width} ? {self.width} - first : {width}"
        return [
            f"const long long outer = task % {self.tasks} / {self.tiles};",
            f"const long long first = task % {self.tiles} * {self.tile}, width = {width};",
            *step_range(self.tasks, self.stage.splits, self.rows),
        ]

    def _start(self) -> list[str]:
        """Clear the totals, and fetch the inputs that are the same in every row."""
        arrays, starts = [], []
        for k, accumulator in enumerate(self.stage.accumulators):
            arrays.append(f"{value_type(accumulator.total.element)} total{k}[{self.tile}];")
            starts.append(f"total{k}[c] = {accumulator.total.identity};")
        for n, operand in enumerate(self.inputs):
            if n not in self.streamed:
                place = f"in{n}[{offset(operand, *self._column('first + c'))}]"
                arrays.append(f"{value_type(operand.element)} held{n}[{self.tile}];")
                starts.append(f"held{n}[c] = {self.stage.read(n, place)};")
        return [f"_Alignas(64) {array}" for array in arrays] + self._each_column(starts)

    def _rows(self, count: int) -> list[str]:
        """Combine `count` rows, from `row` on, into the totals."""
        pointers, lines = [], []
        for position in range(count):
            row = f"row + {position}" if position else "row"
            values = [f"held{n}[c]" for n in range(len(self.inputs))]
            for n in self.streamed:
                operand, name = self.inputs[n], f"row{position}_in{n}"
                if n in self.padded:
                    place = f"records{n}[(c - strip) * {padded_stride(count)} + {position}]"
                    values[n] = self.stage.read(n, place)
                    continue
                start = offset(operand, *self._column("first"), (self.summed, row))
                pointers.append(f"const {storage_type(operand.element)} *{name} = in{n} + {start};")
                values[n] = self.stage.read(n, f"{name}[{offset(operand, (self.columns, 'c'))}]")
            statements, terms = self.stage.terms(values, f"row{position}_")
            lines += statements
            for k, term in enumerate(terms):
                partial = self.stage.accumulators[k].partial
                if position == 0:
                    lines.append(f"{value_type(partial.element)} partial{k} = {term};")
                else:
                    lines.append(f"partial{k} = {partial.combine(f'partial{k}', term)};")
        for k, accumulator in enumerate(self.stage.accumulators):
            lines.append(
                f"total{k}[c] = {accumulator.total.combine(f'total{k}[c]', f'partial{k}')};"
            )
        return pointers + self._in_strips(lines, count)

    def _in_strips(self, lines: list[str], rows: int) -> list[str]:
        """Go over the columns, and between strips of them ask for what will be read later."""
        is_even = self.width % STRIP_COLUMNS == 0 and not self.padded
        strip = STRIP_COLUMNS if is_even else STRIP_RECORDS
        early = [line for n in self.streamed for line in self._prefetches(n, rows, strip)]
        copies = [line for n in self.padded for line in self._padded_copy(n)]
        if rows == 1 or not (early or copies):
            return self._each_column(lines)
        end = f"strip + {strip}" if is_even else f"index_min(strip + {strip}, width)"
        return [
            f"for (long long strip = 0; strip < width; strip += {strip}) {{",
            *early,
            f"const long long stop = {end};",
            *copies,
            *[SIMD, "for (long long c = strip; c < stop; c++) {", *lines, "}"],
            "}",
        ]

    def _is_end_to_end(self, n: int) -> bool:
        """Whether each column's elements are neighbours, and the next column's follow at once."""
        operand = self.inputs[n]
        across = runs(operand, self.columns) == [(self.width, self.rows)]
        return across and runs(operand, self.summed) == [(self.rows, 1)]

    def _strip_start(self, n: int) -> str:
        return f"in{n} + {offset(self.inputs[n], *self._column('first + strip'))}"

    def _padded_copy(self, n: int) -> list[str]:
        type, source = storage_type(self.inputs[n].element), self._strip_start(n)
        return padded_copy(type, f"records{n}", source, "stop - strip", self.rows, self.rows)

    def _prefetches(self, n: int, rows: int, strip: int) -> list[str]:
        operand = self.inputs[n]
        if not (self.columns and is_worth_prefetching(operand)):
            return []
        size = operand.view.dtype.itemsize
        across, down = (operand.view.strides[loops[-1]] for loops in (self.columns, self.summed))
        if rows == self.rows and self._is_end_to_end(n):  # Short rows are then one stream.
            address = f"{self._strip_start(n)} + {PREFETCH_BYTES // size}"
            return prefetches(address, strip * rows * size)
        if across != 1 or abs(down) < self.tile:
            return []
        ahead = PREFETCH_BYTES // size // rows
        if rows < self.rows:
            ahead = rows * down * ceil_div(ahead, self.tile)
        addresses = [f"row{position}_in{n} + strip + {ahead}" for position in range(rows)]
        return [line for at in addresses for line in prefetches(at, min(strip, self.tile) * size)]

    def _column(self, index: str) -> list[tuple[Loops, str]]:
        return [(self.outer, "outer"), (self.columns, index)]

    @staticmethod
    def _each_column(lines: list[str]) -> list[str]:
        return [SIMD, "for (long long c = 0; c < width; c++) {", *lines, "}"]
