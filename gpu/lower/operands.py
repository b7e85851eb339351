"""A structured op's loop sizes, and each operand as those loops see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gpu.codegen.bounds import equal
from gpu.codegen.index import Index, Variable, index_of
from gpu.lower.builder import Builder, in_bounds
from gpu.lower.ops.indices import apply
from gpu.lower.tensors import Tensor, shape_text
from ir.affine import AffineMap, Dim, linear_form
from ir.errors import Fault, Unsupported


@dataclass(frozen=True)
class Mapped:
    tensor: Tensor
    map: AffineMap
    sizes: tuple[Index, ...]

    @cached_property
    def by_loop(self) -> Tensor | None:
        """A view with one axis for each loop; None if the map divides or takes a remainder."""
        strides: list[Index] = [0] * len(self.sizes)
        offset = self.tensor.offset
        for result, stride in zip(self.map.results, self.tensor.strides, strict=True):
            form = linear_form(result)
            if form is None:
                return None
            offset += stride * form[1]
            for loop, weight in form[0].items():
                strides[loop] += stride * weight
        return self.tensor.view(self.sizes, strides, offset)

    def load(self, kernel: Builder, at: Sequence[Index]) -> str:
        return kernel.load(self.tensor, apply(self.map, at))

    def store(self, kernel: Builder, at: Sequence[Index], value: str) -> None:
        kernel.store(self.tensor, apply(self.map, at), value)

    def covers(self, loops: Sequence[int]) -> bool:
        """Whether each of its elements belongs to exactly one iteration of just these loops."""
        return self.map.positions is not None and set(self.map.positions) == set(loops)


def loop_sizes(maps: Sequence[AffineMap], shapes: Sequence[Sequence[Index]]) -> tuple[Index, ...]:
    """Read the sizes from the operands' shapes, and make sure that no access is out of bounds."""
    found: dict[int, Index] = {}
    for map, shape in zip(maps, shapes, strict=True):
        for result, size in zip(map.results, shape, strict=True):
            if isinstance(result, Dim) and not equal(found.setdefault(result.position, size), size):
                listed = ", ".join(shape_text(shape) for shape in shapes if shape)
                raise Fault(f"the operands disagree on the size of loop {result}: {listed}")
    if len(found) < maps[0].dims or any(map.symbols for map in maps):
        raise Unsupported("the size of each loop must be that of an operand's dimension")
    sizes = tuple(found[loop] for loop in range(len(found)))
    counters = [0 if size == 1 else index_of(Variable("i", size)) for size in sizes]
    for map, shape in zip(maps, shapes, strict=True):
        if map.positions is None and 0 not in sizes and in_bounds(apply(map, counters), shape):
            raise Fault(f"{map} reaches out of bounds of {shape_text(shape)}")
    return sizes
