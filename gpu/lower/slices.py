"""The part of a tensor or memref that a slice op names."""

from collections.abc import Callable, Sequence

from gpu.codegen.bounds import at_most, maximum, minimum
from gpu.codegen.index import Index
from gpu.lower.tensors import Tensor, shape_text
from gpu.lower.walker import Walker
from ir.errors import Fault, Unsupported
from ir.model import Op, Value
from ir.reference.shapes import kept_axes, mixed


def slice_numbers(op: Op, index: Callable[[Value], Index]) -> list[list[Index]]:
    """The offsets, the sizes and the strides."""
    names = ("static_offsets", "static_sizes", "static_strides")
    groups = zip(names, op.operand_groups()[-3:], strict=True)
    return [mixed(op.attributes[name], list(map(index, group))) for name, group in groups]


def sliced(walker: Walker, op: Op, whole: Tensor, part: Value) -> Tensor:
    """The slice of `whole`, without the axes that the type of `part` drops."""
    tensor = checked_slice(walker, op, whole, *slice_numbers(op, walker.index))
    return tensor.axes(kept_axes(op.attributes["static_sizes"], part.type))


def checked_slice(
    walker: Walker,
    op: Op,
    whole: Tensor,
    offsets: Sequence[Index],
    sizes: Sequence[Index],
    steps: Sequence[Index],
) -> Tensor:
    """An offset that a kernel works out from its data is tested there, and kept in range."""
    safe = []
    for offset, size, step, room in zip(offsets, sizes, steps, whole.shape, strict=True):
        reach = (size - 1) * step
        first, last = (0, reach) if at_most(0, step) else (minimum(0, reach), maximum(0, reach))
        least, most = -first, room - 1 - last
        if size == 0 or (at_most(0, size) and at_most(least, offset) and at_most(offset, most)):
            safe.append(offset)
        elif walker.builder is None:
            wanted = f"offsets {list(offsets)}, sizes {list(sizes)}, strides {list(steps)}"
            raise Fault(f"the slice with {wanted} is out of bounds of {shape_text(whole.shape)}")
        elif at_most(0, size) and at_most(least, most):
            cause = f"the slice is out of bounds of {shape_text(whole.shape)}"
            inside = f"{least} <= {offset} && {offset} <= {most}"
            # A spare thread's tile is empty, and may start past the end.
            walker.require(inside if at_most(1, size) else f"{size} == 0 || ({inside})", op, cause)
            safe.append(maximum(least, minimum(offset, most)))
        else:
            raise Unsupported("the size of the slice cannot be bounded inside a kernel")
    return whole.slice(safe, sizes, steps)
