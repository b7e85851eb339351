"""The `memref` and `bufferization` dialects."""

import math
from typing import Any

import numpy as np

from ir.errors import Fault, Unsupported
from ir.model import Op
from ir.reference.buffers import MemRef, allocate, buffer_of, row_major
from ir.reference.interpreter import Interpreter, integer
from ir.reference.ops import control, scalars, tensors
from ir.reference.registry import Mode, handles
from ir.reference.shapes import (
    collapsed_shape,
    expanded_shape,
    filled_shape,
    kept_axes,
    require_same,
    slice_of,
)
from ir.reference.unset import Tracked
from ir.scalar.atomics import atomic_kind

handles("memref.dim", mode=Mode.PEEKS, lanewise=True)(tensors.dim)
handles("memref.rank", mode=Mode.PEEKS, lanewise=True)(tensors.rank)
handles("memref.cast", "memref.memory_space_cast", mode=Mode.OWNS)(tensors.cast)
handles("memref.alloca_scope", mode=Mode.OWNS)(control.execute_region)


def contents(operand: Any) -> Tracked:
    """The value of an operand that may be a tensor or a memref."""
    return operand.read() if isinstance(operand, MemRef) else operand


def delivered(value: Tracked, init: Any) -> Tracked:
    """The result of an op in destination-passing style: a memref init receives it."""
    require_same(value.shape, init.shape)
    if isinstance(init, MemRef):
        init.write(value)
    return value


def combined(run: Interpreter, kind: int, element: str, old: Tracked, new: Tracked) -> Tracked:
    """Apply one of the combiners that `atomic_rmw` and `affine.parallel` name by number."""
    name = atomic_kind(kind)
    return new if name == "assign" else scalars.apply(run, f"arith.{name}", element, [old, new])


@handles("memref.alloc", "memref.alloca", mode=Mode.TRACKS)
def _alloc(run: Interpreter, op: Op, *sizes: Any) -> MemRef:
    type = op.result.type
    return allocate(filled_shape(type, map(integer, sizes)), run.dtype(type), type)


@handles("memref.dealloc", mode=Mode.TRACKS)
def _dealloc(run: Interpreter, op: Op, buffer: MemRef) -> None:
    if buffer.storage.is_freed:
        raise Fault("the buffer is freed twice")
    buffer.storage.is_freed = True


@handles("memref.realloc", mode=Mode.TRACKS)
def _realloc(run: Interpreter, op: Op, old: MemRef, *size: Any) -> MemRef:
    new = _alloc(run, op, *size)
    common = slice(min(old.shape[0], new.shape[0]))
    new.write(old.read(common), common)
    _dealloc(run, op, old)
    return new


@handles("memref.load", mode=Mode.TRACKS, lanewise=True)
def load(run: Interpreter, op: Op, buffer: MemRef, *indices: Any) -> Tracked:
    return buffer.load(tensors.element_key(buffer.shape, indices))


@handles("memref.store", mode=Mode.TRACKS)
def store(run: Interpreter, op: Op, value: Tracked, buffer: MemRef, *indices: Any) -> None:
    buffer.write(value, tensors.element_key(buffer.shape, indices))


@handles("memref.atomic_rmw", mode=Mode.TRACKS)
def _atomic(run: Interpreter, op: Op, value: Tracked, buffer: MemRef, *indices: Any) -> Tracked:
    old = load(run, op, buffer, *indices)
    new = combined(run, op.attributes["kind"], op.result.type.element, old, value)
    store(run, op, new, buffer, *indices)
    return old


@handles("memref.generic_atomic_rmw", mode=Mode.TRACKS)
def _generic_atomic(run: Interpreter, op: Op, buffer: MemRef, *indices: Any) -> Tracked:
    old = load(run, op, buffer, *indices)
    store(run, op, run.block(op.body, [old])[0], buffer, *indices)
    return old


@handles("memref.copy", "bufferization.materialize_in_destination", mode=Mode.TRACKS)
def _copy(run: Interpreter, op: Op, source: Any, target: Any) -> Tracked:
    return delivered(contents(source), target)


@handles("memref.assume_alignment", "memref.distinct_objects", "memref.prefetch", mode=Mode.OWNS)
@handles("bufferization.dealloc_tensor", mode=Mode.OWNS)
def _hint(run: Interpreter, op: Op, *operands: Any) -> list[Any]:
    return list(operands[: len(op.results)])


