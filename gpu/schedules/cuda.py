"""A reduction in CUDA, laid out so that a warp reads neighbouring 16-byte packs.

A block serves some *items*, and gives each a team of *lanes*. Along rows an item is one result, its
lanes are neighbouring threads, and a pack is several of its terms. Down columns an item is a pack
of neighbouring results, and neighbouring threads have neighbouring items. The lanes meet by warp
shuffles, then through shared memory. Where that makes too few blocks, the steps are split too.
"""

from gpu.codegen.combiners import Combiner
from gpu.codegen.elements import storage_type, value_type
from gpu.codegen.reduction import Operand, Reduction
from gpu.recorder import Recorder
from gpu.schedules.loops import (
    ceil_div,
    extent,
    index_type,
    is_along_rows,
    largest_input,
    loops_by_kind,
    offset,
    power_of_two_below,
    runs,
)
from gpu.schedules.stage import Stage

WARP = 32
BLOCK = 256
PACK_BYTES = 16
BLOCKS_WANTED = 1024
"""About eight for each multiprocessor of a large GPU."""
FEWEST_STEPS = 4
"""A thread with fewer loads than this in flight cannot hide their latency."""
MOST_STEPS = 128
"""Bounds a thread's run of additions, and so its rounding error."""
MOST_ACCUMULATORS = 16
"""For each thread. More might not fit in a block's 48 kB of shared memory."""
_UNROLL = "#pragma unroll"


def reduce_on_cuda(reduction: Reduction, recorder: Recorder, may_split: bool) -> Stage:
    return _Blocks(reduction, recorder, may_split).launch()


