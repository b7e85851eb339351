"""Map a kernel to a GPU, in one of two ways.

With small tiles, each iteration of the parallel loops gets a thread, and tiles are registers.
With large ones, it gets a block: tiles are in shared memory, the threads go through the outer
code in step, and they divide each wide loop among them, with a barrier where one needs another's
result.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from gpu.codegen.dependence import Accumulator, parallel_loops
from gpu.codegen.elements import load, storage_type, store, value_type
from gpu.codegen.index import terms_of
from gpu.codegen.packets import packets
from gpu.codegen.printer import Printer, digits, for_heading, tile_bytes
from gpu.codegen.statements import (
    Access,
    Declare,
    Forever,
    If,
    Let,
    Load,
    Loop,
    Memory,
    Statement,
    Store,
    accesses,
    children,
    declared,
    walk,
    written,
)
from gpu.plan import Kernel

_WARP = 32
_BLOCK = 256
_MAX_GRID = 2**31 - 1
_GRID_WITH_SCRATCH = 256
_SHARED_BYTES = 40 << 10
"""Of the 48 KiB that a kernel may declare; the rest is left for scalars and reductions."""
_REGISTER_BYTES = 512
_ENOUGH_THREADS = 1 << 15


class CudaPrinter(Printer):
    target = "cuda"

    def kernel(self, name: str) -> Kernel:
        self._given: dict[Loop, str] = {}
        """The loops of which each thread or block runs one iteration, and which one."""
        self._packed: dict[Access, str] = {}
        self._wide: dict[Statement, list[Loop]] = {}
        self._in_step = self._is_private = False
        self._read: set[Memory] = set()
        self._written: set[Memory] = set()
        self._changing = {memory for part in self.parts for memory in written(part)}
        self.spill(list(self.tiles), _SHARED_BYTES, "blockIdx.x")
        self._block = _BLOCK
        for part in self.parts:
            with self.braces() if len(self.parts) > 1 else ExitStack():
                self._part(part)
        return self.finish(name, 'extern "C" __global__ void', self._block)

    def _part(self, part: list[Statement]) -> None:
        loops = parallel_loops(part)
        inner = loops[-1].body if loops else part
        wide = self._wide_loops(inner)
        is_scattered = _count(loops) >= _ENOUGH_THREADS and not any(map(_has_unit_stride, wide))
        if self._fits_registers(part) and (not wide or is_scattered):
            self._thread_each(part, loops)
            return
        if len(self.parts) == 1:
            widest = max(
                (max(loop.trips, _count(parallel_loops([loop]))) for loop in wide), default=1
            )
            self._block = min(_BLOCK, -(-widest // _WARP) * _WARP)
        self._block_each(part, loops)

    def _thread_each(self, part: list[Statement], loops: list[Loop]) -> None:
        loops = _by_stride(loops)
        lanes, packed = packets(loops[-1], set(self.tiles)) if loops else (1, [])
        self._lanes = lanes
        self._packed = {access: f"packet{number}" for number, access in enumerate(packed)}
        radices = [loop.trips // (lanes if loop is loops[-1] else 1) for loop in loops]
        count = math.prod(radices)
        self.grid = max(self.grid, -(-count // _BLOCK))
        type = "unsigned" if count < 2**31 else "long long"
        self.line(f"{type} thread = blockIdx.x * ({type}){_BLOCK} + threadIdx.x;")
        self._given |= zip(loops, digits("thread", radices), strict=True)
        with self.braces(f"if (thread < {count})"), self._alone(private=True):
            self.statements(part)

    def _block_each(self, part: list[Statement], loops: list[Loop]) -> None:
        count = _count(loops)
        self.grid = max(self.grid, min(count, self.affordable(_MAX_GRID, _GRID_WITH_SCRATCH)))
        self._given |= zip(loops, digits("item", [loop.trips for loop in loops]), strict=True)
        self._in_step = True
        with self.braces(for_heading("item", "blockIdx.x", count, "gridDim.x")):
            self.statements(part)
        self._in_step = False

    def statements(self, statements: Sequence[Statement]) -> None:
        super().statements(statements)
        if self._in_step:
            self._barrier()

    def statement(self, statement: Statement) -> None:
        if isinstance(statement, Load) and statement in self._packed:
            element = statement.memory.element
            value = load(element, f"{self._packed[statement]}.lane[lane]")
            self.line(f"{value_type(element)} {statement.name} = {value};")
        elif isinstance(statement, Store) and statement in self._packed:
            value = store(statement.memory.element, statement.value)
            self.line(f"{self._packed[statement]}.lane[lane] = {value};")
        elif self._in_step:
            self._together(statement)
        else:
            super().statement(statement)

    def declare(self, tile: Memory, qualifier: str = "") -> None:
        super().declare(tile, "" if self._is_private else "__shared__ ")

    def loop(self, loop: Loop) -> None:
        if loop not in self._given:
            super().loop(loop)
        elif any(statement in self._packed for statement in loop.body):
            self._in_packets(loop)
        else:
            self.line(f"long long {loop.counter} = {self._given[loop]};")
            is_ragged = not isinstance(loop.limit, int)
            with self.braces(f"if ({loop.counter} < {loop.limit})") if is_ragged else ExitStack():
                self.statements(loop.body)

    def _in_packets(self, loop: Loop) -> None:
        counter, lanes = loop.counter, self._lanes
        self.line(f"long long {counter} = (long long)({self._given[loop]}) * {lanes};")
        stores = []
        for access, name in self._packed.items():
            type = f"Packet<{storage_type(access.memory.element)}, {lanes}>"
            place = self.place(access.memory, access.index)
            if isinstance(access, Load):
                self.line(f"{type} {name} = *(const {type} *)&{place};")
            else:
                self.line(f"{type} {name}, *{name}_place = ({type} *)&{place};")
                stores.append(f"*{name}_place = {name};")
        self.line("#pragma unroll")
        with self.braces(f"for (int lane = 0; lane < {lanes}; lane++, {counter}++)"):
            self.statements(loop.body)
        for text in stores:
            self.line(text)

    def _together(self, statement: Statement) -> None:
        """A statement that every thread of the block reaches, with the same values."""
        if isinstance(statement, Let | Declare | Load):
            self._wait_for(statement)
            super().statement(statement)
        elif isinstance(statement, Loop | If) and self._stays_in_step(statement):
            self._barrier()
            super().statement(statement)
        elif isinstance(statement, Loop) and self._is_wide(statement):
            self._wait_for(statement)
            self._divide(statement)
        else:
            self._wait_for(statement)
            with self.braces("if (threadIdx.x == 0)"), self._alone(private=False):
                self.statement(statement)

    def _stays_in_step(self, statement: Loop | If) -> bool:
        if any(inner in self._given for inner in walk([statement])):
            return True
        is_wide = isinstance(statement, Loop) and self._is_wide(statement)
        return not is_wide and bool(self._wide_loops(children(statement)))

    def _divide(self, loop: Loop) -> None:
        loops = _by_stride(parallel_loops([loop]))
        if _count(loops) < _WARP:
            self._reduce(loop, self.reduction(loop) or [])
            return
        self._given |= zip(loops, digits("share", [inner.trips for inner in loops]), strict=True)
        heading = for_heading("share", "threadIdx.x", _count(loops), self._block)
        with self.braces(heading), self._alone(private=True):
            self.loop(loop)

    def _reduce(self, loop: Loop, reduced: list[Accumulator]) -> None:
        """Each thread reduces its share, each warp its threads, and the first thread the warps."""
        names = {accumulator: f"{loop.counter}_part{n}" for n, accumulator in enumerate(reduced)}
        for accumulator, name in names.items():
            type = value_type(accumulator.memory.element)
            self.line(f"{type} {name} = {accumulator.combiner.identity};")
        heading = for_heading(loop.counter.name, "threadIdx.x", loop.limit, self._block)
        with self.braces(heading), self._alone(private=True), self.partials(names):
            self.statements(loop.body)
        warps = self._block // _WARP
        for accumulator, name in names.items():
            type = value_type(accumulator.memory.element)
            with self.braces(f"for (int distance = {_WARP // 2}; distance > 0; distance /= 2)"):
                self.line(f"{type} other = __shfl_xor_sync(0xffffffffU, {name}, distance);")
                self.line(f"{name} = {accumulator.combiner.combine(name, 'other')};")
            self.line(f"__shared__ {type} {name}_warps[{warps}];")
            self.line(
                f"if (threadIdx.x % {_WARP} == 0) {name}_warps[threadIdx.x / {_WARP}] = {name};"
            )
        self.line("__syncthreads();")
        with self.braces(f"for (int warp = 0; threadIdx.x == 0 && warp < {warps}; warp++)"):
            for accumulator, name in names.items():
                self.accumulate(accumulator, f"{name}_warps[warp]")

    def _is_wide(self, loop: Loop) -> bool:
        """Whether a block's threads should divide this loop among them."""
        if not self._fits_registers(loop.body):
            return False
        if _count(parallel_loops([loop])) >= _WARP:
            return True
        return (
            loop.trips >= _WARP
            and not self._wide_loops(loop.body)
            and self.reduction(loop) is not None
        )

    def _wide_loops(self, statements: Sequence[Statement]) -> list[Loop]:
        for statement in statements:
            if statement not in self._wide:
                if isinstance(statement, Loop) and self._is_wide(statement):
                    self._wide[statement] = [statement]
                else:
                    inner = [] if isinstance(statement, Forever) else children(statement)
                    self._wide[statement] = self._wide_loops(inner)
        return [loop for statement in statements for loop in self._wide[statement]]

    def _fits_registers(self, statements: Sequence[Statement]) -> bool:
        tiles = declared(statements)
        return sum(map(tile_bytes, tiles)) <= _REGISTER_BYTES and not any(
            map(self.is_spilled, tiles)
        )

    def _wait_for(self, statement: Statement) -> None:
        """Put in a barrier if the statement touches what other threads may still be at."""
        own = set(declared(children(statement)))
        writes = written([statement]) - own
        touches = (accesses([statement]).keys() & self._changing) - own
        if touches & self._written or writes & self._read:
            self._barrier()
        self._read |= touches
        self._written |= writes

    def _barrier(self) -> None:
        if self._read or self._written:
            self.line("__syncthreads();")
        self._read, self._written = set(), set()

    @contextmanager
    def _alone(self, *, private: bool) -> Iterator[None]:
        """Code that a thread runs by itself. If many do so at once, their tiles are `private`."""
        before = self._in_step, self._is_private
        self._in_step, self._is_private = False, private
        yield
        self._in_step, self._is_private = before


def _count(loops: Sequence[Loop]) -> int:
    return math.prod(loop.trips for loop in loops)


def _by_stride(loops: list[Loop]) -> list[Loop]:
    """Neighbouring threads differ in the last loop, so that should store to neighbouring places."""
    if not loops:
        return loops
    stores = [s for s in walk(loops[-1].body) if isinstance(s, Store)]
    weights = terms_of(stores[-1].index) if stores else {}
    return sorted(loops, key=lambda loop: -abs(weights.get(loop.counter, 0)))


def _has_unit_stride(loop: Loop) -> bool:
    """Whether threads that share the loop would read neighbouring places, or all the same one."""
    counters = [inner.counter for inner in walk([loop]) if isinstance(inner, Loop)]
    loads = [terms_of(s.index) for s in walk(loop.body) if isinstance(s, Load)]
    return any(all(abs(terms.get(counter, 0)) <= 1 for terms in loads) for counter in counters)
