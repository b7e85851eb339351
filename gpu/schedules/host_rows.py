"""On the host, reduce along rows: the SIMD lanes share one result, and are folded at the end.

A long row is cut into pieces. That keeps each lane's run short, and lets threads share the row.
"""

from gpu.codegen.elements import value_type
from gpu.codegen.extrema import KEY_MAXIMUM, from_key, has_keys, to_key
from gpu.codegen.prefetch import PREFETCH_BYTES, prefetches
from gpu.codegen.reduction import Reduction
from gpu.recorder import Recorder
from gpu.schedules.host_tasks import (
    SIMD,
    TASK_ELEMENTS,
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
    power_of_two_below,
    split_off_run,
)
from gpu.schedules.stage import Stage

LANES = 32
PIECE_ELEMENTS = 64 * LANES
_LONG_ROW = 8
"""In prefetch distances."""


class HostRows:
    def __init__(
        self, reduction: Reduction, recorder: Recorder, kept: Loops, summed: Loops, may_split: bool
    ) -> None:
        self.inputs, self.kept = reduction.inputs, kept
        self.outer, self.row = split_off_run(self.inputs, summed)
        self.items, self.length = extent(reduction, kept), extent(reduction, self.row)
        self.lanes = min(LANES, power_of_two_below(self.length))
        self.piece = even_share(self.length, PIECE_ELEMENTS, self.lanes)
        self.pieces = ceil_div(self.length, self.piece)
        self.steps = extent(reduction, self.outer) * self.pieces
        self.group = min(self.items, max(1, TASK_ELEMENTS // extent(reduction, summed)))
        self.tasks = ceil_div(self.items, self.group)
        splits = splits_for(self.tasks, self.steps, self.piece) if may_split else 1
        self.stage = Stage(reduction, recorder, kept, splits)
        partials = [accumulator.partial for accumulator in self.stage.accumulators]
        self.in_lanes = [KEY_MAXIMUM if has_keys(partial) else partial for partial in partials]

    def launch(self) -> Stage:
        totals = {f"total{k}": a.total for k, a in enumerate(self.stage.accumulators)}
        body = [
            f"const long long first = task % {self.tasks} * {self.group};",
            *step_range(self.tasks, self.stage.splits, self.steps),
            f"for (long long item = first; item < first + {self.group} && item < {self.items}; "
            "item++) {",
            *(f"{value_type(c.element)} {name} = {c.identity};" for name, c in totals.items()),
            "for (long long step = begin; step < end; step++) {",
            *self._piece(),
            *self._fold(),
            "}",
            *self.stage.write(list(totals), (self.kept, "item")),
            "}",
        ]
        summary = f"A task combines along rows of {self.length}, in {self.lanes} lanes."
        self.stage.launch(summary, body, self.tasks * self.stage.splits)
        return self.stage

    def _piece(self) -> list[str]:
        partials = self.in_lanes
        whole = self.length // self.lanes * self.lanes
        lines = [
            f"const long long outer = step / {self.pieces}, "
            f"from = step % {self.pieces} * {self.piece};",
            f"const long long to = index_min(from + {self.piece}, {whole});",
            *(f"{value_type(c.element)} lanes{k}[{self.lanes}];" for k, c in enumerate(partials)),
            *_each_lane(
                self.lanes, [f"lanes{k}[l] = {c.identity};" for k, c in enumerate(partials)]
            ),
            f"for (long long at = from; at < to; at += {self.lanes}) {{",
            *self._prefetches(),
            *self._combine("at + l"),
            "}",
        ]
        if whole < self.length:
            lines += [
                "// The row's last elements, without those that were counted already.",
                f"if (step % {self.pieces} == {self.pieces - 1}) {{",
                *self._combine(
                    f"{self.length - self.lanes}LL + l", self.lanes - self.length % self.lanes
                ),
                "}",
            ]
        return lines

    def _prefetches(self) -> list[str]:
        """Ask for what lies further on in memory or, where rows lie apart, in a later row."""
        lines = []
        for n, operand in enumerate(self.inputs):
            if is_worth_prefetching(operand) and operand.view.strides[self.row[-1]] == 1:
                size = operand.view.dtype.itemsize
                ahead = PREFETCH_BYTES // size
                rows_ahead = ceil_div(ahead, self.length)
                if self.length < _LONG_ROW * ahead and 2 * rows_ahead < self.steps // self.pieces:
                    ahead = rows_ahead * operand.view.strides[self.outer[-1]]
                place = offset(
                    operand, (self.kept, "item"), (self.outer, "outer"), (self.row, "at")
                )
                lines += prefetches(f"in{n} + {place} + {ahead}", self.lanes * size)
        return lines

    def _combine(self, index: str, first_lane: int = 0) -> list[str]:
        ranges = (self.kept, "item"), (self.outer, "outer"), (self.row, index)
        places = [f"in{n}[{offset(operand, *ranges)}]" for n, operand in enumerate(self.inputs)]
        lines, terms = self.stage.terms([self.stage.read(n, p) for n, p in enumerate(places)])
        for k, term in enumerate(terms):
            partial, written = self.in_lanes[k], self.stage.accumulators[k].partial
            if has_keys(written):
                lines.append(f"const int key{k} = {to_key(written, term)};")
                term = f"key{k}"
            if first_lane:
                type = value_type(partial.element)
                lines.append(
                    f"const {type} new{k} = l < {first_lane} ? {partial.identity} : {term};"
                )
                term = f"new{k}"
            lines.append(f"lanes{k}[l] = {partial.combine(f'lanes{k}[l]', term)};")
        return _each_lane(self.lanes, lines)

    def _fold(self) -> list[str]:
        """Halve the lanes until one is left, and add it to the total."""
        lines, half = [], self.lanes // 2
        while half:
            folds = [
                f"lanes{k}[l] = {partial.combine(f'lanes{k}[l]', f'lanes{k}[l + {half}]')};"
                for k, partial in enumerate(self.in_lanes)
            ]
            lines += _each_lane(half, folds)
            half //= 2
        for k, a in enumerate(self.stage.accumulators):
            last = from_key(a.partial, f"lanes{k}[0]") if has_keys(a.partial) else f"lanes{k}[0]"
            lines.append(f"total{k} = {a.total.combine(f'total{k}', last)};")
        return lines


def _each_lane(lanes: int, lines: list[str]) -> list[str]:
    return [SIMD, f"for (int l = 0; l < {lanes}; l++) {{", *lines, "}"]
