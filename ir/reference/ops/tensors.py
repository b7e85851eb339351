"""The `tensor` dialect. Slices and reshapes are views; an insert is in place where it can be."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from ir.errors import Fault
from ir.model import Op
from ir.reference import lanes
from ir.reference.interpreter import Interpreter, integer
from ir.reference.limits import check_shape, spell_shape
from ir.reference.registry import Mode, handles
from ir.reference.shapes import (
    collapsed_shape,
    expanded_shape,
    filled_shape,
    kept_axes,
    mixed,
    require_fit,
    require_same,
    slice_of,
)
from ir.reference.unset import (
    Partial,
    Tracked,
    any_unset,
    as_dtype,
    blank,
    data_of,
    marked,
    mask_of,
    moved,
    updated,
)
from ir.scalar import Signature


def reshaped(value: Tracked, shape: Sequence[int]) -> Tracked:
    if min(shape, default=0) < 0 or np.prod(shape, dtype=object) != data_of(value).size:
        raise Fault(f"{spell_shape(value.shape)} elements are not {spell_shape(shape)}")
    return moved(lambda array: np.reshape(array, shape), value)


def spread(value: Tracked, shape: Sequence[int]) -> Tracked:
    check_shape(shape, data_of(value).dtype)
    return moved(lambda array: np.broadcast_to(array, shape), value)


def element_key(shape: Sequence[int], indices: Sequence[Any]) -> tuple[Any, ...]:
    """Indices, or arrays of them, that are known to be set and in bounds."""
    for axis, (size, index) in enumerate(zip(shape, indices, strict=True)):
        if type(index) is Partial and index.unset.any():
            raise Fault(f"the index in dimension {axis} is unset")
        index = data_of(index)
        low, high = (index.min(initial=0), index.max(initial=-1)) if index.ndim else (index, index)
        if low < 0 or high >= size:
            wrong = low if low < 0 else high
            raise Fault(f"index {wrong} is out of bounds in dimension {axis}, of size {size}")
    return tuple(map(data_of, indices))


@handles("tensor.empty", mode=Mode.TRACKS)
def empty(run: Interpreter, op: Op, *sizes: Any) -> Partial:
    return blank(filled_shape(op.result.type, map(integer, sizes)), run.dtype(op.result.type))


@handles("tensor.dim", mode=Mode.PEEKS, lanewise=True)
def dim(run: Interpreter, op: Op, source: Any, axis: Any) -> Any:
    if not 0 <= integer(axis) < len(source.shape):
        raise Fault(f"a value of rank {len(source.shape)} has no dimension {integer(axis)}")
    return np.int64(source.shape[integer(axis)])


@handles("tensor.rank", mode=Mode.PEEKS, lanewise=True)
def rank(run: Interpreter, op: Op, source: Any) -> Any:
    return np.int64(len(source.shape))


@handles("tensor.cast", mode=Mode.OWNS)
def cast(run: Interpreter, op: Op, source: Any) -> Any:
    require_fit(source.shape, op.result.type)
    return source


@handles("tensor.bitcast", mode=Mode.TRACKS)
def bitcast(run: Interpreter, op: Op, source: Tracked) -> Tracked:
    signature = Signature(
        "arith.bitcast", (op.operands[0].type.element,), (op.result.type.element,)
    )
    return marked(signature.numpy(run.wide)(data_of(source))[0], any_unset([source]))


@handles("tensor.splat", mode=Mode.TRACKS)
def splat(run: Interpreter, op: Op, value: Tracked, *sizes: Any) -> Tracked:
    return spread(value, filled_shape(op.result.type, map(integer, sizes)))


@handles("tensor.from_elements", mode=Mode.TRACKS)
def from_elements(run: Interpreter, op: Op, *elements: Tracked) -> Tracked:
    data = np.array([data_of(element) for element in elements], run.dtype(op.result.type))
    unset = np.array([mask_of(element) for element in elements], bool)
    return reshaped(marked(data, unset), filled_shape(op.result.type, ()))


@handles("tensor.extract", mode=Mode.PEEKS, lanewise=True)
def extract(run: Interpreter, op: Op, source: Tracked, *indices: Any) -> Any:
    key = element_key(source.shape, indices)
    return run.widened(moved(lambda array: array[key], source), op.result.type)


@handles("tensor.insert", mode=Mode.OWNS)
def _insert(run: Interpreter, op: Op, value: Tracked, target: Tracked, *indices: Any) -> Tracked:
    return updated(target, element_key(target.shape, indices), value)


@handles("tensor.extract_slice", mode=Mode.PEEKS)
def extract_slice(run: Interpreter, op: Op, source: Tracked, *dynamic: Any) -> Tracked:
    part = slice_of(op, map(integer, dynamic))
    key = part.key(source.shape)
    shape = [part.sizes[axis] for axis in kept_axes(op.attributes["static_sizes"], op.result.type)]
    if data_of(source).flags.writeable:  # It may yet be updated in place.
        return moved(lambda array: array[key].reshape(shape).copy(), source)
    return moved(lambda array: array[key].reshape(shape), source)


@handles("tensor.insert_slice", mode=Mode.OWNS)
def insert_slice(run: Interpreter, op: Op, source: Tracked, target: Tracked, *dynamic: Any) -> Any:
    part = slice_of(op, map(integer, dynamic))
    kept = kept_axes(op.attributes["static_sizes"], op.operands[0].type)
    require_same(source.shape, [part.sizes[axis] for axis in kept])
    return updated(target, part.key(target.shape), reshaped(source, part.sizes))


@handles("tensor.collapse_shape", mode=Mode.TRACKS)
def _collapse(run: Interpreter, op: Op, source: Tracked) -> Tracked:
    return reshaped(source, collapsed_shape(op, source.shape))


@handles("tensor.expand_shape", mode=Mode.TRACKS)
def _expand(run: Interpreter, op: Op, source: Tracked, *sizes: Any) -> Tracked:
    return reshaped(source, expanded_shape(op, source.shape, map(integer, sizes)))


@handles("tensor.reshape", mode=Mode.TRACKS)
def _reshape(run: Interpreter, op: Op, source: Tracked, shape: Tracked) -> Tracked:
    sizes = [integer(moved(itemgetter(n), shape)) for n in range(shape.shape[0])]
    require_fit(sizes, op.result.type)
    return reshaped(source, sizes)


@handles("tensor.concat", mode=Mode.TRACKS)
def _concat(run: Interpreter, op: Op, *parts: Tracked) -> Tracked:
    axis, dtype = op.attributes["dim"], run.dtype(op.result.type)
    shape = list(parts[0].shape)
    for part in parts:
        shape[axis] = part.shape[axis]
        require_same(shape, part.shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    check_shape(shape, dtype)
    return moved(lambda *arrays: np.concatenate(arrays, axis), *(as_dtype(p, dtype) for p in parts))


@handles("tensor.generate", mode=Mode.TRACKS)
def _generate(run: Interpreter, op: Op, *sizes: Any) -> Tracked:
    shape = filled_shape(op.result.type, map(integer, sizes))
    check_shape(shape, run.dtype(op.result.type))
    result: Tracked = np.zeros(shape, run.dtype(op.result.type))
    return _generated(run, op, result, tuple(map(range, shape)))


def _generated(run: Interpreter, op: Op, result: Tracked, box: lanes.Box) -> Tracked:
    """Fill a box of `result` from the op's body, whose arguments are an element's indices."""
    sizes = [len(span) for span in box]
    is_uniform = not any(index.uses for index in op.body.arguments)
    extents = lanes.chunk_extents(
        sizes, range(len(sizes))[::-1], 2**62 if is_uniform else lanes.CHUNK
    )
    for chunk in lanes.boxes(sizes, extents):
        part = tuple(span[piece.start : piece.stop] for span, piece in zip(box, chunk, strict=True))
        indices = [np.int64(0)] * len(box) if is_uniform else lanes.box_indices(part)
        (values,) = lanes.evaluate_anyhow(run, op.body, indices)
        result = updated(result, tuple(slice(span.start, span.stop) for span in part), values)
    return result


@handles("tensor.pad", mode=Mode.TRACKS)
def _pad(run: Interpreter, op: Op, source: Tracked, *dynamic: Any) -> Tracked:
    """A negative width crops."""
    rest = map(integer, dynamic)
    lows, highs = (
        mixed(op.attributes["static_low"], rest),
        mixed(op.attributes["static_high"], rest),
    )
    shape, kept, placed = [], [], []
    for axis, (low, size, high) in enumerate(zip(lows, source.shape, highs, strict=True)):
        left = size + min(low, 0) + min(high, 0)
        if left < 0:
            raise Fault(f"widths {low} and {high} crop more than the {size} of dimension {axis}")
        shape.append(low + size + high)
        kept.append(slice(max(-low, 0), max(-low, 0) + left))
        placed.append(slice(max(low, 0), max(low, 0) + left))
    require_fit(shape, op.result.type)
    check_shape(shape, run.dtype(op.result.type))
    result: Tracked = np.zeros(shape, run.dtype(op.result.type))
    result = updated(result, tuple(placed), moved(lambda array: array[tuple(kept)], source))
    for axis, inside in enumerate(placed):
        before = [range(part.start, part.stop) for part in placed[:axis]]
        for border in (range(inside.start), range(inside.stop, shape[axis])):
            result = _generated(run, op, result, (*before, border, *map(range, shape[axis + 1 :])))
    return result


def _coordinates(shape: Sequence[int], axes: Sequence[int], indices: Any) -> tuple[Any, ...]:
    """The index of the slices that `gather` and `scatter` move, in the order of their result."""
    batch = indices.shape[:-1]
    key: list[Any] = [
        grid.reshape((1,) * len(batch) + grid.shape) for grid in np.indices(shape, sparse=True)
    ]
    for column, axis in enumerate(axes):
        key[axis] = reshaped(moved(itemgetter((..., column)), indices), batch + (1,) * len(shape))
    return element_key(shape, key)


@handles("tensor.gather", mode=Mode.TRACKS)
def _gather(run: Interpreter, op: Op, source: Tracked, indices: Tracked) -> Tracked:
    axes = op.attributes["gather_dims"]
    key = _coordinates(source.shape, axes, indices)
    gathered = moved(lambda array: array[key], source)
    if op.result.type.rank == len(gathered.shape):
        return gathered
    dropped = tuple(len(indices.shape) - 1 + axis for axis in axes)
    return moved(lambda array: array.squeeze(dropped), gathered)


@handles("tensor.scatter", mode=Mode.OWNS)
def _scatter(run: Interpreter, op: Op, source: Tracked, target: Tracked, indices: Tracked) -> Any:
    key = _coordinates(target.shape, op.attributes["scatter_dims"], indices)
    return updated(target, key, reshaped(source, np.broadcast_shapes(*(k.shape for k in key))))
