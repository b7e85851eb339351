"""Views of tensors, their sizes, and reading or replacing a part."""

from collections.abc import Sequence

from gpu.codegen.bounds import equal
from gpu.codegen.index import Index, product
from gpu.lower.buffers import unchanged_data
from gpu.lower.builder import in_bounds
from gpu.lower.ops.scalars import apply_signature, unset
from gpu.lower.ownership import assign, for_update
from gpu.lower.slices import checked_slice, sliced
from gpu.lower.tensors import Tensor, shape_text
from gpu.lower.values import Datum
from gpu.lower.walker import Walker, handles, in_register, known
from ir.errors import Fault, Unsupported
from ir.model import Op
from ir.reference.shapes import filled_shape, mixed
from ir.scalar import Signature, c_literal
from ir.types import Type


@handles("tensor.empty", "flow.tensor.empty", "flow.tensor.alloca")
def _empty(walker: Walker, op: Op) -> list[Datum]:
    return [unset(result_shape(walker, op), op.result.type.element)]


@handles("util.optimization_barrier", "util.assume.int", "hal.tensor.barrier")
@handles("hal.tensor.export", "hal.tensor.alias", "flow.tensor.tie_shape", "flow.tensor.clone")
@handles("flow.tensor.barrier", "flow.tensor.transfer", "flow.dispatch.tie_shape", "util.cast")
@handles("iree_tensor_ext.compute_barrier.start", "iree_tensor_ext.compute_barrier.end")
@handles("iree_tensor_ext.dispatch.workload.ordinal", "util.numeric.optional_narrow")
@handles("hal.tensor.transients", "memref.assume_alignment", "memref.distinct_objects")
def _same(walker: Walker, op: Op) -> list[Datum]:
    return walker.all(op.operands[: len(op.results)])


@handles("tensor.cast", "memref.cast", "memref.memory_space_cast", "hal.tensor.import")
def _cast(walker: Walker, op: Op) -> list[Datum]:
    tensor = walker.tensor(op.operands[0])
    type = op.result.type
    if type.kind == "other":
        return [tensor]
    check_shape(tensor.shape, type)
    if type.element != tensor.element:
        raise Unsupported(f"a buffer of {tensor.element} cannot be imported as a {type}")
    return [tensor]


@handles("builtin.unrealized_conversion_cast")
def _unrealized_cast(walker: Walker, op: Op) -> list[Datum]:
    """Dialect conversions leave these behind, most often to change an integer's sign."""
    if len(op.operands) == len(op.results) == 1:
        old, new = op.operands[0].type, op.result.type
        if (old.kind, old.element) == (new.kind, new.element):
            return walker.all(op.operands)
        are_integers = old.is_integer and new.is_integer
        if old.kind == new.kind != "memref" and are_integers and old.bits == new.bits:
            signature = Signature("arith.bitcast", (old.element,), (new.element,))
            return apply_signature(walker, op, signature)
    raise Unsupported("the cast changes more than an integer's sign")


def check_shape(shape: Sequence[Index], type: Type) -> None:
    pairs = zip(shape, type.shape, strict=False)
    if len(shape) != type.rank or not all(want is None or equal(n, want) for n, want in pairs):
        raise Fault(f"a value of {shape_text(shape)} is used as a {type}")


@handles("tensor.dim", "memref.dim", "hal.buffer_view.dim")
def _dim(walker: Walker, op: Op) -> list[Datum]:
    shape = walker.tensor(op.operands[0]).shape
    axis = walker.index(op.operands[1]) if op.operands[1:] else op.attributes["index"]
    if not isinstance(axis, int) or not 0 <= axis < len(shape):
        raise Fault(f"a value of {shape_text(shape)} has no dimension {axis}")
    return [shape[axis]]


@handles("tensor.rank", "memref.rank", "hal.buffer_view.rank")
def _rank(walker: Walker, op: Op) -> list[Datum]:
    return [len(walker.tensor(op.operands[0]).shape)]


@handles("tensor.extract_slice", "memref.subview")
def _extract_slice(walker: Walker, op: Op) -> list[Datum]:
    return [sliced(walker, op, walker.tensor(op.operands[0]), op.result)]


@handles("tensor.insert_slice")
def _insert_slice(walker: Walker, op: Op) -> list[Datum]:
    source, whole = map(walker.tensor, op.operands[:2])
    part = sliced(walker, op, whole, op.operands[0])
    if source.is_same(part):
        return [whole]
    whole = for_update(walker, op, whole, part)
    assign(walker, op, [(source, sliced(walker, op, whole, op.operands[0]))])
    return [whole]


@handles("flow.tensor.slice")
def _flow_slice(walker: Walker, op: Op) -> list[Datum]:
    (source,), _, starts, sizes, _ = op.operand_groups()
    numbers = walker.indices(starts), walker.indices(sizes), [1] * len(sizes)
    return [checked_slice(walker, op, walker.tensor(source), *numbers)]