@handles("memref.subview", mode=Mode.TRACKS)
def _subview(run: Interpreter, op: Op, source: MemRef, *dynamic: Any) -> MemRef:
    part = slice_of(op, map(integer, dynamic))
    part.check(source.shape)
    offset = source.offset + sum(a * b for a, b in zip(part.offsets, source.strides, strict=True))
    kept = kept_axes(op.attributes["static_sizes"], op.result.type)
    strides = [part.strides[axis] * source.strides[axis] for axis in kept]
    return MemRef(source.storage, offset, [part.sizes[axis] for axis in kept], strides)


@handles("memref.reinterpret_cast", mode=Mode.TRACKS)
def _reinterpret(run: Interpreter, op: Op, source: MemRef, *dynamic: Any) -> MemRef:
    (offset,), sizes, strides = slice_of(op, map(integer, dynamic))
    return MemRef(source.storage, offset, sizes, strides)


@handles("memref.transpose", mode=Mode.TRACKS)
def _transpose(run: Interpreter, op: Op, source: MemRef) -> MemRef:
    permute = op.attributes["permutation"]
    return MemRef(source.storage, source.offset, permute(*source.shape), permute(*source.strides))


@handles("memref.collapse_shape", mode=Mode.TRACKS)
def _collapse(run: Interpreter, op: Op, source: MemRef) -> MemRef:
    strides = []
    for group in op.attributes["reassociation"]:
        axes = [axis for axis in group if source.shape[axis] != 1] or [group[-1]]
        step = source.strides[axes[-1]]
        packed = [step * stride for stride in row_major([source.shape[axis] for axis in axes])]
        if packed != [source.strides[axis] for axis in axes] and 0 not in source.shape:
            raise Fault(f"dimensions {list(group)} are not contiguous")
        strides.append(step)
    return MemRef(source.storage, source.offset, collapsed_shape(op, source.shape), strides)


@handles("memref.expand_shape", mode=Mode.TRACKS)
def _expand(run: Interpreter, op: Op, source: MemRef, *sizes: Any) -> MemRef:
    shape = expanded_shape(op, source.shape, map(integer, sizes))
    strides = [
        step * stride
        for step, group in zip(source.strides, op.attributes["reassociation"], strict=True)
        for stride in row_major([shape[axis] for axis in group])
    ]
    return MemRef(source.storage, source.offset, shape, strides or row_major(shape))


@handles("memref.reshape", mode=Mode.TRACKS)
def _reshape(run: Interpreter, op: Op, source: MemRef, sizes: MemRef) -> MemRef:
    shape = [integer(sizes.load(axis)) for axis in range(sizes.shape[0])]
    require_same([math.prod(shape)], [math.prod(source.shape)])
    return MemRef(source.storage, source.offset, shape, row_major(shape))


@handles("memref.extract_strided_metadata", mode=Mode.TRACKS)
def _metadata(run: Interpreter, op: Op, source: MemRef) -> list[Any]:
    base = MemRef(source.storage, 0, *(((), ()) if source.storage.data.size else ((0,), (1,))))
    return [base, *map(np.int64, (source.offset, *source.shape, *source.strides))]


@handles("memref.extract_aligned_pointer_as_index", mode=Mode.TRACKS)
def _pointer(run: Interpreter, op: Op, source: MemRef) -> Any:
    if any(user.name != "arith.cmpi" and user.name != "memref.store" for user in op.result.users):
        raise Unsupported("an address can only be compared with another")
    return np.int64(id(source.storage))


@handles("bufferization.alloc_tensor", mode=Mode.TRACKS)
def _alloc_tensor(run: Interpreter, op: Op, *operands: Any) -> Any:
    sizes, copied, _ = run.operand_groups(op)
    return copied[0] if copied else tensors.empty(run, op, *sizes)


@handles("bufferization.to_tensor", mode=Mode.TRACKS)
def _to_tensor(run: Interpreter, op: Op, buffer: MemRef) -> Tracked:
    return buffer.read()


@handles("bufferization.to_buffer", "bufferization.clone", mode=Mode.TRACKS)
def _to_buffer(run: Interpreter, op: Op, source: Any) -> MemRef:
    return buffer_of(contents(source), run.dtype(op.operands[0].type), op.result.type)


@handles("bufferization.dealloc", mode=Mode.TRACKS)
def _dealloc_owned(run: Interpreter, op: Op, *operands: Any) -> list[Any]:
    """Free what is owned and not retained; tell for each retained buffer whether it is owned."""
    buffers, conditions, retained = run.operand_groups(op)
    owned = {b.storage: b for b, flag in zip(buffers, conditions, strict=True) if integer(flag)}
    for storage in owned.keys() - {buffer.storage for buffer in retained}:
        _dealloc(run, op, owned[storage])
    return [np.bool_(buffer.storage in owned) for buffer in retained]
