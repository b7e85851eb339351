"""An operand of a linalg op, seen through its indexing map: one axis per loop."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from ir.affine import AffineMap, Binary, Dim, Expr, linear_form
from ir.errors import Fault
from ir.reference.buffers import reach, strided
from ir.reference.lanes import Box, box_indices
from ir.reference.ops.tensors import element_key
from ir.reference.unset import Partial, Tracked, compact, data_of, marked
from ir.types import Array


@cache
def loops_of(map: AffineMap) -> frozenset[int]:
    pending: list[Expr] = list(map.results)
    for expr in pending:
        if isinstance(expr, Binary):
            pending += [expr.left, expr.right]
    return frozenset(expr.position for expr in pending if isinstance(expr, Dim))


class Access:
    """A linear map gives a strided view. One with `mod` or `floordiv` gathers, box by box.

    Along a loop that does not move the operand, what is read has size 1, and broadcasts.
    """

    def __init__(self, value: Tracked, map: AffineMap, sizes: Sequence[int], position: int) -> None:
        self._map, self._sizes, self._position = map, sizes, position
        self._forms = [linear_form(result) for result in map.results]
        self.is_strided = None not in self._forms
        self._whole = np.asarray(data_of(value))
        self.data = self._in_loops(self._whole)
        self.unset = value.unset if isinstance(value, Partial) else None
        """The mask, in the operand's own shape."""
        self._mask = None if self.unset is None else self._in_loops(np.asarray(self.unset))

    @property
    def loops(self) -> frozenset[int]:
        """The loops along which the operand changes."""
        if not self.is_strided:
            return loops_of(self._map)
        views = [view for view in (self.data, self._mask) if view is not None]
        return frozenset(n for view in views for n, size in enumerate(view.shape) if size > 1)

    @property
    def separating_loops(self) -> frozenset[int]:
        """The loops along which two points never meet at one element, as they do in `i + j`."""
        if self._map.positions is not None:
            return frozenset(self._map.positions)
        found: set[int] = set()
        for weights, _ in filter(None, self._forms):
            steps = sorted(
                (abs(w), self._sizes[n]) for n, w in weights.items() if self._sizes[n] > 1
            )
            if all(step * size <= next_step for (step, size), (next_step, _) in pairwise(steps)):
                found.update(loop for loop, weight in weights.items() if weight)
        return frozenset(found)

    @property
    def may_overlap(self) -> bool:
        return self.separating_loops != loops_of(self._map)

    def read(self, box: Box) -> Tracked:
        data = self.data[self._key(self.data, box)]
        return data if self._mask is None else marked(data, self._mask[self._key(self._mask, box)])

    def write(self, box: Box, value: Tracked) -> None:
        if isinstance(value, Partial) and self._mask is None:
            self.unset = np.zeros(self._whole.shape, bool)
            self._mask = self._in_loops(self.unset)
        key = self._key(self.data, box)
        self.data[key] = data_of(value)
        if self._mask is not None:
            self._mask[key] = value.unset if isinstance(value, Partial) else False

    def result(self) -> Tracked:
        return marked(self._whole, self.unset)

    def _key(self, view: Array, box: Box) -> tuple[Any, ...]:
        if not self.is_strided:
            indices = [np.asarray(index) for index in self._map(*box_indices(box))]
            return element_key(view.shape, indices)
        spans = zip(box, view.shape, strict=True)
        return (*(slice(s.start, s.stop) if size > 1 else slice(None) for s, size in spans), ...)

    def _in_loops(self, array: Array) -> Array:
        if not self.is_strided:
            return array
        strides = [0] * len(self._sizes)
        corner: list[Any] = []
        for axis, form in enumerate(self._forms):
            assert form is not None
            weights, offset = form
            self._check(axis, offset, weights)
            corner.append(slice(offset, None))
            for loop, weight in weights.items():
                strides[loop] += weight * array.strides[axis]
        view: Array = compact(strided(array[(*corner, ...)], self._sizes, strides))
        return view

    def _check(self, axis: int, offset: int, weights: dict[int, int]) -> None:
        low, high = reach(offset, [self._sizes[loop] for loop in weights], list(weights.values()))
        if low < 0 or high >= self._whole.shape[axis]:
            raise Fault(
                f"index {low if low < 0 else high} is out of bounds in dimension {axis} of "
                f"operand {self._position}, of size {self._whole.shape[axis]}"
            )
