"""Print statements as C, in order. The host and CUDA printers change how loops come out."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from gpu.codegen.dependence import Accumulator, accumulators
from gpu.codegen.elements import load, storage_type, store, value_type
from gpu.codegen.index import Index
from gpu.codegen.parameters import Parameter, parameters_of
from gpu.codegen.prelude import helpers_for
from gpu.codegen.statements import (
    Declare,
    Forever,
    If,
    Leave,
    Let,
    Load,
    Loop,
    Memory,
    Require,
    Statement,
    Store,
    declared,
    work,
)
from gpu.plan import BUFFER_ALIGNMENT, Kernel, Target
from ir.scalar.numbers import is_narrow
from ir.types import dtype_of

_TINY_WORK = 1 << 13
"""A kernel this small gains nothing from splitting a sum, so it adds in the written order."""
_SCRATCH_BYTES = 1 << 28
"""Fewer tasks or blocks are started rather than let their scratch space grow beyond this."""


def tile_bytes(tile: Memory) -> int:
    """Tiles hold values as registers do, so a narrow float takes four bytes."""
    return tile.size * (4 if is_narrow(tile.element) else dtype_of(tile.element).itemsize)


class Printer:
    """`parts` are lists of statements that do not depend on one another; most kernels have one."""

    target: Target

    def __init__(self, parts: Sequence[list[Statement]]) -> None:
        self.parts = parts
        statements = [statement for part in parts for statement in part]
        self.parameters = parameters_of(statements)
        self.pointers = {parameter.memory: parameter for parameter in self.parameters}
        self.tiles = {tile: f"tile{number}" for number, tile in enumerate(declared(statements))}
        self.grid = 1
        self._keeps_order = work(statements) <= _TINY_WORK
        self._lines: list[str] = []
        self._depth = 1
        self._partials: dict[Memory, str] = {}
        self._spilled: dict[Memory, int] = {}
        self._scratch_bytes = 0

    def line(self, text: str) -> None:
        self._lines.append("  " * self._depth + text)

    @contextmanager
    def braces(self, heading: str = "") -> Iterator[None]:
        self.line(f"{heading} {{".lstrip())
        self._depth += 1
        yield
        self._depth -= 1
        self.line("}")

    def statements(self, statements: Sequence[Statement]) -> None:
        for statement in statements:
            self.statement(statement)

    def statement(self, statement: Statement) -> None:
        match statement:
            case Let(name, element, text):
                self.line(f"{value_type(element)} {name} = {text};")
            case Load(name, memory, index, guard, otherwise):
                value = self.read(memory, index)
                value = f"{guard} ? {value} : {otherwise}" if guard else value
                self.line(f"{value_type(memory.element)} {name} = {value};")
            case Store(memory, index, value):
                self.write(memory, index, value)
            case Declare(memory):
                self.declare(memory)
            case Require(condition, _, code):
                self.line(f"if (!({condition}) && !*fault) *fault = {code};")
            case Loop():
                self.loop(statement)
            case If(condition, then, otherwise):
                with self.braces(f"if ({condition})"):
                    self.statements(then)
                if otherwise:
                    with self.braces("else"):
                        self.statements(otherwise)
            case Forever(body):
                with self.braces("for (;;)"):
                    self.statements(body)
            case Leave(condition):
                self.line(f"if (!({condition})) break;")

    def loop(self, loop: Loop) -> None:
        with self.braces(for_heading(loop.counter.name, 0, loop.limit)):
            self.statements(loop.body)

    def reduction(self, loop: Loop) -> list[Accumulator] | None:
        """What the loop reduces into (nothing, if it is parallel); None if it must run in order."""
        found = accumulators(loop)
        return None if found and self._keeps_order else found

    def place(self, memory: Memory, index: Index) -> str:
        if memory in self._partials:
            return self._partials[memory]
        if memory in self.tiles:
            return self.tiles[memory] + ("" if memory.size == 1 else f"[{index}]")
        pointer = self.pointers[memory]
        return f"{pointer.name}[{index - pointer.base}]"

    def read(self, memory: Memory, index: Index) -> str:
        place = self.place(memory, index)
        return place if self._holds_values(memory) else load(memory.element, place)

    def write(self, memory: Memory, index: Index, value: str) -> None:
        stored = value if self._holds_values(memory) else store(memory.element, value)
        self.line(f"{self.place(memory, index)} = {stored};")

    def _holds_values(self, memory: Memory) -> bool:
        return memory in self.tiles or memory in self._partials

    @contextmanager
    def partials(self, places: Mapping[Accumulator, str]) -> Iterator[None]:
        """Let a reduction update these C variables instead of its accumulators."""
        self._partials = {accumulator.memory: place for accumulator, place in places.items()}
        yield
        self._partials = {}

    def accumulate(self, accumulator: Accumulator, partial: str) -> None:
        memory, index = accumulator.memory, accumulator.index
        self.write(memory, index, accumulator.combiner.combine(self.read(memory, index), partial))

    def declare(self, tile: Memory, qualifier: str = "") -> None:
        type, name = value_type(tile.element), self.tiles[tile]
        if tile in self._spilled:
            self.line(f"{type} *{name} = ({type} *)(spill + {self._spilled[tile]});")
        else:
            extent = "" if tile.size == 1 else f"[{max(1, tile.size)}]"
            self.line(f"{qualifier}{type} {name}{extent};")

    def spill(self, tiles: Sequence[Memory], room: int, owner: str) -> None:
        """Keep the smallest tiles within `room` bytes, and move the rest to a scratch buffer."""
        for tile in sorted(tiles, key=tile_bytes):
            room -= tile_bytes(tile)
            if room < 0 and tile.size > 1:
                self._spilled[tile] = self._scratch_bytes
                self._scratch_bytes += -(-tile_bytes(tile) // BUFFER_ALIGNMENT) * BUFFER_ALIGNMENT
        if self._spilled:
            self.line(f"signed char *spill = scratch + {owner} * {self._scratch_bytes}LL;")

    def is_spilled(self, tile: Memory) -> bool:
        return tile in self._spilled

    def affordable(self, most: int, most_with_scratch: int) -> int:
        """How many tasks or blocks to start, given that each has scratch space of its own."""
        if not self._spilled:
            return most
        return max(1, min(most_with_scratch, _SCRATCH_BYTES // self._scratch_bytes))

    def finish(self, name: str, heading: str, block: int = 1, last: Sequence[str] = ()) -> Kernel:
        if self._spilled:
            scratch = Memory("i8", self.grid * self._scratch_bytes)
            self.parameters.append(Parameter("scratch", scratch, "write", 0, scratch.size))
        has_barrier = any("__syncthreads" in line for line in self._lines)
        declarations = [_declaration(parameter, has_barrier) for parameter in self.parameters]
        listed = ",\n    ".join([*declarations, *last])
        source = "\n".join([f"{heading} {name}(\n    {listed}) {{", *self._lines, "}\n"])
        return Kernel(name, source, self.grid, block, helpers_for(source, self.target))


def for_heading(name: str, start: object, end: object, step: object = 1) -> str:
    advance = f"{name}++" if step == 1 else f"{name} += {step}"
    return f"for (long long {name} = {start}; {name} < {end}; {advance})"


def digits(number: str, radices: Sequence[int]) -> list[str]:
    """The C for each digit of a number in a mixed radix, the slowest first."""
    found, weight = [], 1
    for position, radix in reversed(list(enumerate(radices))):
        quotient = number if weight == 1 else f"{number} / {weight}"
        found.append(f"{quotient} % {radix}" if position else quotient)
        weight *= radix
    return found[::-1]


def _declaration(parameter: Parameter, has_barrier: bool) -> str:
    """`__restrict__` also promises that no other thread writes there. NVRTC then keeps a value in
    a register across a barrier, so memory through which threads may talk must go without it.
    """
    type = storage_type(parameter.memory.element)
    if parameter.use == "read":
        return f"const {type} *__restrict__ {parameter.name}"
    return f"{type} *{'' if has_barrier else '__restrict__ '}{parameter.name}"
