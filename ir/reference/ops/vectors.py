"""The `vector` ops that vectorising linalg and affine loops leads to. A vector is an array."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ir.affine import AffineMap, Dim
from ir.errors import Unsupported
from ir.model import Op
from ir.reference.buffers import MemRef
from ir.reference.interpreter import Interpreter, integer
from ir.reference.linalg.analysis import Output
from ir.reference.linalg.reductions import accumulate
from ir.reference.ops import scalars, tensors
from ir.reference.registry import Mode, handles
from ir.reference.shapes import Slice, filled_shape, mixed
from ir.reference.unset import Tracked, as_dtype, data_of, moved, updated
from ir.scalar import Signature, convert
from ir.types import Array, Type

handles("vector.from_elements", mode=Mode.TRACKS)(tensors.from_elements)


def _shape(type: Type) -> list[int]:
    return filled_shape(type, ())


@handles("vector.broadcast", mode=Mode.TRACKS)
def _broadcast(run: Interpreter, op: Op, source: Tracked) -> Tracked:
    return tensors.spread(source, _shape(op.result.type))


@handles("vector.shape_cast", mode=Mode.TRACKS)
def _shape_cast(run: Interpreter, op: Op, source: Tracked) -> Tracked:
    return tensors.reshaped(source, _shape(op.result.type))


@handles("vector.transpose", mode=Mode.TRACKS)
def _transpose(run: Interpreter, op: Op, source: Tracked) -> Tracked:
    return moved(lambda array: array.transpose(op.attributes["permutation"]), source)


@handles("vector.step")
def _step(run: Interpreter, op: Op) -> Array:
    return convert(np.arange(*_shape(op.result.type)), op.result.type.element)


@handles("vector.create_mask", "vector.constant_mask")
def _create_mask(run: Interpreter, op: Op, *bounds: Any) -> Array:
    shape = _shape(op.result.type)
    ends = list(map(integer, bounds)) or op.attributes["mask_dim_sizes"]
    mask = np.zeros(shape or [1], bool)
    mask[tuple(slice(max(0, end)) for end in ends)] = True
    return mask.reshape(shape)


def _position(op: Op, shape: Sequence[int], dynamic: Sequence[Any]) -> tuple[Any, ...]:
    position = [np.int64(n) for n in mixed(op.attributes["static_position"], map(integer, dynamic))]
    return tensors.element_key(shape[: len(position)], position)


@handles("vector.extract", mode=Mode.TRACKS)
def _extract(run: Interpreter, op: Op, source: Tracked, *dynamic: Any) -> Tracked:
    return moved(lambda array: array[_position(op, source.shape, dynamic)], source)


@handles("vector.insert", mode=Mode.OWNS)
def _insert(run: Interpreter, op: Op, value: Tracked, target: Tracked, *dynamic: Any) -> Tracked:
    return updated(target, _position(op, target.shape, dynamic), value)


@handles("vector.extract_strided_slice", mode=Mode.TRACKS)
def _extract_slice(run: Interpreter, op: Op, source: Tracked) -> Tracked:
    part = Slice(*(op.attributes[name] for name in ("offsets", "sizes", "strides")))
    return moved(lambda array: array[part.key(array.shape[: len(part.sizes)])], source)


@handles("vector.insert_strided_slice", mode=Mode.OWNS)
def _insert_slice(run: Interpreter, op: Op, value: Tracked, target: Tracked) -> Tracked:
    sizes = [1] * (len(target.shape) - len(value.shape)) + list(value.shape)
    part = Slice(op.attributes["offsets"], sizes, [1] * len(sizes))
    return updated(target, part.key(target.shape), value)


@handles("vector.fma", mode=Mode.TRACKS)
def _fma(run: Interpreter, op: Op, *operands: Tracked) -> Tracked:
    return scalars.apply(run, "math.fma", op.result.type.element, operands)


class _Transfer:
    """Which elements of a tensor or memref a vector's lanes stand for, and which lanes count."""

    def __init__(self, op: Op, vector: Type, base: Any, starts: Sequence[Any], mask: Any) -> None:
        rank, self.shape = len(base.shape), _shape(vector)
        minor = AffineMap(rank, tuple(map(Dim, range(rank - vector.rank, rank))))
        results = op.attributes.get("permutation_map", minor).results
        axes = {r.position: lane for lane, r in enumerate(results) if isinstance(r, Dim)}
        promised = op.attributes.get("in_bounds", [True] * vector.rank)
        indices = [np.full(self.shape, integer(start)) for start in starts]
        self.active = np.ones(self.shape, bool)
        for axis, lane in axes.items():
            indices[axis] += np.indices(self.shape, sparse=True)[lane]
            if not promised[lane]:
                self.active &= indices[axis] < base.shape[axis]
        if mask is not None:  # A mask's dimensions are in the order of the base's.
            self.active &= _spread_over(data_of(mask), [axes[n] for n in sorted(axes)], vector.rank)
        self.key = tensors.element_key(base.shape, [index[self.active] for index in indices])