class _Blocks:
    def __init__(self, reduction: Reduction, recorder: Recorder, may_split: bool) -> None:
        self.inputs = reduction.inputs
        self.kept, self.summed = loops_by_kind(reduction)
        self.along_rows = is_along_rows(reduction)
        self.packed = self.summed if self.along_rows else self.kept
        main = largest_input(reduction)
        most = min(
            PACK_BYTES // main.view.dtype.itemsize, MOST_ACCUMULATORS // len(reduction.outputs)
        )
        widths = [power_of_two_below(most) >> n for n in range(5)]
        self.pack = next((width for width in widths if self._is_packed(main, width)), 1)
        self.results_each = 1 if self.along_rows else self.pack
        self.items = extent(reduction, self.kept) // self.results_each
        self.steps = extent(reduction, self.summed) * self.results_each // self.pack
        self.lanes = self._choose_lanes()
        self.block_items = BLOCK // self.lanes
        self.blocks = ceil_div(self.items, self.block_items)
        self.index = index_type(reduction)
        splits = self._choose_splits() if may_split else 1
        self.stage = Stage(reduction, recorder, self.kept, splits)
        self.partials = [accumulator.partial for accumulator in self.stage.accumulators]

    def launch(self) -> Stage:
        totals = [f"acc{k}[r]" for k in range(len(self.partials))]
        result = "item" if self.along_rows else f"item * {self.pack} + r"
        body = [
            *self._place(),
            *self._accumulate(),
            *self._shuffle(),
            *self._share(),
            f"if (lane == 0 && item < {self.items}) {{",
            *self._each_result(self.stage.write(totals, (self.kept, result))),
            "}",
        ]
        way = "along rows" if self.along_rows else "down columns"
        summary = (
            f"Combines {way}: {self.lanes} threads share a result, "
            f"and each loads {self.pack} elements at once."
        )
        self.stage.launch(summary, body, self.blocks * self.stage.splits, BLOCK)
        return self.stage

    def _is_packed(self, operand: Operand, width: int) -> bool:
        """Whether each `width` elements along the packed loops are one aligned load."""
        if width < 2 or not self.packed:
            return False
        *outer, (size, stride) = runs(operand, self.packed)
        others = self.kept if self.along_rows else self.summed
        jumps = [stride for _, stride in outer + runs(operand, others)]
        return stride == 1 and all(n % width == 0 for n in (size, operand.view.offset, *jumps))

    def _choose_lanes(self) -> int:
        lanes = min(BLOCK, power_of_two_below(self.steps // FEWEST_STEPS))
        if self.along_rows:
            return max(lanes, min(WARP // FEWEST_STEPS, power_of_two_below(self.steps)))
        # Half a warp across reads 256 bytes in one piece.
        across = min(WARP // 2, power_of_two_below(2 * self.items - 1))
        return min(lanes, BLOCK // across)

    def _choose_splits(self) -> int:
        each = ceil_div(self.steps, self.lanes)
        to_fill = min(BLOCKS_WANTED // self.blocks, each // FEWEST_STEPS)
        return max(to_fill, ceil_div(each, MOST_STEPS))

    def _place(self) -> list[str]:
        thread = "threadIdx.x"
        if self.along_rows:
            slot, lane = f"{thread} / {self.lanes}", f"{thread} % {self.lanes}"
        else:
            slot, lane = f"{thread} % {self.block_items}", f"{thread} / {self.block_items}"
        share = ceil_div(self.steps, self.stage.splits * self.lanes) * self.lanes
        return [
            f"const int slot = {slot}, lane = {lane};",
            f"const {self.index} block = blockIdx.x % {self.blocks}, "
            f"split = blockIdx.x / {self.blocks};",
            f"const {self.index} item = block * {self.block_items} + slot;",
            f"const {self.index} begin = split * {share};",
            f"const {self.index} end = begin + {share} < {self.steps} ? begin + {share} "
            f": {self.steps};",
        ]

    def _accumulate(self) -> list[str]:
        partials = list(enumerate(self.partials))
        fetches, values = [], []
        for n, operand in enumerate(self.inputs):
            fetch, place = self._fetch(n, operand)
            fetches += fetch
            values.append(self.stage.read(n, place))
        lines, terms = self.stage.terms(values)
        result = "0" if self.along_rows else "e"
        lines += [_update(f"acc{k}[{result}]", c, terms[k]) for k, c in partials]
        return [
            *(f"{value_type(c.element)} acc{k}[{self.results_each}];" for k, c in partials),
            *self._each_result([f"acc{k}[r] = {c.identity};" for k, c in partials]),
            f"if (item < {self.items}) {{",
            f"{_UNROLL} {FEWEST_STEPS}",
            f"for ({self.index} step = begin + lane; step < end; step += {self.lanes}) {{",
            *fetches,
            *[_UNROLL, f"for (int e = 0; e < {self.pack}; e++) {{", *lines, "}"],
            "}",
            "}",
        ]

    def _fetch(self, n: int, operand: Operand) -> tuple[list[str], str]:
        """Statements that load an input's pack if it has one, and the place of element `e`."""

        def place(within: str) -> str:
            item, step = "item", "step"
            if self.pack > 1 and self.along_rows:
                step = f"step * {self.pack}{within}"
            elif self.pack > 1:
                item = f"item * {self.pack}{within}"
            return f"in{n}[{offset(operand, (self.kept, item), (self.summed, step))}]"

        fits = self.pack * operand.view.dtype.itemsize <= PACK_BYTES
        if not (fits and self._is_packed(operand, self.pack)):
            return [], place(" + e")
        type = f"Packet<{storage_type(operand.element)}, {self.pack}>"
        return [f"const {type} pack{n} = *(const {type} *)&{place('')};"], f"pack{n}.lane[e]"

    def _shuffle(self) -> list[str]:
        """Afterwards every thread holds the result of all its item's lanes in the same warp."""
        nearest = 1 if self.along_rows else self.block_items
        furthest = min(WARP, nearest * self.lanes) // 2
        if nearest > furthest:
            return []
        lines = []
        for k, combiner in enumerate(self.partials):
            other = f"__shfl_xor_sync(0xffffffff, acc{k}[r], apart)"
            lines.append(f"const {value_type(combiner.element)} other{k} = {other};")
            lines.append(_update(f"acc{k}[r]", combiner, f"other{k}"))
        loop = f"for (int apart = {furthest}; apart >= {nearest}; apart /= 2) {{"
        return [_UNROLL, loop, *self._each_result(lines), "}"]

    def _share(self) -> list[str]:
        """Afterwards lane 0 holds the result of all its item's warps."""
        in_warp = min(self.lanes, WARP if self.along_rows else max(1, WARP // self.block_items))
        warps = self.lanes // in_warp
        if warps == 1:
            return []
        lines = []
        for k, combiner in enumerate(self.partials):
            shape = f"[{self.results_each}][{warps}][{self.block_items}]"
            lines.append(f"__shared__ {value_type(combiner.element)} shared{k}{shape};")
        partials = list(enumerate(self.partials))
        posts = [f"shared{k}[r][lane / {in_warp}][slot] = acc{k}[r];" for k, _ in partials]
        gathers = [_update(f"acc{k}[r]", c, f"shared{k}[r][warp][slot]") for k, c in partials]
        return [
            *lines,
            *[f"if (lane % {in_warp} == 0) {{", *self._each_result(posts), "}"],
            "__syncthreads();",
            f"for (int warp = 1; lane == 0 && warp < {warps}; warp++) {{",
            *self._each_result(gathers),
            "}",
        ]

    def _each_result(self, lines: list[str]) -> list[str]:
        return [_UNROLL, f"for (int r = 0; r < {self.results_each}; r++) {{", *lines, "}"]


def _update(place: str, combiner: Combiner, term: str) -> str:
    return f"{place} = {combiner.combine(place, term)};"
