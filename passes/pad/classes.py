"""Class each dimension that a pad, a concatenation or a slice produces.

A dimension of size 1 is a *broadcast*: an element-wise user may stretch it. Any other size is
an *iteration*. Where only the run can tell which, it is *symbolic*.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

from ir.errors import Fault, InputError, Unsupported
from ir.functions import FUNCTION_OPS, Function
from ir.model import Op
from ir.torch_ops import literal
from ir.types import Array, Shape
from passes.pad.widths import PAD_OPS, Obstacle, Pad, read_pad

DimensionClass = Literal["broadcast", "iteration", "symbolic"]

_TORCH_AXIS_OPS = ("torch.aten.cat", "torch.aten.slice.Tensor", "torch.aten.narrow")
_JOINS = {"tensor.concat": "dim", "stablehlo.concatenate": "dimension"}
_SLICES = ("tensor.extract_slice", "stablehlo.slice", "stablehlo.dynamic_slice")
RESIZING_OPS = frozenset({*PAD_OPS, *_TORCH_AXIS_OPS, *_JOINS, *_SLICES})


def classify(size: int | None) -> DimensionClass:
    if size is None:
        return "symbolic"
    return "broadcast" if size == 1 else "iteration"


def dimension_classes(op: Op) -> tuple[DimensionClass, ...]:
    """The class of each dimension of a pad's, cat's or slice's result; empty for other ops."""
    if op.name not in RESIZING_OPS or _is_tile(op):
        return ()
    return tuple(map(classify, _shape(op)))


def describe(op: Op) -> str:
    """Such as `dimension 0 is broadcast (5 - 2 - 2 = 1)`."""
    pad = _as_pad(op)
    parts = []
    for axis, size in enumerate(_shape(op)):
        detail = _sum(pad, axis) if pad else ""
        detail += "known only at run time" if size is None else str(size)
        parts.append(f"dimension {axis} is {classify(size)} ({detail})")
    return ", ".join(parts) or "it has no dimensions"


def is_notable(op: Op) -> bool:
    """Whether a cat or a slice resizes a dimension to one that is, or may be, a broadcast."""
    classes = dimension_classes(op)
    return any(classes[axis] != "iteration" for axis in _resized_axes(op)) if classes else False


def resolve(function: Function, inputs: Sequence[Array]) -> list[tuple[Op, str]]:
    """What each symbolic dimension turns out to be on these inputs, as far as the run gets."""
    from ir.reference import run

    *_, root = function.op.ancestors()
    watched = {op for op in root.walk() if _is_worth_resolving(op)}
    found: dict[tuple[Op, str], None] = {}

    def observe(op: Op, operands: Any, results: Any) -> None:
        if op in watched:
            for axis, kind in enumerate(dimension_classes(op)):
                size = results[0].shape[axis]
                if kind == "symbolic":
                    text = f"symbolic dimension {axis} of {op.label} is {classify(size)} ({size})"
                    found[op, text] = None

    if watched:
        with suppress(Fault, Unsupported):
            run(function, inputs, observer=observe)
    return list(found)


def _is_worth_resolving(op: Op) -> bool:
    return "symbolic" in dimension_classes(op) and (op.name in PAD_OPS or is_notable(op))


def _is_tile(op: Op) -> bool:
    """A slice inside a loop walks over its source; nothing broadcasts it."""
    in_function = op.parent is not None and op.parent.name in FUNCTION_OPS
    return op.name == "tensor.extract_slice" and not in_function


def _as_pad(op: Op) -> Pad | None:
    with suppress(Obstacle, InputError):
        return read_pad(op) if op.name in PAD_OPS else None
    return None


def _shape(op: Op) -> Shape:
    pad = _as_pad(op)
    return pad.shape if pad else op.result.type.shape


def _sum(pad: Pad, axis: int) -> str:
    widths = [width for width in (pad.low[axis], pad.high[axis]) if isinstance(width, int)]
    if pad.extent(axis) is None or not any(widths):
        return ""
    terms = (f"{'-' if width < 0 else '+'} {abs(width)}" for width in widths)
    return f"{pad.spread(axis)} {' '.join(terms)} = "


def _resized_axes(op: Op) -> Sequence[int]:
    shape = op.result.type.shape
    if op.name in _JOINS:
        return [op.attributes[_JOINS[op.name]]]
    if op.name in _TORCH_AXIS_OPS:
        axis = literal(op.operands[1])
        valid = isinstance(axis, int) and -len(shape) <= axis < len(shape)
        return [axis] if valid else range(len(shape))
    source = op.operands[0].type.shape
    if len(source) != len(shape):
        return range(len(shape))
    return [axis for axis, size in enumerate(shape) if size is None or size != source[axis]]
