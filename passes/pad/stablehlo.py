"""Legalise a `stablehlo.pad`. Its widths are always literal."""

from collections.abc import Sequence
from typing import cast

from ir.editor import Editor
from ir.model import Value
from ir.types import Type, tensor_type
from passes.pad.tensor import TensorBuilder
from passes.pad.widths import Pad, Size


def legalize_stablehlo(editor: Editor, pad: Pad) -> Value:
    build = TensorBuilder(editor, pad.op)
    if pad.is_identity:
        result = pad.source
    elif pad.keeps_nothing and None not in pad.shape:
        fill, type = pad.op.operands[1], tensor_type(pad.shape, pad.source.type.element)
        text = (
            f"stablehlo.broadcast_in_dim {build.spell(fill)}, dims = [] : ({fill.type}) -> {type}"
        )
        (result,) = build.insert(text, type)
    elif _crops_whole_elements(pad):
        result = _padded(build, pad, _cropped(build, pad, pad.source))
    else:
        result = _cropped(build, pad, _padded(build, pad, pad.source))
    return build.cast(result, pad.op.result.type)


def _crops_whole_elements(pad: Pad) -> bool:
    """Otherwise a crop may end in interior padding, or in the other side's, so it comes last."""
    cropped = (axis for axis in pad.axes if pad.may_crop_axis(axis))
    return all(not pad.interior[axis] and (pad.most_kept(axis) or 0) > 0 for axis in cropped)


def _cropped(build: TensorBuilder, pad: Pad, source: Value) -> Value:
    starts, tails = _positive(pad.low, sign=-1), _positive(pad.high, sign=-1)
    sizes = [build.compute("sub", build.size(source, a), starts[a] + tails[a]) for a in pad.axes]
    if not source.type.is_static:
        return build.slice(source, starts, sizes)
    shape = cast(list[int], sizes)
    ranges = ", ".join(f"{start}:{start + size}" for start, size in zip(starts, shape, strict=True))
    type = tensor_type(tuple(shape), source.type.element)
    text = f"stablehlo.slice {build.spell(source)} [{ranges}] : ({source.type}) -> {type}"
    return build.insert(text, type)[0]


def _padded(build: TensorBuilder, pad: Pad, source: Value) -> Value:
    low, high, fill = _positive(pad.low), _positive(pad.high), pad.op.operands[1]
    if not any((*low, *high, *pad.interior)):
        return source
    type = _grown(source.type, low, high, pad.interior)
    widths = f"low = {low}, high = {high}, interior = {list(pad.interior)}"
    types = f"({source.type}, {fill.type}) -> {type}"
    return build.insert(f"stablehlo.pad {build.spell(source, fill)}, {widths} : {types}", type)[0]


def _grown(type: Type, low: list[int], high: list[int], interior: Sequence[int]) -> Type:
    sizes = (
        None if size is None else size + low[axis] + high[axis] + max(size - 1, 0) * interior[axis]
        for axis, size in enumerate(type.shape)
    )
    return tensor_type(tuple(sizes), type.element)


def _positive(widths: Sequence[Size], sign: int = 1) -> list[int]:
    return [max(sign * cast(int, width), 0) for width in widths]
