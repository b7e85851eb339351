"""Spell out the type conversions that torch-mlir's lowering would get wrong."""

import numpy as np

from ir.editor import Editor
from ir.model import Op
from ir.torch_ops import BROADCASTING_OPS, aten_ops, list_items, literal
from passes.torch_builder import TorchBuilder, vtensor

_SCALAR_COMPARISONS = aten_ops("eq.Scalar ne.Scalar lt.Scalar le.Scalar gt.Scalar ge.Scalar")
_READ_THE_SIGN = BROADCASTING_OPS | _SCALAR_COMPARISONS | aten_ops("""
    add.Scalar sub.Scalar rsub.Scalar mul.Scalar div.Scalar div.Scalar_mode floor_divide.Scalar
    remainder.Scalar fmod.Scalar pow.Tensor_Scalar abs sign relu clamp clamp_min clamp_max
    max min amax amin max.dim min.dim argmax argmin sum sum.dim_IntList prod prod.dim_int
    mean mean.dim cumsum cumprod sort topk
""")  # fmt: skip


def spell_out_conversions(editor: Editor) -> None:
    for op in list(editor.root.walk()):
        if op.name in _READ_THE_SIGN and any(value.type.element == "ui8" for value in op.operands):
            _widen_bytes(editor, op)
        elif op.name in _SCALAR_COMPARISONS:
            _round_scalar(editor, op)
        elif op.name in ("torch.aten.cat", "torch.aten.stack"):
            _promote_parts(editor, op)


def _widen_bytes(editor: Editor, op: Op) -> None:
    """The lowering often reads a uint8 as signed. An int16 holds it either way."""
    for position, value in enumerate(list(op.operands)):
        if value.type.element == "ui8":
            editor.set_operand(op, position, TorchBuilder(editor, op).convert(value, "si16"))
    for result in op.results:
        if result.type.element == "ui8" and op.next:
            editor.set_type(result, vtensor(result.type.shape, "si16"))
            editor.replace(result, TorchBuilder(editor, op.next).convert(result, "ui8"))


def _round_scalar(editor: Editor, op: Op) -> None:
    """PyTorch compares in the tensor's precision, so `float32(0.1) > 0.1` is false."""
    type, number = op.operands[0].type, literal(op.operands[1])
    if type.is_float and isinstance(number, float):
        with np.errstate(over="ignore"):
            rounded = float(np.array(number).astype(type.dtype))
        if np.isfinite(rounded) and rounded != number:
            editor.set_operand(op, 1, TorchBuilder(editor, op).value(rounded))


def _promote_parts(editor: Editor, op: Op) -> None:
    parts, element = list_items(op.operands[0]) or [], op.result.type.element
    if element and element != "ui8" and any(part.type.element == "ui8" for part in parts):
        build = TorchBuilder(editor, op)
        editor.set_operand(op, 0, build.tensors([build.convert(part, element) for part in parts]))
