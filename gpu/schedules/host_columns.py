"""On the host, reduce down columns: each SIMD lane has a result of its own.

A task takes a tile of columns. It combines several rows in registers before it touches the tile's
totals, which stay in the first-level cache.
"""

from gpu.codegen.elements import storage_type, value_type
from gpu.codegen.reduction import Reduction
from gpu.recorder import Recorder
from gpu.schedules.host_tasks import SIMD, splits_for, step_range
from gpu.schedules.loops import Loops, ceil_div, even_share, extent, offset, split_off_run, varies
from gpu.schedules.stage import Stage

TILE_COLUMNS = 1024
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
        self.tile = min(self.width, even_share(self.width, TILE_COLUMNS, 64))
        self.tiles = ceil_div(self.width, self.tile)
        self.tasks = extent(reduction, self.outer) * self.tiles
        splits = splits_for(self.tasks, self.rows, self.tile, 64) if may_split else 1
        self.stage = Stage(reduction, recorder, kept, splits)

    def launch(self) -> Stage:
        at_once = self.rows if self.rows <= MOST_ROWS_UNROLLED else ROWS_AT_ONCE
        totals = [f"total{k}[c]" for k in range(len(self.stage.accumulators))]
        body = [
            *self._place(),
            *self._start(),
            f"const long long blocks = (end - begin) / {at_once};",
            "for (long long row = begin; row < begin + blocks; row++) {",
            *self._rows(["row", *(f"row + {n} * blocks" for n in range(1, at_once))]),
            "}",
        ]
        if self.stage.splits > 1 or self.rows % at_once:
            body += [f"for (long long row = begin + {at_once} * blocks; row < end; row++) {{"]
            body += [*self._rows(["row"]), "}"]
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

    def _rows(self, rows: list[str]) -> list[str]:
        """Combine some rows into the totals. Rows far apart are as many streams to prefetch."""
        pointers, lines = [], []
        for position, row in enumerate(rows):
            values = [f"held{n}[c]" for n in range(len(self.inputs))]
            for n in self.streamed:
                operand, name = self.inputs[n], f"row{position}_in{n}"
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
        return pointers + self._each_column(lines)

    def _column(self, index: str) -> list[tuple[Loops, str]]:
        return [(self.outer, "outer"), (self.columns, index)]

    @staticmethod
    def _each_column(lines: list[str]) -> list[str]:
        return [SIMD, "for (long long c = 0; c < width; c++) {", *lines, "}"]