def _spread_over(array: Array, axes: Sequence[int], rank: int) -> Array:
    """Put each dimension of `array` at the given axis among `rank`."""
    others = [axis for axis in range(rank) if axis not in axes]
    return np.expand_dims(np.asarray(array).transpose(np.argsort(axes)), others)


def _read(transfer: _Transfer, base: Any, padding: Tracked) -> Tracked:
    key = transfer.key
    values = base.load(key) if isinstance(base, MemRef) else moved(lambda a: a[key], base)
    return updated(tensors.spread(padding, transfer.shape), transfer.active, values)


def _write(transfer: _Transfer, base: Any, vector: Tracked) -> Any:
    values = moved(lambda array: array[transfer.active] if transfer.key else array, vector)
    if isinstance(base, MemRef):
        return base.write(values, transfer.key)
    return updated(base, transfer.key, values)


@handles("vector.transfer_read", mode=Mode.PEEKS)
def _transfer_read(run: Interpreter, op: Op, base: Any, *rest: Any) -> Tracked:
    _, starts, (padding,), masks = run.operand_groups(op)
    mask = masks[0] if masks else _enclosing_mask(run, op)
    return _read(_Transfer(op, op.result.type, base, starts, mask), base, padding)


@handles("vector.transfer_write", mode=Mode.OWNS)
def _transfer_write(run: Interpreter, op: Op, vector: Tracked, base: Any, *rest: Any) -> Any:
    _, _, starts, masks = run.operand_groups(op)
    mask = masks[0] if masks else _enclosing_mask(run, op)
    return _write(_Transfer(op, op.operands[0].type, base, starts, mask), base, vector)


@handles("vector.load", "vector.maskedload", mode=Mode.TRACKS)
def _load(run: Interpreter, op: Op, base: MemRef, *rest: Any) -> Tracked:
    starts, masking = rest[: len(base.shape)], rest[len(base.shape) :]
    mask, padding = masking or (None, np.zeros((), run.dtype(op.result.type)))
    return _read(_Transfer(op, op.result.type, base, starts, mask), base, padding)


@handles("vector.store", mode=Mode.TRACKS)
def _store(run: Interpreter, op: Op, vector: Tracked, base: MemRef, *starts: Any) -> None:
    _write(_Transfer(op, op.operands[0].type, base, starts, None), base, vector)


@handles("vector.maskedstore", mode=Mode.TRACKS)
def _masked_store(run: Interpreter, op: Op, base: MemRef, *rest: Any) -> None:
    *starts, mask, vector = rest
    _write(_Transfer(op, op.operands[-1].type, base, starts, mask), base, vector)


_MASKABLE = ("transfer_read", "transfer_write", "multi_reduction", "reduction", "contract", "yield")


