"""Memrefs are views like tensors, but are written where the program says, never copied."""

from collections.abc import Sequence

from gpu.codegen.bounds import at_most, minimum
from gpu.codegen.index import Index
from gpu.lower.buffers import concrete
from gpu.lower.ops.indices import apply
from gpu.lower.ops.scalars import apply_to_scalars, constant, unset
from gpu.lower.ops.tensors import read_element, result_shape, write_element
from gpu.lower.ownership import assign
from gpu.lower.slices import slice_numbers
from gpu.lower.tensors import Tensor
from gpu.lower.values import Datum
from gpu.lower.walker import Walker, handles
from ir.errors import Fault, Unsupported
from ir.model import Op, Value
from ir.reference.buffers import layout_of, reach
from ir.reference.shapes import filled_shape
from ir.scalar import Signature
from ir.scalar.atomics import atomic_kind
from ir.types import Type


def new_memref(walker: Walker, shape: Sequence[Index], type: Type) -> Tensor:
    """Laid out as its type says, since a program may compute addresses from that."""
    if "strided<" not in type.text or 0 in shape:
        return walker.allocate(shape, type.element, dense=True).read_only()
    if not all(isinstance(size, int) for size in shape):
        raise Unsupported(f"a kernel cannot lay out a {type} whose size varies")
    offset, strides = layout_of(concrete(shape), type.text)
    low, high = reach(offset, concrete(shape), strides)
    if low < 0:
        raise Unsupported(f"a {type} begins before its buffer")
    return walker.allocate([high + 1], type.element).view(shape, strides, offset).read_only()


@handles("memref.alloc", "memref.alloca")
def _alloc(walker: Walker, op: Op) -> list[Datum]:
    type = op.result.type
    return [new_memref(walker, filled_shape(type, walker.indices(op.operand_groups()[0])), type)]


@handles("memref.realloc")
def _realloc(walker: Walker, op: Op) -> list[Datum]:
    old = walker.tensor(op.operands[0])
    new = walker.allocate(result_shape(walker, op), old.element).read_only()
    common = [minimum(old.shape[0], new.shape[0])]
    walker.copy(op, old.slice([0], common), new.slice([0], common))
    return [new]


@handles("memref.dealloc", "bufferization.dealloc_tensor", "bufferization.dealloc")
def _dealloc(walker: Walker, op: Op) -> list[Datum]:
    """A buffer is freed after its last use anyway, so the program never owns one."""
    return [constant(False, result.type) for result in op.results]


@handles("memref.extract_aligned_pointer_as_index")
def _pointer(walker: Walker, op: Op) -> list[Datum]:
    """Deallocation compares addresses to tell buffers apart. Any distinct numbers will do."""
    if any(user.name not in ("arith.cmpi", "memref.store") for user in op.result.users):
        raise Unsupported("an address can only be compared with another")
    memory = walker.tensor(op.operands[0]).memory
    return [walker.addresses.setdefault(memory, len(walker.addresses))]


def _place(walker: Walker, op: Op, operands: list[Value]) -> tuple[Tensor, list[Index]]:
    at = walker.indices(operands[1:])
    if op.dialect == "affine":
        at = apply(op.attributes["map"], at)
    return walker.tensor(operands[0]), at


@handles("memref.load", "affine.load")
def _load(walker: Walker, op: Op) -> list[Datum]:
    return [_loaded(walker, op, *_place(walker, op, op.operands))]


def _loaded(walker: Walker, op: Op, memref: Tensor, at: list[Index]) -> Datum:
    """On the host the element is copied, as the memref may change before it is used."""
    element = read_element(walker, op, memref, at)
    return walker.clone(op, element) if isinstance(element, Tensor) else element


@handles("memref.store", "affine.store")
def _store(walker: Walker, op: Op) -> list[Datum]:
    write_element(walker, op, *_place(walker, op, op.operands[1:]), walker[op.operands[0]])
    return []


@handles("memref.atomic_rmw")
def _atomic(walker: Walker, op: Op) -> list[Datum]:
    """No atomic instruction is needed: iterations that share an element never run at once."""
    place = _place(walker, op, op.operands[1:])
    return [combine_into(walker, op, *place, op.attributes["kind"], walker[op.operands[0]])]


def combine_into(
    walker: Walker, op: Op, memref: Tensor, at: list[Index], kind: int, term: Datum
) -> Datum:
    """Update one element as `memref.atomic_rmw` does, and return what it was."""
    old, element = _loaded(walker, op, memref, at), memref.element
    if atomic_kind(kind) != "assign":
        signature = Signature(f"arith.{atomic_kind(kind)}", (element, element), (element,))
        (term,) = apply_to_scalars(walker, op, signature, [old, term])
    write_element(walker, op, memref, at, term)
    return old


@handles("memref.generic_atomic_rmw")
def _generic_atomic(walker: Walker, op: Op) -> list[Datum]:
    place = _place(walker, op, op.operands)
    old = _loaded(walker, op, *place)
    with walker.holding([old]), walker.block(op.body, [old]) as terminator:
        write_element(walker, op, *place, walker[terminator.operands[0]])
    return [old]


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
    return [walker.copy(op, source, new_memref(walker, source.shape, op.result.type))]


@handles("bufferization.alloc_tensor")
def _alloc_tensor(walker: Walker, op: Op) -> list[Datum]:
    dynamic, copied, _ = op.operand_groups()
    type = op.result.type
    return walker.all(copied) or [unset(filled_shape(type, walker.indices(dynamic)), type.element)]


@handles("bufferization.materialize_in_destination")
def _materialize(walker: Walker, op: Op) -> list[Datum]:
    return [walker[op.operands[0]]] if op.results else list(_copy(walker, op))
