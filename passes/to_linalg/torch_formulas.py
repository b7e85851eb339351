"""Short formulas for torch ops whose stock lowering is missing, invalid or inexact.

Each gives the op's new result, or None to leave it to the stock lowering.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ir.errors import Unsupported
from ir.model import Op, Value
from ir.torch_ops import list_items, literal
from ir.types import Type
from passes.torch_builder import TorchBuilder, vtensor


def _renamed(name: str, build: TorchBuilder, op: Op) -> Value:
    return build.aten(name, *op.operands, type=op.result.type)


def _negate(build: TorchBuilder, op: Op) -> Value | None:
    """The stock lowering negates an integer as an f32."""
    type = op.result.type
    return build.aten("mul.Scalar", op.operands[0], -1, type=type) if type.is_integer else None


def _integer_power(build: TorchBuilder, op: Op) -> Value | None:
    """By squaring."""
    x, exponent, type = op.operands[0], literal(op.operands[1]), op.result.type
    if not type.is_integer or not isinstance(exponent, int) or exponent < 1:
        return None
    power = x = build.convert(x, type.element)
    for bit in f"{exponent:b}"[1:]:
        power = build.aten("mul.Tensor", power, power, type=type)
        if bit == "1":
            power = build.aten("mul.Tensor", power, x, type=type)
    return power


def _log_sigmoid(build: TorchBuilder, op: Op) -> Value:
    """`min(x, 0) - log1p(exp(-abs(x)))`, which cannot underflow as `log(sigmoid(x))` does."""
    aten = partial(build.aten, type=op.result.type)
    (x,) = op.operands
    rest = aten("log1p", aten("exp", aten("neg", aten("abs", x))))
    return aten("sub.Tensor", aten("clamp", x, None, 0.0), rest, 1)


def _add_combined(name: str, build: TorchBuilder, op: Op) -> Value:
    """`addcmul` and `addcdiv`, whose stock form is invalid when the operands broadcast."""
    x, a, b, factor = op.operands
    type = op.result.type
    a_shape, b_shape = ((1,) * (type.rank - v.type.rank) + v.type.shape for v in (a, b))
    shape = tuple(m if n == 1 else n for n, m in zip(a_shape, b_shape, strict=True))
    rank = max(a.type.rank, b.type.rank)
    combined = build.aten(name, a, b, type=vtensor(shape[type.rank - rank :], type.element))
    return build.aten("add.Tensor", x, combined, factor, type=type)


def _rms_norm(build: TorchBuilder, op: Op) -> Value | None:
    """Spell out PyTorch's default epsilon; the stock lowering adds none."""
    *operands, eps = op.operands
    if literal(eps) is not None:
        return None
    default = float(np.finfo(np.float64 if op.result.type.element == "f64" else np.float32).eps)
    return build.aten("rms_norm", *operands, default, type=op.result.type)


def _squeeze(build: TorchBuilder, op: Op) -> Value | None:
    """One axis at a time, the last first."""
    x, dims = op.operands[0], list_items(op.operands[1])
    axes = [literal(dim) for dim in dims or ()]
    if dims is None or not all(isinstance(axis, int) for axis in axes):
        return None
    for axis in reversed(range(rank := x.type.rank)):
        if x.type.shape[axis] == 1 and (axis in axes or axis - rank in axes):
            type = vtensor((*x.type.shape[:axis], *x.type.shape[axis + 1 :]), x.type.element)
            x = build.aten("squeeze.dim", x, axis, type=type)
    return x if x.type.rank == op.result.type.rank else None


def _scalar_fmod(build: TorchBuilder, op: Op) -> Value:
    x, type = op.operands[0], op.result.type
    x = build.convert(x, type.element)
    divisor = build.aten("full_like", x, op.operands[1], *[None] * 5, type=type)
    return build.aten("fmod.Tensor", x, divisor, type=type)


def _circular_pad(build: TorchBuilder, op: Op) -> Value | None:
    """Join the end of each axis, all of it, and its start."""
    if literal(op.operands[2]) != "circular":
        return None
    widths = [literal(item) for item in list_items(op.operands[1]) or ()]
    if not widths or not all(isinstance(width, int) and width >= 0 for width in widths):
        raise Unsupported("a circular pad is lowered only with literal widths from 0 up", op.source)
    x = op.operands[0]
    axes = reversed(range(x.type.rank))
    for axis, low, high in zip(axes, widths[0::2], widths[1::2], strict=False):
        parts = [*_edge(build, x, axis, -low, low), x, *_edge(build, x, axis, 0, high)]
        type = _resized(x, axis, op.result.type.shape[axis])
        x = build.aten("cat", build.tensors(parts), axis, type=type)
    return x


def _edge(build: TorchBuilder, x: Value, axis: int, start: int, size: int) -> list[Value]:
    if not size:
        return []
    end = None if start < 0 else size
    return [build.aten("slice.Tensor", x, axis, start, end, 1, type=_resized(x, axis, size))]


def _resized(x: Value, axis: int, size: int | None) -> Type:
    return vtensor((*x.type.shape[:axis], size, *x.type.shape[axis + 1 :]), x.type.element)


FORMULAS: dict[str, Callable[[TorchBuilder, Op], Value | None]] = {
    "torch.aten.__and__.Tensor": partial(_renamed, "bitwise_and.Tensor"),
    "torch.aten.__or__.Tensor": partial(_renamed, "bitwise_or.Tensor"),
    "torch.aten.__xor__.Tensor": partial(_renamed, "bitwise_xor.Tensor"),
    "torch.aten.addcdiv": partial(_add_combined, "div.Tensor"),
    "torch.aten.addcmul": partial(_add_combined, "mul.Tensor"),
    "torch.aten.fmod.Scalar": _scalar_fmod,
    "torch.aten.log_sigmoid": _log_sigmoid,
    "torch.aten.neg": _negate,
    "torch.aten.pad": _circular_pad,
    "torch.aten.pow.Tensor_Scalar": _integer_power,
    "torch.aten.rms_norm": _rms_norm,
    "torch.aten.squeeze.dims": _squeeze,
}