@handles("vector.mask", mode=Mode.OWNS)
def _mask(run: Interpreter, op: Op, mask: Any, *passed_through: Any) -> list[Any]:
    """The op inside looks the mask up."""
    if passed_through or op.body.ops[0].name.removeprefix("vector.") not in _MASKABLE:
        raise Unsupported(f"a masked {op.body.ops[0].name} cannot be run")
    return run.region(op.regions[0], [])


def _enclosing_mask(run: Interpreter, op: Op) -> Any:
    parent = op.parent
    return run.values[parent.operands[0]] if parent and parent.name == "vector.mask" else None


def _combine(
    run: Interpreter, op: Op, start: Tracked, terms: list[Tracked], axes: Sequence[int]
) -> Tracked:
    """Reduce terms into `start`, which has size 1 along the axes, by the op's `kind`."""
    type = op.result.type
    kind = re.findall(r"\w+", op.attributes.get("kind", "add"))[-1]
    suffix = "" if kind.startswith(("min", "max")) else "f" if type.is_float else "i"
    combiner = Signature(f"arith.{kind}{suffix}", (type.element,) * 2, (type.element,))
    sizes = np.broadcast_shapes(*(term.shape for term in terms))
    if len(terms) == 2 and kind != "add":
        terms = [
            scalars.apply(run, f"arith.mul{'f' if type.is_float else 'i'}", type.element, terms)
        ]
    if (mask := _enclosing_mask(run, op)) is not None:
        neutral = {"add": 0, "xor": 0, "mul": 1}.get(kind)  # The others are idempotent.
        idle = start if neutral is None else np.array(neutral, run.dtype(type))
        terms = [moved(np.where, mask, term, idle) for term in terms]
    output = Output((), combiner, tuple(axes))
    total = accumulate(output, start, terms, tuple(map(range, sizes)), sizes, run.wide)
    return moved(lambda array: array.squeeze(tuple(axes)), total)


@handles("vector.multi_reduction", mode=Mode.TRACKS)
def _multi_reduction(run: Interpreter, op: Op, source: Tracked, start: Tracked) -> Tracked:
    axes = sorted(op.attributes["reduction_dims"])
    return _combine(run, op, moved(lambda a: np.expand_dims(a, axes), start), [source], axes)


@handles("vector.reduction", mode=Mode.TRACKS)
def _reduction(run: Interpreter, op: Op, source: Tracked, start: Any = None) -> Tracked:
    if start is not None:
        return _combine(run, op, tensors.reshaped(start, [1]), [source], [0])
    if _enclosing_mask(run, op) is not None:
        raise Unsupported("a masked vector.reduction needs an accumulator to be run")
    first, rest = moved(lambda a: a[:1], source), moved(lambda a: a[1:], source)
    return _combine(run, op, first, [rest], [0]) if rest.shape[0] else tensors.reshaped(first, [])


@handles("vector.contract", mode=Mode.TRACKS)
def _contract(run: Interpreter, op: Op, *operands: Tracked) -> Tracked:
    maps, dtype = op.attributes["indexing_maps"], run.dtype(op.result.type)
    left, right, start = (
        moved(partial(_spread_over, axes=map.positions, rank=map.dims), as_dtype(x, dtype))
        for x, map in zip(operands, maps, strict=True)
    )
    kept = maps[2].positions
    axes = [loop for loop in range(maps[2].dims) if loop not in kept]
    total = _combine(run, op, start, [left, right], axes)
    return moved(lambda array: array.transpose([sorted(kept).index(n) for n in kept]), total)


@handles("vector.outerproduct", mode=Mode.TRACKS)
def _outer_product(
    run: Interpreter, op: Op, left: Tracked, right: Tracked, start: Any = None
) -> Any:
    type = op.result.type
    factors = [tensors.reshaped(left, [*left.shape, *[1] * len(right.shape)]), right]
    product = scalars.apply(run, f"arith.mul{'f' if type.is_float else 'i'}", type.element, factors)
    if start is None:
        return product
    first, second = (moved(lambda array: array[None], value) for value in (start, product))
    return _combine(run, op, first, [second], [0])
