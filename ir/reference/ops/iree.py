"""IREE's wrappers: `util`, `flow`, `hal` and `check`. Most only pass a tensor along."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ir.errors import Fault, Unsupported
from ir.model import Op
from ir.reference.checks import CHECK_OPS, Check, evaluate_check
from ir.reference.interpreter import Interpreter, integer
from ir.reference.ops import control, scalars, tensors
from ir.reference.registry import Mode, handles
from ir.reference.shapes import Slice, filled_shape, require_fit
from ir.reference.unset import (
    Partial,
    Tracked,
    any_unset,
    data_of,
    marked,
    mask_of,
    moved,
    settled,
    updated,
)
from ir.scalar import Signature, convert
from ir.types import Array, bits_of

_CONSTANTS = ("util.unfoldable_constant", "flow.tensor.constant", "flow.tensor.dynamic_constant")
handles(*_CONSTANTS, mode=Mode.TRACKS)(scalars.constant)
handles("util.call", mode=Mode.OWNS)(control.call)
handles("flow.tensor.empty", "flow.tensor.alloca", mode=Mode.TRACKS)(tensors.empty)
handles("flow.tensor.splat", mode=Mode.TRACKS)(tensors.splat)
handles("hal.buffer_view.rank", mode=Mode.PEEKS)(tensors.rank)


@handles("util.optimization_barrier", "util.assume.int", "hal.tensor.barrier", mode=Mode.OWNS)
@handles("hal.tensor.export", "hal.tensor.alias", "hal.tensor.transients", mode=Mode.OWNS)
@handles("flow.tensor.clone", "flow.tensor.tie_shape", "flow.tensor.barrier", mode=Mode.OWNS)
@handles("flow.tensor.transfer", "flow.dispatch.tie_shape", "util.cast", mode=Mode.OWNS)
@handles("iree_tensor_ext.compute_barrier.start", mode=Mode.OWNS)
@handles("iree_tensor_ext.compute_barrier.end", "flow.tensor.encode", mode=Mode.OWNS)
@handles("iree_encoding.set_encoding", "iree_encoding.unset_encoding", mode=Mode.OWNS)
@handles(
    "iree_tensor_ext.dispatch.workload.ordinal", "util.numeric.optional_narrow", mode=Mode.OWNS
)
def _pass_along(run: Interpreter, op: Op, *operands: Any) -> list[Any]:
    return list(operands[: len(op.results)])


@handles("flow.tensor.trace", "hal.buffer_view.trace", "hal.fence.signal", mode=Mode.PEEKS)
@handles("hal.devices.get", "hal.fence.create", "hal.fence.join", "util.null", mode=Mode.PEEKS)
def _no_data(run: Interpreter, op: Op, *operands: Any) -> None:
    """Nothing runs at the same time here, so a fence or a device holds nothing."""


@handles("hal.fence.await", mode=Mode.PEEKS)
def _await(run: Interpreter, op: Op, *operands: Any) -> Any:
    return np.int32(0)


@handles("hal.tensor.import", mode=Mode.TRACKS)
def _import(run: Interpreter, op: Op, view: Any, *unused: Any) -> Any:
    if view is None:
        raise Unsupported("the imported buffer has no contents")
    type = op.result.type
    exporter = op.operands[0].producer
    if exporter and exporter.name == "hal.tensor.export" and _reinterprets(exporter, op):
        raise Unsupported("a tensor that is exported, then imported as another type, cannot be run")
    require_fit(view.shape, type)
    if type.is_integer:  # The caller's integers may have another sign.
        return marked(convert(data_of(view), type.element), any_unset([view]))
    return view


def _reinterprets(exporter: Op, importer: Op) -> bool:
    source, target = exporter.operands[0].type, importer.result.type
    return (source.element, source.rank) != (target.element, target.rank)


@handles("hal.buffer_view.dim", mode=Mode.PEEKS)
def _buffer_view_dim(run: Interpreter, op: Op, view: Any) -> Any:
    return tensors.dim(run, op, view, op.attributes["index"])


@handles("util.align", lanewise=True)
def _align(run: Interpreter, op: Op, value: Array, alignment: Array) -> Any:
    return (value + alignment - 1) & ~(alignment - 1)


@handles(*CHECK_OPS, mode=Mode.TRACKS)
def _check(run: Interpreter, op: Op, *operands: Any) -> None:
    values = [settled(operand) for operand in operands if operand is not None]
    if any(isinstance(value, Partial) for value in values):
        message = f"{op.name}: some elements are unset"
        run.checks.append(Check(op.source, False, message, is_unset=True))
    else:
        run.checks.append(evaluate_check(op, values))


def _result_shape(op: Op, operands: Sequence[Any]) -> list[int]:
    """For the ops whose last operands are their result's dynamic sizes."""
    count = op.result.type.shape.count(None)
    return filled_shape(op.result.type, map(integer, operands[len(operands) - count :]))


