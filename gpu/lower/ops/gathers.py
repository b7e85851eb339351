"""`tensor.gather` and `tensor.scatter`: whole slices, at coordinates that come from a tensor."""

from collections.abc import Sequence

from gpu.codegen.index import Index, Variable, index_of
from gpu.lower.builder import Builder
from gpu.lower.ops.scalars import constant
from gpu.lower.ops.tensors import bounds_test, reshaped
from gpu.lower.tensors import Tensor
from gpu.lower.values import Datum
from gpu.lower.walker import Walker, handles
from ir.model import Op
from ir.types import parse_type


def _slices_shape(whole: Tensor, coordinates: Tensor, axes: Sequence[int]) -> list[Index]:
    one_slice = [1 if axis in axes else size for axis, size in enumerate(whole.shape)]
    return [*coordinates.shape[:-1], *one_slice]


def _place(
    kernel: Builder, coordinates: Tensor, axes: Sequence[int], at: Sequence[Index]
) -> list[Index]:
    """From an index among the slices, to one in the whole tensor."""
    batch = len(coordinates.shape) - 1
    place = list(at[batch:])
    for number, axis in enumerate(axes):
        name = kernel.let("index", kernel.load(coordinates, [*at[:batch], number]))
        place[axis] = index_of(Variable(name))
    return place


@handles("tensor.gather")
def _gather(walker: Walker, op: Op) -> list[Datum]:
    whole, coordinates = map(walker.tensor, op.operands)
    axes = op.attributes["gather_dims"]
    result = walker.allocate(_slices_shape(whole, coordinates, axes), whole.element)
    with walker.kernel(op) as kernel, kernel.each(result) as at:
        place = _place(kernel, coordinates, axes, at)
        zero = walker.text(constant(0, parse_type(whole.element)))
        value = kernel.load(whole, place, bounds_test(walker, op, whole, place), zero)
        kernel.store(result, at, value)
    if op.result.type.rank == len(result.shape):
        return [result]
    batch = len(coordinates.shape) - 1
    return [result.axes([axis for axis in range(len(result.shape)) if axis - batch not in axes])]


@handles("tensor.scatter")
def _scatter(walker: Walker, op: Op) -> list[Datum]:
    slices, whole, coordinates = map(walker.tensor, op.operands)
    axes = op.attributes["scatter_dims"]
    slices = reshaped(walker, op, slices, _slices_shape(whole, coordinates, axes))
    result = walker.clone(op, whole)
    with walker.kernel(op) as kernel, kernel.loops(slices.shape, range(len(slices.shape))) as at:
        place = _place(kernel, coordinates, axes, at)
        with kernel.when(bounds_test(walker, op, result, place)):
            kernel.store(result, place, kernel.load(slices, at))
    return [result]
