"""Map a kernel to the host: parallel loops are cut into tasks, and innermost loops run in SIMD."""

import math
from collections.abc import Sequence

from gpu.codegen.dependence import Accumulator, parallel_loops
from gpu.codegen.elements import storage_type, value_type
from gpu.codegen.extrema import from_key, has_keys, to_key
from gpu.codegen.index import Index, index_of, operand_text
from gpu.codegen.prefetch import PREFETCH_BYTES, prefetches
from gpu.codegen.printer import Printer, digits, for_heading
from gpu.codegen.records import STRIP_RECORDS, Records, padded_copy, padded_stride, records_of
from gpu.codegen.statements import Loop, Memory, Require, Statement, declared, has_loops, walk, work
from gpu.devices.hardware import cores
from gpu.plan import Kernel
from ir.types import dtype_of

_TASKS_PER_CORE = 8
_WORK_PER_TASK = 1 << 17
"""With fewer statements than this, a task costs more to hand out than to run."""
_STACK_BYTES = 1 << 17
_LANES = 32
"""How many partial results a reduction keeps: enough to fill two vectors of floats."""
_CHUNK_MULTIPLE = 64
"""Tasks cut an innermost loop at multiples of this, so that they share no cache line."""


class HostPrinter(Printer):
    target = "cpu"

    def kernel(self, name: str) -> Kernel:
        self._chunks: dict[Loop, tuple[str, int]] = {}
        self._padded: dict[tuple[Memory, Index], str] = {}
        self._already_read: set[Memory] = set()
        self.spill(list(self.tiles), _STACK_BYTES, "task")
        most = self.affordable(_TASKS_PER_CORE * cores(), 2 * cores())
        tasks = [self._cut(part, most) for part in self.parts]
        self.grid = max(tasks)
        for part, count in zip(self.parts, tasks, strict=True):
            if len(self.parts) == 1:
                self.statements(part)
            else:
                with self.braces(f"if (task < {count})"):
                    self.statements(part)
        return self.finish(name, "static void", last=["long long task"])

    def _cut(self, part: list[Statement], most: int) -> int:
        """Cut the outermost parallel loops into chunks, one combination for each task."""
        wanted = min(most, work(part) // _WORK_PER_TASK)
        cuts: dict[Loop, tuple[int, int]] = {}
        for loop in parallel_loops(part) if wanted > 1 else []:
            multiple = 1 if has_loops(loop.body) else _CHUNK_MULTIPLE
            length = -(-loop.trips // (wanted * multiple)) * multiple
            if 0 < length < loop.trips:
                cuts[loop] = length, -(-loop.trips // length)
                wanted = max(1, wanted // cuts[loop][1])
        counts = [count for _, count in cuts.values()]
        for (loop, (length, _)), chunk in zip(cuts.items(), digits("task", counts), strict=True):
            self._chunks[loop] = chunk, length
        return math.prod(counts)

    def loop(self, loop: Loop) -> None:
        reduced = self.reduction(loop) if _is_straight(loop.body) else None
        if reduced and loop.trips >= _LANES:
            is_extremum = len(reduced) == 1 and has_keys(reduced[0].combiner)
            (self._reduce_keys if is_extremum else self._reduce_in_lanes)(loop, reduced)
            return
        name, start, end = loop.counter.name, "0", str(loop.limit)
        if loop in self._chunks:
            chunk, length = self._chunks[loop]
            start = f"{name}_first"
            self.line(f"long long {start} = {chunk} * {length};")
            is_even = isinstance(loop.limit, int) and loop.limit % length == 0
            end = f"{start} + {length}" if is_even else f"index_min({start} + {length}, {end})"
        found = records_of(loop, self._already_read) if reduced == [] else []
        if records := [r for r in found if self._is_input(r.memory)]:
            self._in_strips(loop, records, start, end)
            return
        if reduced == []:
            self.line("#pragma omp simd")
        with self.braces(for_heading(name, start, end)):
            self.statements(loop.body)

    def read(self, memory: Memory, index: Index) -> str:
        self._already_read.add(memory)
        return super().read(memory, index)

    def place(self, memory: Memory, index: Index) -> str:
        return self._padded.get((memory, index)) or super().place(memory, index)

    def _is_input(self, memory: Memory) -> bool:
        return memory in self.pointers and self.pointers[memory].use == "read"

    def _in_strips(self, loop: Loop, records: list[Records], start: str, end: str) -> None:
        name = loop.counter.name
        with self.braces(for_heading("strip", start, end, STRIP_RECORDS)):
            self.line(f"long long stop = index_min(strip + {STRIP_RECORDS}, {end});")
            for number, found in enumerate(records):
                self._fetch_strip(loop, found, f"records{number}")
            self.line("#pragma omp simd")
            with self.braces(for_heading(name, "strip", "stop")):
                self.statements(loop.body)
        self._padded = {}

    def _fetch_strip(self, loop: Loop, records: Records, array: str) -> None:
        pointer, stride = self.pointers[records.memory], records.stride
        base = records.first - index_of(loop.counter) * stride - pointer.base
        source = f"{pointer.name} + ({base} + strip * {stride})"
        size = dtype_of(records.memory.element).itemsize
        ahead = records.next_row or PREFETCH_BYTES // size
        lines = prefetches(f"{source} + {ahead}", STRIP_RECORDS * stride * size)
        if (padded := padded_stride(stride)) != stride:
            type = storage_type(records.memory.element)
            lines += padded_copy(type, array, source, "stop - strip", stride, records.span)
            for field in range(records.span):
                place = f"{array}[({loop.counter} - strip) * {padded} + {field}]"
                self._padded[records.memory, records.first + field] = place
        for line in lines:
            self.line(line)

    def _reduce_keys(self, loop: Loop, reduced: list[Accumulator]) -> None:
        (accumulator,) = reduced
        combiner, name = accumulator.combiner, loop.counter.name
        self.line(f"int {name}_most = {to_key(combiner, combiner.identity)};")
        self.line(f"#pragma omp simd reduction(max : {name}_most)")
        with self.braces(for_heading(name, 0, loop.limit)), self.partials({accumulator: "term"}):
            self.line(f"float term = {combiner.identity};")
            self.statements(loop.body)
            self.line(f"int key = {to_key(combiner, 'term')};")
            self.line(f"{name}_most = key > {name}_most ? key : {name}_most;")
        self.accumulate(accumulator, from_key(combiner, f"{name}_most"))

    def _reduce_in_lanes(self, loop: Loop, reduced: list[Accumulator]) -> None:
        """Each lane reduces every 32nd element; then the lanes are folded in halves."""
        name, limit = loop.counter.name, operand_text(loop.limit)
        arrays = {accumulator: f"{name}_part{n}" for n, accumulator in enumerate(reduced)}
        for accumulator, array in arrays.items():
            self.line(f"{value_type(accumulator.memory.element)} {array}[{_LANES}];")
            identity = accumulator.combiner.identity
            self.line(f"for (int lane = 0; lane < {_LANES}; lane++) {array}[lane] = {identity};")
        self.line(f"long long {name}_first = 0;")
        with self.partials({accumulator: f"{a}[lane]" for accumulator, a in arrays.items()}):
            with self.braces(
                f"for (; {name}_first + {_LANES} <= {limit}; {name}_first += {_LANES})"
            ):
                self._lanes(loop, _LANES)
            if not _divides(_LANES, loop.limit):
                self._lanes(loop, f"{limit} - {name}_first")
        for accumulator, array in arrays.items():
            merged = accumulator.combiner.combine(f"{array}[lane]", f"{array}[lane + half]")
            self.line("#pragma GCC unroll 8")
            with self.braces(f"for (int half = {_LANES // 2}; half > 0; half /= 2)"):
                self.line("#pragma omp simd")
                self.line(f"for (int lane = 0; lane < half; lane++) {array}[lane] = {merged};")
            self.accumulate(accumulator, f"{array}[0]")

    def _lanes(self, loop: Loop, count: object) -> None:
        self.line("#pragma omp simd")
        with self.braces(for_heading("lane", 0, count)):
            self.line(f"long long {loop.counter} = {loop.counter}_first + lane;")
            self.statements(loop.body)


def _divides(divisor: int, limit: Index) -> bool:
    return isinstance(limit, int) and limit % divisor == 0


def _is_straight(body: Sequence[Statement]) -> bool:
    """Whether SIMD lanes can run it side by side."""
    if has_loops(body) or any(tile.size != 1 for tile in declared(body)):
        return False
    return not any(isinstance(statement, Require) for statement in walk(body))