@handles("flow.tensor.update")
def _flow_update(walker: Walker, op: Op) -> list[Datum]:
    (target,), _, starts, (update,), _ = op.operand_groups()
    whole, source = walker.tensor(target), walker.tensor(update)
    numbers = walker.indices(starts), source.shape, [1] * len(starts)
    whole = for_update(walker, op, whole, checked_slice(walker, op, whole, *numbers))
    assign(walker, op, [(source, checked_slice(walker, op, whole, *numbers))])
    return [whole]


@handles("tensor.collapse_shape", "memref.collapse_shape")
def _collapse(walker: Walker, op: Op) -> list[Datum]:
    tensor, groups = walker.tensor(op.operands[0]), op.attributes["reassociation"]
    return [tensor.collapse(groups) or _dense_copy(walker, op, tensor).collapse(groups)]


@handles("tensor.expand_shape", "memref.expand_shape")
def _expand(walker: Walker, op: Op) -> list[Datum]:
    tensor, groups = walker.tensor(op.operands[0]), op.attributes["reassociation"]
    shape = mixed(op.attributes["static_output_shape"], walker.indices(op.operands[1:]))
    for size, group in zip(tensor.shape, groups, strict=True):
        _check_count([size], [shape[axis] for axis in group])
    return [tensor.expand(groups, shape)]


@handles("tensor.reshape", "memref.reshape")
def _reshape(walker: Walker, op: Op) -> list[Datum]:
    walker.need_host("reading a shape from a tensor")
    shape = walker.fetch(walker[op.operands[1]]).tolist()
    check_shape(shape, op.result.type)
    return [reshaped(walker, op, walker.tensor(op.operands[0]), shape)]


@handles("flow.tensor.reshape")
def _flow_reshape(walker: Walker, op: Op) -> list[Datum]:
    return [reshaped(walker, op, walker.tensor(op.operands[0]), result_shape(walker, op))]


def result_shape(walker: Walker, op: Op) -> list[Index]:
    """For the ops whose last operands are their result's dynamic sizes."""
    first = len(op.operands) - op.result.type.shape.count(None)
    return filled_shape(op.result.type, walker.indices(op.operands[first:]))


def reshaped(walker: Walker, op: Op, tensor: Tensor, shape: Sequence[Index]) -> Tensor:
    _check_count(tensor.shape, shape)
    result = tensor.reshape(shape) or _dense_copy(walker, op, tensor).reshape(shape)
    assert result
    return result


def _check_count(old: Sequence[Index], new: Sequence[Index]) -> None:
    if not equal(product(old), product(new)) or any(isinstance(n, int) and n < 0 for n in new):
        raise Fault(f"{shape_text(old)} cannot be reshaped to {shape_text(new)}")


def _dense_copy(walker: Walker, op: Op, tensor: Tensor) -> Tensor:
    if op.dialect == "memref":
        raise Unsupported("the memref is not contiguous enough to be reshaped")
    return walker.copy(op, tensor, walker.allocate(tensor.shape, tensor.element, dense=True))


@handles("tensor.extract", "flow.tensor.load")
def _extract(walker: Walker, op: Op) -> list[Datum]:
    tensor = walker.tensor(op.operands[0])
    at = walker.indices(op.operands[len(op.operands) - len(tensor.shape) :])
    return [read_element(walker, op, tensor, at)]


def read_element(walker: Walker, op: Op, tensor: Tensor, at: Sequence[Index]) -> Datum:
    """On the host it stays where it is, as a view, until a branch or a shape needs it."""
    guard = bounds_test(walker, op, tensor, at)
    if walker.builder:
        zero = c_literal(0, tensor.element)
        return in_register(walker.builder.load(tensor, at, guard, zero), tensor.element)
    element = tensor.view((), (), tensor.address(at)).read_only()
    data = unchanged_data(element)
    return element if data is None else known(data, tensor.element)


def bounds_test(walker: Walker, op: Op, tensor: Tensor, at: Sequence[Index]) -> str:
    """The C condition, if one is needed, under which the element may be touched."""
    guard, shape = in_bounds(at, tensor.shape), shape_text(tensor.shape)
    if walker.builder:
        walker.require(guard, op, f"an index is out of bounds of {shape}")
    elif guard:
        raise Fault(f"the index {list(at)} is out of bounds of {shape}")
    return guard


@handles("tensor.insert", "flow.tensor.store")
def _insert(walker: Walker, op: Op) -> list[Datum]:
    whole = walker.tensor(op.operands[1])
    at = walker.indices(op.operands[len(op.operands) - len(whole.shape) :])
    whole = for_update(walker, op, whole, whole.view((), (), whole.address(at)))
    write_element(walker, op, whole, at, walker[op.operands[0]])
    return [whole]


def write_element(
    walker: Walker, op: Op, tensor: Tensor, at: Sequence[Index], value: Datum
) -> None:
    guard = bounds_test(walker, op, tensor, at)
    with walker.kernel(op) as kernel, kernel.when(guard):
        kernel.store(tensor, at, walker.text(value))
