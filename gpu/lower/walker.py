"""Walk a function with concrete inputs, turning each op into views or a kernel.

One handler serves an op in both places. On the host, `kernel` opens a kernel and launches it at
once, and `allocate` gives a buffer. Inside a loop nest, `kernel` gives the nest's own, and
`allocate` a tile.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from gpu.codegen.bounds import highest
from gpu.codegen.index import Index, Sum, Variable, index_of, operand_text
from gpu.codegen.statements import Memory, Require
from gpu.lower.buffers import Buffers, concrete, from_host
from gpu.lower.builder import Builder
from gpu.lower.frames import Frame, Liveness
from gpu.lower.tensors import Tensor, dense_strides, shape_text
from gpu.lower.values import Cell, Datum, Known, Register
from gpu.recorder import Recorder
from ir.errors import Fault, Unsupported, WorkbenchError
from ir.model import Block, Op, Value
from ir.reference.symbols import Symbols
from ir.scalar import c_literal, is_scalar_op
from ir.types import Array, dtype_of

Handler = Callable[["Walker", Op], Sequence[Datum]]
HANDLERS: dict[str, Handler] = {}

MAX_HOST_STEPS = 200_000
"""How many loop iterations, branches and calls the host follows before it gives up."""
_MAX_DEPTH = 80
_MAX_TILE = 1 << 24
_MAX_BUFFER = 1 << 44


def handles(*names: str) -> Callable[[Handler], Handler]:
    """`linalg.*` stands for the ops of a dialect that have no handler of their own."""

    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


class Walker:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.buffers = Buffers(recorder)
        self.symbols = Symbols()
        self.frames: list[Frame] = []
        self.builder: Builder | None = None
        self.cells: dict[Cell, Datum] = {}
        self.globals: dict[Op, Cell] = {}
        self.kept: Counter[Memory] = Counter()
        """The memories that cells and checks refer to, which no op may overwrite."""
        self.checks: list[tuple[Op, list[Datum]]] = []
        self.addresses: dict[Memory, int] = {}
        self.host_driven: set[Op] = set()
        """The loops that were found not to fit in one kernel."""
        self._liveness: dict[Block, Liveness] = {}
        self._steps = 0
        self._faults: dict[tuple[type[WorkbenchError], str, Op], int] = {}
        self._flag = from_host(np.zeros((), np.int32), "i32")
        self.buffers.hold(self._flag)

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @contextmanager
    def entering(
        self, block: Block, values: Mapping[Value, Datum], enclosing: Frame | None
    ) -> Iterator[Frame]:
        if len(self.frames) >= _MAX_DEPTH:
            raise Unsupported(f"calls and regions are nested more than {_MAX_DEPTH} deep")
        if block not in self._liveness:
            self._liveness[block] = Liveness(block)
        self.frames.append(Frame(self.buffers, self._liveness[block], enclosing))
        try:
            for value, datum in values.items():
                self.frame.bind(value, datum)
            self.frame.drop_dead(values, None)
            yield self.frame
        finally:
            self.frames.pop().close()

    def run_body(self) -> Op:
        """Run the current block up to its terminator, and return that."""
        frame = self.frame
        *ops, terminator = frame.liveness.ops
        for op in ops:
            for result, datum in zip(op.results, self.run(op), strict=True):
                frame.bind(result, datum)
            frame.drop_dead(op.results, None)
            frame.drop_dead(frame.liveness.used[op], op)
            if self.builder is None:
                self.buffers.collect()
        return terminator

    @contextmanager
    def block(self, block: Block, arguments: Sequence[Datum]) -> Iterator[Op]:
        """Run a nested block, and give its terminator while its values can still be looked up."""
        with self.entering(block, dict(zip(block.arguments, arguments, strict=True)), self.frame):
            yield self.run_body()

    def run(self, op: Op) -> Sequence[Datum]:
        family = "scalar" if is_scalar_op(op) else f"{op.dialect}.*"
        handler = HANDLERS.get(op.name) or HANDLERS.get(family)
        try:
            if handler is None:
                raise Unsupported(f"{op.name} cannot be turned into kernels")
            return handler(self, op)
        except WorkbenchError as error:
            error.source = error.source or op.source
            raise

    @contextmanager
    def holding(self, values: Sequence[Datum]) -> Iterator[None]:
        """Keep alive, while other ops run, what is not bound to any value yet."""
        held = list(values)
        for datum in held:
            self.keep(datum)
        try:
            yield
        finally:
            for datum in held:
                self.keep(datum, -1)

    def count_step(self, count: int = 1) -> None:
        self._steps += count
        if self._steps > MAX_HOST_STEPS:
            raise Unsupported(f"the host follows at most {MAX_HOST_STEPS:,} iterations and calls")

    def need_host(self, what: str) -> None:
        if self.builder:
            raise Unsupported(f"{what} cannot be done inside a kernel")

    def __getitem__(self, value: Value) -> Datum:
        return self.frame.find(value)

    def all(self, values: Sequence[Value]) -> list[Datum]:
        return [self[value] for value in values]

    def tensor(self, value: Value) -> Tensor:
        datum = self[value]
        if not isinstance(datum, Tensor):
            raise Unsupported(f"a value of type {value.type} cannot be used as a tensor")
        return datum

    def index(self, value: Value) -> Index:
        """An integer, for a size, a place or a branch. On the host this may wait for the device."""
        datum = self[value]
        if isinstance(datum, int | Sum):
            return datum
        if isinstance(datum, Known) or self.builder is None:
            return int(self.fetch(datum))
        text = self.text(datum)
        return index_of(Variable(text if value.type.element == "index" else self._widen(text)))

    def _widen(self, text: str) -> str:
        assert self.builder
        return self.builder.let("index", text)

    def indices(self, values: Sequence[Value]) -> list[Index]:
        return [self.index(value) for value in values]

    def text(self, datum: Datum) -> str:
        """The C for a scalar, inside a kernel."""
        if isinstance(datum, Register):
            return datum.name
        if isinstance(datum, int):
            return c_literal(datum, "index")
        if isinstance(datum, Sum):
            return operand_text(datum)
        if isinstance(datum, Known) and datum.is_constant:
            return c_literal(datum.value[()], datum.element)
        assert self.builder
        return self.builder.load_once(in_memory(datum))

    def fetch(self, datum: Datum) -> Array:
        """The contents of a value, on the host."""
        tensor = in_memory(datum)
        data = self.buffers.read(tensor)
        self.raise_any_fault()
        return data

    def allocate(self, shape: Sequence[Index], element: str, *, dense: bool = False) -> Tensor:
        """A tile whose size varies is laid out as the largest one, unless it must be `dense`."""
        dtype_of(element)  # Refuses a type that cannot be held.
        room = [highest(size) for size in shape]
        if any(size < 0 for size in room):
            raise Fault(f"the shape {shape_text(shape)} has a negative size")
        if not math.prod(room) <= (_MAX_TILE if self.builder else _MAX_BUFFER):
            raise Unsupported(f"a tensor of {shape_text(shape)} is too large")
        strides = dense_strides(shape if dense else concrete(room))
        tensor = Tensor(Memory(element, int(math.prod(room))), tuple(shape), strides, writable=True)
        return self.builder.declare(tensor) if self.builder else tensor

    @contextmanager
    def drafting(self) -> Iterator[Builder]:
        """Open a kernel that the caller may launch or drop."""
        self.builder = Builder(self.recorder.target)
        try:
            yield self.builder
        finally:
            self.builder = None

    @contextmanager
    def kernel(self, op: Op, name: str = "") -> Iterator[Builder]:
        if self.builder:
            yield self.builder
            return
        try:
            with self.drafting() as builder:
                yield builder
        except Fault as doubt:  # In a scalar body, it may never happen, or only seem possible.
            cause = f"a kernel cannot rule out that {doubt.cause}"
            raise Unsupported(cause, doubt.source) from None
        self.buffers.launch(builder.parts, name or kernel_name(op), op)

    def copy(self, op: Op, source: Tensor, target: Tensor) -> Tensor:
        if not source.is_unset:
            with self.kernel(op, "copy") as kernel:
                kernel.copy(source, target)
        return target

    def clone(self, op: Op, source: Tensor) -> Tensor:
        return self.copy(op, source, self.allocate(source.shape, source.element))

    def require(
        self, condition: str, op: Op, cause: str, kind: type[WorkbenchError] = Fault
    ) -> None:
        """Have the open kernel test a condition; if it fails, the run ends with this error."""
        assert self.builder
        if condition:
            code = self._faults.setdefault((kind, cause, op), len(self._faults) + 1)
            self.builder.emit(Require(condition, self._flag.memory, code))

    def raise_any_fault(self) -> None:
        if code := int(self.buffers.read(self._flag)):
            kind, cause, op = list(self._faults)[code - 1]
            raise kind(cause, op.source)

    def keep(self, datum: Datum, change: int = 1) -> None:
        (self.buffers.hold if change > 0 else self.buffers.release)(datum)
        if isinstance(datum, Tensor):
            self.kept[datum.memory] += change


def kernel_name(op: Op) -> str:
    return re.sub(r"\W", "_", op.name, flags=re.ASCII)


def in_memory(datum: Datum) -> Tensor:
    """A tensor as it is, or a scalar of the host as a tensor of rank 0."""
    if isinstance(datum, Tensor):
        return datum
    if isinstance(datum, int):
        return from_host(np.array(datum, np.int64), "index")
    if isinstance(datum, Known):
        return from_host(datum.value, datum.element)
    raise Unsupported("a value that is neither a number nor a tensor has no contents")


def in_register(name: str, element: str) -> Datum:
    return index_of(Variable(name)) if element == "index" else Register(name)


def known(value: Array, element: str, *, is_constant: bool = False) -> Datum:
    return int(value) if element == "index" else Known(np.asarray(value), element, is_constant)