@handles("flow.tensor.reshape", mode=Mode.TRACKS)
def _reshape(run: Interpreter, op: Op, source: Tracked, *sizes: Any) -> Tracked:
    return tensors.reshaped(source, _result_shape(op, sizes))


@handles("flow.tensor.bitcast", "iree_tensor_ext.bitcast", mode=Mode.TRACKS)
def _bitcast(run: Interpreter, op: Op, source: Tracked, *sizes: Any) -> Tracked:
    """The elements may change width. They are packed with the least significant bits first."""
    old, new = op.operands[0].type.element, op.result.type.element
    if max(bits_of(old), bits_of(new)) > 64:
        raise Unsupported("elements of more than 64 bits cannot be reinterpreted")
    if data_of(source).size * bits_of(old) % bits_of(new):
        raise Fault(f"the {old} elements do not fill a whole number of {new}")
    to_bits = Signature("arith.bitcast", (old,), (f"ui{bits_of(old)}",)).numpy(run.wide)
    from_bits = Signature("arith.bitcast", (f"ui{bits_of(new)}",), (new,)).numpy(run.wide)
    data = _regrouped(to_bits(data_of(source))[0], bits_of(old), bits_of(new))
    unset = None
    if isinstance(source, Partial):
        unset = np.repeat(mask_of(source), bits_of(old)).reshape(-1, bits_of(new)).any(axis=1)
    return tensors.reshaped(marked(from_bits(data)[0], unset), _result_shape(op, sizes))


def _regrouped(words: Array, old: int, new: int) -> Array:
    octets = np.ascontiguousarray(words).reshape(-1, 1).view(np.uint8)
    bits = np.unpackbits(octets, axis=1, count=old, bitorder="little").reshape(-1, new)
    packed = np.packbits(bits, axis=1, bitorder="little")
    return np.pad(packed, ((0, 0), (0, 8 - packed.shape[1]))).view(np.uint64).reshape(-1)


@handles("flow.tensor.load", mode=Mode.PEEKS)
def _load(run: Interpreter, op: Op, source: Tracked, *rest: Any) -> Any:
    return tensors.extract(run, op, source, *rest[len(rest) - len(source.shape) :])


@handles("flow.tensor.store", mode=Mode.OWNS)
def _store(run: Interpreter, op: Op, value: Tracked, target: Tracked, *rest: Any) -> Tracked:
    indices = rest[len(rest) - len(target.shape) :]
    return updated(target, tensors.element_key(target.shape, indices), value)


@handles("flow.tensor.slice", mode=Mode.TRACKS)
def _slice(run: Interpreter, op: Op, source: Tracked, *rest: Any) -> Tracked:
    _, _, starts, sizes, _ = run.operand_groups(op)
    part = Slice(list(map(integer, starts)), list(map(integer, sizes)), [1] * len(sizes))
    key = part.key(source.shape)
    return moved(lambda array: array[key], source)


@handles("flow.tensor.update", mode=Mode.OWNS)
def _update(run: Interpreter, op: Op, target: Tracked, *rest: Any) -> Tracked:
    _, _, starts, (update,), _ = run.operand_groups(op)
    part = Slice([integer(start) for start in starts], update.shape, [1] * len(starts))
    return updated(target, part.key(target.shape), update)
