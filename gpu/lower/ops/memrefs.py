"""Memrefs are views like tensors, but are written where the program says, never copied."""

from gpu.codegen.bounds import at_most
from gpu.codegen.index import Index
from gpu.lower.ops.indices import apply
from gpu.lower.ops.scalars import unset
from gpu.lower.ops.tensors import read_element, write_element
from gpu.lower.ownership import assign
from gpu.lower.slices import slice_numbers
from gpu.lower.tensors import Tensor
from gpu.lower.values import Datum
from gpu.lower.walker import Walker, handles
from ir.errors import Fault
from ir.model import Op, Value
from ir.reference.shapes import filled_shape


@handles("memref.alloc", "memref.alloca")
def _alloc(walker: Walker, op: Op) -> list[Datum]:
    type = op.result.type
    shape = filled_shape(type, walker.indices(op.operand_groups()[0]))
    return [walker.allocate(shape, type.element, dense=True).read_only()]


@handles("memref.dealloc")
def _dealloc(walker: Walker, op: Op) -> list[Datum]:
    """A buffer is freed after its last use anyway."""
    return []


@handles("memref.assume_alignment")
def _assume_alignment(walker: Walker, op: Op) -> list[Datum]:
    return walker.all(op.operands[: len(op.results)])


def _place(walker: Walker, op: Op, operands: list[Value]) -> tuple[Tensor, list[Index]]:
    at = walker.indices(operands[1:])
    return walker.tensor(operands[0]), apply(
        op.attributes["map"], at
    ) if op.dialect == "affine" else at


@handles("memref.load", "affine.load")
def _load(walker: Walker, op: Op) -> list[Datum]:
    element = read_element(walker, op, *_place(walker, op, op.operands))
    return [walker.clone(op, element) if isinstance(element, Tensor) else element]


@handles("memref.store", "affine.store")
def _store(walker: Walker, op: Op) -> list[Datum]:
    write_element(walker, op, *_place(walker, op, op.operands[1:]))
    return []


@handles("memref.copy")
def _copy(walker: Walker, op: Op) -> list[Datum]:
    assign(walker, op, [(walker.tensor(op.operands[0]), walker.tensor(op.operands[1]))])
    return []


@handles("memref.transpose")
def _transpose(walker: Walker, op: Op) -> list[Datum]:
    return [walker.tensor(op.operands[0]).axes(op.attributes["permutation"].positions)]


@handles("memref.reinterpret_cast")
def _reinterpret(walker: Walker, op: Op) -> list[Datum]:
    source = walker.tensor(op.operands[0])
    (offset,), sizes, strides = slice_numbers(op, walker.index)
    result = source.view(sizes, strides, offset)
    low, high = result.span()
    if 0 not in sizes and not (at_most(0, low) and at_most(high + 1, source.memory.size)):
        raise Fault(f"the view reaches out of its buffer of {source.memory.size} elements")
    return [result]


@handles("memref.extract_strided_metadata")
def _metadata(walker: Walker, op: Op) -> list[Datum]:
    source = walker.tensor(op.operands[0])
    return [source.view((), (), 0), source.offset, *source.shape, *source.strides]


@handles("bufferization.to_tensor")
def _to_tensor(walker: Walker, op: Op) -> list[Datum]:
    return [walker.clone(op, walker.tensor(op.operands[0]))]


@handles("bufferization.to_buffer", "bufferization.clone")
def _to_buffer(walker: Walker, op: Op) -> list[Datum]:
    source = walker.tensor(op.operands[0])
    result = walker.allocate(source.shape, source.element, dense=True)
    return [walker.copy(op, source, result).read_only()]


@handles("bufferization.alloc_tensor")
def _alloc_tensor(walker: Walker, op: Op) -> list[Datum]:
    dynamic, copied, _ = op.operand_groups()
    type = op.result.type
    return walker.all(copied) or [unset(filled_shape(type, walker.indices(dynamic)), type.element)]


@handles("bufferization.materialize_in_destination")
def _materialize(walker: Walker, op: Op) -> list[Datum]:
    return [walker[op.operands[0]]] if op.results else _copy(walker, op)
