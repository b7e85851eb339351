"""Ops that build a new tensor by arranging elements: pad, concat, pack and their like."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from gpu.codegen.bounds import at_most, ceil_div, maximum, minimum
from gpu.codegen.index import Index
from gpu.lower.buffers import from_host
from gpu.lower.builder import in_bounds
from gpu.lower.ops.scalars import constant
from gpu.lower.ops.tensors import check_shape, result_shape
from gpu.lower.ownership import is_spare, place_for
from gpu.lower.tensors import Tensor, same_shape, shape_text
from gpu.lower.values import Datum, Known
from gpu.lower.walker import Walker, handles
from ir.errors import Fault
from ir.model import Op
from ir.reference.shapes import filled_shape, mixed
from ir.types import parse_type


def _yielded(walker: Walker, op: Op, at: Sequence[Index]) -> str:
    with walker.block(op.body, at) as terminator:
        return walker.text(walker[terminator.operands[0]])


@handles("tensor.generate", "tensor.splat", "flow.tensor.splat")
def _generate(walker: Walker, op: Op) -> list[Datum]:
    result = place_for(walker, op, op.result, result_shape(walker, op))
    with walker.kernel(op) as kernel, kernel.each(result) as at:
        value = _yielded(walker, op, at) if op.regions else walker.text(walker[op.operands[0]])
        kernel.store(result, at, value)
    return [result]


@handles("tensor.from_elements")
def _from_elements(walker: Walker, op: Op) -> list[Datum]:
    type, elements = op.result.type, walker.all(op.operands)
    shape = filled_shape(type, [])
    if all(isinstance(element, Known | int) for element in elements):
        values = [e.value if isinstance(e, Known) else e for e in elements]
        return [from_host(np.array(values, type.dtype), type.element).reshape(shape)]
    result = walker.allocate([len(elements)], type.element)
    with walker.kernel(op) as kernel:
        for position, element in enumerate(elements):
            kernel.store(result, [position], walker.text(element))
    return [result.reshape(shape)]


@handles("tensor.pad")
def _pad(walker: Walker, op: Op) -> list[Datum]:
    """A negative width crops."""
    _, *widths = op.operand_groups()
    source = walker.tensor(op.operands[0])
    lows = mixed(op.attributes["static_low"], walker.indices(widths[0]))
    highs = mixed(op.attributes["static_high"], walker.indices(widths[1]))
    shape = []
    for size, low, high in zip(source.shape, lows, highs, strict=True):
        if not at_most(maximum(0, -low) + maximum(0, -high), size):
            raise Fault(f"the widths {low} and {high} crop more than the size, {size}")
        shape.append(low + size + high)
    check_shape(shape, op.result.type)
    result = place_for(walker, op, op.result, shape)
    with walker.kernel(op) as kernel, kernel.each(result) as at:
        inside = [index - low for index, low in zip(at, lows, strict=True)]
        with kernel.when(in_bounds(inside, source.shape)) as branch:
            kernel.store(result, at, kernel.load(source, inside))
        if branch.condition:
            with kernel.inside(branch.otherwise):
                kernel.store(result, at, _yielded(walker, op, at))
    return [result]


@handles("tensor.concat")
def _concat(walker: Walker, op: Op) -> list[Datum]:
    axis, pieces = op.attributes["dim"], list(map(walker.tensor, op.operands))
    shape, starts = list(pieces[0].shape), []
    shape[axis] = 0
    for piece in pieces:
        if not same_shape(piece.shape, [*shape[:axis], piece.shape[axis], *shape[axis + 1 :]]):
            shapes = " and ".join(shape_text(piece.shape) for piece in pieces)
            raise Fault(f"{shapes} cannot be joined along dimension {axis}")
        starts.append([shape[axis] if other == axis else 0 for other in range(len(shape))])
        shape[axis] += piece.shape[axis]
    result = place_for(walker, op, op.result, shape)
    is_whole_kernel = walker.builder is None
    with walker.kernel(op) as kernel:
        for piece, start in zip(pieces, starts, strict=True):
            if is_whole_kernel and kernel.current:
                kernel.new_part()
            kernel.copy(piece, result.slice(start, piece.shape))
    return [result]


@dataclass(frozen=True)
class _Packing:
    """The packed tensor with its outer axes put back in order, and each tiled axis's inner axis."""

    packed: Tensor
    inner_axes: dict[int, int]

    @classmethod
    def of(cls, op: Op, packed: Tensor) -> "_Packing":
        tiled = op.attributes["inner_dims_pos"]
        rank = len(packed.shape) - len(tiled)
        permutation = list(op.attributes.get("outer_dims_perm") or range(rank))
        outer = [permutation.index(axis) for axis in range(rank)]
        ordered = packed.axes([*outer, *range(rank, len(packed.shape))])
        return cls(ordered, {axis: rank + number for number, axis in enumerate(tiled)})

    def tile(self, axis: int) -> Index:
        return self.packed.shape[self.inner_axes[axis]] if axis in self.inner_axes else 1

    def plain_index(self, at: Sequence[Index]) -> list[Index]:
        outer = range(len(at) - len(self.inner_axes))
        within = {axis: at[inner] for axis, inner in self.inner_axes.items()}
        return [at[axis] * self.tile(axis) + within.get(axis, 0) for axis in outer]

    def check(self, walker: Walker, op: Op, plain: Tensor) -> None:
        static = op.attributes["static_inner_tiles"]
        dynamic = [value for value in op.operands[2:] if value.type.text == "index"]
        tiles = mixed(static, walker.indices(dynamic[len(dynamic) - sum(n < 0 for n in static) :]))
        holds_all = all(
            at_most(size, self.packed.shape[axis] * self.tile(axis))
            for axis, size in enumerate(plain.shape)
        )
        if not holds_all or not same_shape(tiles, self.packed.shape[len(plain.shape) :]):
            shapes = f"{shape_text(plain.shape)} in tiles of {shape_text(tiles)}"
            raise Fault(f"{shapes} does not fit {shape_text(self.packed.shape)}")


