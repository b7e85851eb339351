"""Write the statements of one kernel."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from gpu.codegen.bounds import at_most, ceil_div, highest, minimum
from gpu.codegen.index import Index, Variable, index_of
from gpu.codegen.statements import Declare, If, Let, Load, Loop, Statement, Store
from gpu.lower.tensors import Tensor
from gpu.plan import Target

_TRANSPOSE_BLOCK = 16
"""One cache line of floats."""


class Builder:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.parts: list[list[Statement]] = [[]]
        self.current = self.parts[0]
        self._values = itertools.count()
        self._counters = itertools.count()
        self._hoisted: dict[Tensor, str] = {}

    def new_part(self) -> None:
        """Go on with statements that do not depend on those so far."""
        self.current = []
        self.parts.append(self.current)
        self._hoisted = {}

    def emit(self, statement: Statement) -> None:
        self.current.append(statement)

    def let(self, element: str, text: str, op: str = "", operands: Sequence[str] = ()) -> str:
        name = self._new_name()
        self.emit(Let(name, element, text, op, tuple(operands)))
        return name

    def load(
        self, tensor: Tensor, indices: Sequence[Index] = (), guard: str = "", otherwise: str = ""
    ) -> str:
        name = self._new_name()
        self.emit(Load(name, tensor.memory, tensor.address(indices), guard, otherwise))
        return name

    def load_once(self, scalar: Tensor) -> str:
        """Load, at the top of the kernel, a scalar that it does not change."""
        if scalar not in self._hoisted:
            name = self._hoisted[scalar] = self._new_name()
            self.parts[-1].insert(0, Load(name, scalar.memory, scalar.offset))
        return self._hoisted[scalar]

    def store(self, tensor: Tensor, indices: Sequence[Index], value: str) -> None:
        self.emit(Store(tensor.memory, tensor.address(indices), value))

    def declare(self, tile: Tensor) -> Tensor:
        self.emit(Declare(tile.memory))
        return tile

    @contextmanager
    def inside(self, body: list[Statement]) -> Iterator[None]:
        outside, self.current = self.current, body
        yield
        self.current = outside

    @contextmanager
    def loop(self, limit: Index) -> Iterator[Index]:
        """Count from 0. A loop of one iteration leaves only its body; one of none, nothing."""
        if limit == 1:
            yield 0
            return
        loop = Loop(Variable(f"i{next(self._counters)}", limit))
        with self.inside(loop.body):
            yield index_of(loop.counter)
        if loop.body and highest(limit) > 0:
            self.emit(loop)

    @contextmanager
    def loops(
        self, sizes: Sequence[Index], order: Sequence[int], blocks: Mapping[int, int] | None = None
    ) -> Iterator[list[Index]]:
        """Nested loops over the axes in `order`; those in `blocks` are cut into an outer loop over
        blocks, and an inner one. Gives an index for every axis of `sizes`, 0 if it is not listed.
        """
        with self.blocks(sizes, order, blocks or {}) as (indices, extents), ExitStack() as stack:
            for axis, extent in extents.items():
                indices[axis] += stack.enter_context(self.loop(extent))
            yield indices

    @contextmanager
    def blocks(
        self, sizes: Sequence[Index], order: Sequence[int], blocks: Mapping[int, int]
    ) -> Iterator[tuple[list[Index], dict[int, Index]]]:
        """The outer half of `loops`. Gives where the block starts, and its size on cut axes."""
        starts: list[Index] = [0] * len(sizes)
        with ExitStack() as stack:
            for axis in order:
                step = blocks.get(axis, 1)
                starts[axis] = stack.enter_context(self.loop(ceil_div(sizes[axis], step))) * step
            yield starts, {a: minimum(n, sizes[a] - starts[a]) for a, n in blocks.items()}

    @contextmanager
    def each(self, target: Tensor, sources: Sequence[Tensor] = ()) -> Iterator[list[Index]]:
        """Loops over the elements of `target`, in the order that suits it and `sources` best."""
        order = by_stride(target, range(len(target.shape)))
        blocks: dict[int, int] = {}
        for source in sources if self.target == "cpu" and order else ():
            across = [axis for axis in order[:-1] if source.strides[axis] == 1]
            if across and source.strides[order[-1]] != 0:
                blocks = dict.fromkeys([across[0], order[-1]], _TRANSPOSE_BLOCK)
        with self.loops(target.shape, order, blocks) as indices:
            yield indices

    def copy(self, source: Tensor, target: Tensor) -> None:
        with self.each(target, [source]) as indices:
            self.store(target, indices, self.load(source, indices))

    @contextmanager
    def when(self, condition: str) -> Iterator[If]:
        """An empty condition always holds."""
        branch = If(condition)
        if not condition:
            yield branch
            return
        self.emit(branch)
        with self.inside(branch.then):
            yield branch

    def _new_name(self) -> str:
        return f"v{next(self._values)}"


def by_stride(tensor: Tensor, axes: Sequence[int]) -> list[int]:
    """The axes that need a loop, the one with the smallest stride last."""

    def spacing(axis: int) -> float:
        stride = tensor.strides[axis]
        return abs(stride) if isinstance(stride, int) else math.inf

    return sorted((axis for axis in axes if tensor.shape[axis] != 1), key=spacing, reverse=True)


def in_bounds(indices: Sequence[Index], shape: Sequence[Index]) -> str:
    """The C for as much of `0 <= indices < shape` as cannot be proved; empty if all can."""
    tests = []
    for index, size in zip(indices, shape, strict=True):
        tests += [] if at_most(0, index) else [f"{index} >= 0"]
        tests += [] if at_most(index + 1, size) else [f"{index} < {size}"]
    return " && ".join(tests)
