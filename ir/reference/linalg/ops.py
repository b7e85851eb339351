"""The handlers of the `linalg` dialect."""

from typing import Any

import numpy as np

from ir.errors import Fault, Unsupported
from ir.model import Op
from ir.reference.interpreter import Interpreter, integer
from ir.reference.limits import check_shape, spell_shape
from ir.reference.linalg.analysis import analyse
from ir.reference.linalg.nest import Nest
from ir.reference.linalg.repeats import compute_without_repeats
from ir.reference.ops.memrefs import contents, delivered
from ir.reference.registry import ANY_STRUCTURED_OP, Mode, handles
from ir.reference.shapes import Packing, loop_sizes, mixed, require_same
from ir.reference.unset import Partial, data_of, marked, moved, updated
from ir.scalar import convert
from ir.types import Array


@handles(ANY_STRUCTURED_OP, mode=Mode.TRACKS)
def _structured(run: Interpreter, op: Op, *operands: Any) -> list[Any]:
    analysis = run.once(analyse, op)
    view = analysis.view
    if len(view.body.arguments) != len(operands):
        raise Unsupported(f"the body of {op.name} does not take each operand")
    sizes = loop_sizes(view.maps, [operand.shape for operand in operands])
    if 0 in sizes:
        return list(operands[len(view.inputs) :])
    return compute_without_repeats(Nest(run, analysis, operands, sizes))


@handles("linalg.index", mode=Mode.TRACKS, lanewise=True)
def _index(run: Interpreter, op: Op) -> Any:
    return run.loop_indices[op.attributes["dim"]]


@handles("linalg.softmax", mode=Mode.TRACKS)
def _softmax(run: Interpreter, op: Op, source: Any, init: Any) -> Any:
    require_same(source.shape, init.shape)
    value, axis, type = contents(source), op.attributes["dimension"], op.operands[1].type
    scores = data_of(value).astype(np.promote_types(run.dtype(type), np.float32))
    scores -= np.fmax.reduce(scores, axis, keepdims=True, initial=-np.inf)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis, keepdims=True)
    unset = value.unset.any(axis, keepdims=True) if isinstance(value, Partial) else None
    return delivered(marked(convert(scores, type.element, run.wide), unset), init)


def _packing(op: Op, plain: Any, packed: Any, operands: tuple[Any, ...]) -> Packing:
    static = op.attributes["static_inner_tiles"]
    count = sum(size < 0 for size in static)
    tiles = mixed(static, map(integer, operands[len(operands) - count :]))
    require_same(tiles, packed.shape[len(plain.shape) :])
    return Packing.of(op, plain.shape, packed.shape)


@handles("linalg.pack", mode=Mode.TRACKS)
def _pack(run: Interpreter, op: Op, source: Any, init: Any, *rest: Any) -> Any:
    packing, value = _packing(op, source, init, rest), contents(source)
    if list(source.shape) != packing.padded:
        if not op.operand_groups()[2]:
            shapes = f"{spell_shape(source.shape)} does not fill {spell_shape(init.shape)}"
            raise Fault(f"{shapes}, and there is no padding value")
        check_shape(packing.padded, run.dtype(op.operands[0].type))
        padding = moved(lambda array: np.broadcast_to(array, packing.padded), rest[0])
        value = updated(padding, tuple(map(slice, source.shape)), value)
    return delivered(
        moved(lambda a: a.reshape(packing.split).transpose(packing.order), value), init
    )


@handles("linalg.unpack", mode=Mode.TRACKS)
def _unpack(run: Interpreter, op: Op, source: Any, init: Any, *rest: Any) -> Any:
    packing = _packing(op, init, source, rest)

    def unpacked(array: Array) -> Array:
        padded = array.transpose(np.argsort(packing.order)).reshape(packing.padded)
        return padded[tuple(map(slice, init.shape))]

    return delivered(moved(unpacked, contents(source)), init)