def destination(walker: Walker, op: Op) -> Tensor:
    init = walker.tensor(op.operands[1])
    if not op.results:
        return init
    if is_spare(walker, op, init, [walker[op.operands[0]]]):
        return init
    return place_for(walker, op, op.result, init.shape)


@handles("linalg.pack")
def _pack(walker: Walker, op: Op) -> list[Datum]:
    source, result = walker.tensor(op.operands[0]), destination(walker, op)
    packing = _Packing.of(op, result)
    packing.check(walker, op, source)
    padding = walker.all(op.operand_groups()[2]) or [constant(0, parse_type(source.element))]
    with walker.kernel(op) as kernel, kernel.each(packing.packed) as at:
        plain = packing.plain_index(at)
        value = kernel.load(source, plain, in_bounds(plain, source.shape), walker.text(padding[0]))
        kernel.store(packing.packed, at, value)
    return [result] if op.results else []


@handles("linalg.unpack")
def _unpack(walker: Walker, op: Op) -> list[Datum]:
    result = destination(walker, op)
    packing = _Packing.of(op, walker.tensor(op.operands[0]))
    packing.check(walker, op, result)
    at: list[Index] = [0] * len(packing.packed.shape)
    with walker.kernel(op) as kernel, ExitStack() as loops:
        for axis, size in enumerate(result.shape):
            tile = packing.tile(axis)
            at[axis] = loops.enter_context(kernel.loop(ceil_div(size, tile)))
            if axis in packing.inner_axes:
                extent = minimum(tile, size - at[axis] * tile)
                at[packing.inner_axes[axis]] = loops.enter_context(kernel.loop(extent))
        kernel.store(result, packing.plain_index(at), kernel.load(packing.packed, at))
    return [result] if op.results else []
