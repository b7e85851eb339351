"""Walk a linalg op's iteration space in chunks that stay in the cache."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ir.reference import lanes, limits
from ir.reference.buffers import MemRef
from ir.reference.interpreter import Interpreter
from ir.reference.linalg.access import Access, loops_of
from ir.reference.linalg.analysis import Analysis, Output
from ir.reference.linalg.reductions import accumulate, uses_blas
from ir.reference.unset import Partial, Tracked, compact, data_of, moved, settled
from ir.types import Array

_MATRIX_ELEMENTS = 2**21
"""Of each factor and of the result, in one call to BLAS."""
_OVERLAP_EFFORT = 10_000
_NARROW_BLOCK = 16
"""A large matmul rounds a narrow accumulator after so many terms, as a GPU's matrix units do."""


class Nest:
    """One execution of a structured op."""

    def __init__(
        self, run: Interpreter, analysis: Analysis, operands: Sequence[Any], sizes: list[int]
    ) -> None:
        self.run, self.analysis, self.operands, self.sizes = run, analysis, operands, sizes
        self.view = view = analysis.view
        arguments = view.body.arguments
        self.inputs = [
            self._access(_contents(operands[n]), n) if arguments[n].uses else None
            for n in range(len(view.inputs))
        ]
        self.targets: list[Access] = []

    def _access(self, value: Tracked, position: int) -> Access:
        return Access(value, self.view.maps[position], self.sizes, position)

    def open_targets(self) -> None:
        """Start each result from its init, unless that is neither read nor left showing."""
        for position in range(len(self.inputs), len(self.operands)):
            init, argument = self.operands[position], self.view.body.arguments[position]
            dtype = self.run.dtype(argument.type)
            if isinstance(init, MemRef):
                start: Tracked = init.arrays(writing=True)
            elif not argument.uses and self.view.maps[position].positions is not None:
                limits.check_shape(init.shape, dtype)
                start = np.empty(init.shape, dtype)
            else:
                start = np.array(data_of(init), dtype, order="C")
                if isinstance(init := settled(init), Partial):
                    start = Partial(start, np.array(init.unset, order="C"))
            self.targets.append(self._access(start, position))

    def reads_what_it_writes(self) -> bool:
        """Whether one point may read from a memref what another writes, so that order counts."""
        if self.view.op.results:
            return False
        loads = (op for op in self.view.op.walk() if op.name.endswith(".load"))
        loaded = [
            self.run.values[op.operands[0]] for op in loads if op.operands[0] in self.run.values
        ]
        read = [buffer.peek() for buffer in loaded] + [a.data for a in self.inputs if a]
        for target in self.targets:
            is_elementwise = target.is_strided and target.data.size == math.prod(self.sizes)
            for source in read:
                is_in_place = source.__array_interface__ == target.data.__array_interface__
                is_harmless = is_in_place and is_elementwise and not loaded
                if not is_harmless and _overlap(source, target.data):
                    return True
        return False

    def read_inputs(self, box: lanes.Box) -> list[Tracked | None]:
        return [access.read(box) if access else None for access in self.inputs]

    def indices(self, box: lanes.Box) -> Sequence[Any]:
        if not self.analysis.indexed:
            return ()
        indexed = self.analysis.indexed
        return lanes.box_indices(tuple(s if n in indexed else s[:1] for n, s in enumerate(box)))

    def fastest_first(self) -> list[int]:
        """The loops in the order in which the largest operand lies in memory."""
        views = [a.data for a in (*self.targets, *self.inputs) if a and a.is_strided]
        strides = max(views, key=lambda view: view.size).strides if views else [0] * len(self.sizes)
        return sorted(range(len(self.sizes)), key=lambda n: (abs(strides[n]) or math.inf, -n))

    def at_once(self) -> list[Tracked] | None:
        """The results of an element-wise op that is small, or only moves or repeats values.

        A fill, a broadcast or a transpose thus gives a view, and takes no memory.
        """
        view, plan = self.view, self.analysis.terms
        if plan is None or not view.op.results:
            return None
        if any(argument.uses for argument in view.body.arguments[len(self.inputs) :]):
            return None
        orders = [map.positions for map in view.init_maps]
        if any(order is None or len(order) < view.loops for order in orders):
            return None
        moving = self.analysis.indexed.union(*(access.loops for access in self.inputs if access))
        is_view = not plan.steps and all(access.is_strided for access in self.inputs if access)
        if not is_view and math.prod(self.sizes[loop] for loop in moving) > lanes.CHUNK:
            return None
        box = tuple(range(size if loop in moving else 1) for loop, size in enumerate(self.sizes))
        arguments = self.read_inputs(box) + [None] * len(orders)
        values = lanes.evaluate(self.run, view.body, arguments, self.indices(box), plan)
        return [
            _laid_out(value, self.sizes, order) for value, order in zip(values, orders, strict=True)
        ]

    def in_chunks(self, outputs: list[Output]) -> None:
        """Every output is element-wise, or has a combiner that may be applied in any order."""
        body, run = self.view.body, self.run
        inits = body.arguments[len(self.inputs) :]
        is_read = [bool(a.uses) and not o.combiner for a, o in zip(inits, outputs, strict=True)]
        for box in lanes.boxes(self.sizes, self._extents(outputs)):
            arguments = self.read_inputs(box)
            arguments += [
                t.read(box) if read else None for t, read in zip(self.targets, is_read, strict=True)
            ]
            values = lanes.evaluate(run, body, arguments, self.indices(box), self.analysis.terms)
            terms = iter(unaliased(values) if len(outputs) > 1 else values)
            for output, target in zip(outputs, self.targets, strict=True):
                own = [next(terms) for _ in output.terms]
                if output.combiner:
                    own = [accumulate(output, target.read(box), own, box, self.sizes, run.wide)]
                target.write(box, own[0])

    def _extents(self, outputs: list[Output]) -> list[int]:
        products = [output for output in outputs if len(output.terms) == 2]
        if not any(uses_blas(output, self.sizes, self.run.wide) for output in products):
            limits.check_points(self.sizes)
            return lanes.chunk_extents(self.sizes, self.fastest_first())
        limits.check_points(self.sizes, limits.MAX_POINTS * limits.CONTRACTION_FACTOR)
        extents = list(self.sizes)
        swallowed = {op.result for output in outputs for op in output.swallowed}
        footprints = {
            loops for value, loops in self.analysis.depends.items() if value not in swallowed
        }
        for loops in sorted(footprints | set(map(loops_of, self.view.init_maps)), key=sorted):
            _shrink(extents, loops, _MATRIX_ELEMENTS)
        for output, init in zip(outputs, self.view.inits, strict=True):
            if init.type.is_float and self.run.dtype(init.type).itemsize < 4:
                _shrink(extents, output.reduced, _NARROW_BLOCK)
        return extents


def unaliased(values: list[Tracked]) -> list[Tracked]:
    """Copy the values that may be views of an output, before any output is written."""
    return [
        moved(np.array, value) if data_of(value).base is not None else value for value in values
    ]


def _overlap(left: Array, right: Array) -> bool:
    try:
        return bool(np.shares_memory(left, right, max_work=_OVERLAP_EFFORT))  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


def _shrink(extents: list[int], loops: Any, elements: int) -> None:
    while math.prod(extents[loop] for loop in loops) > elements:
        longest = max(sorted(loops), key=extents.__getitem__)
        extents[longest] = (extents[longest] + 1) // 2


def _contents(operand: Any) -> Tracked:
    return operand.arrays() if isinstance(operand, MemRef) else settled(operand)


def _laid_out(value: Tracked, sizes: Sequence[int], order: Any) -> Tracked:
    limits.check_shape(sizes, data_of(value).dtype)
    return moved(lambda array: np.broadcast_to(compact(array), sizes).transpose(order), value)
