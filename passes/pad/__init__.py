"""Make every pad's widths non-negative, and every broadcast that depends on them explicit.

    %y = tensor.pad %x low[-2] high[3] ... : tensor<5xf32> to tensor<6xf32>

becomes

    %kept = tensor.extract_slice %x[2] [3] [1] : tensor<5xf32> to tensor<3xf32>
    %y = tensor.pad %kept low[0] high[3] ... : tensor<3xf32> to tensor<6xf32>
"""

from dataclasses import dataclass

from ir.model import Op, Value
from ir.torch_ops import LIST_MUTATORS
from passes.base import Pass, Rewriter
from passes.pad.broadcasts import make_broadcasts_explicit
from passes.pad.classes import RESIZING_OPS, describe, dimension_classes, is_notable, resolve
from passes.pad.stablehlo import legalize_stablehlo
from passes.pad.tensor import legalize_tensor
from passes.pad.torch import legalize_torch
from passes.pad.widths import PAD_OPS, Obstacle, Pad, read_pad

__all__ = ["LegalizePad", "dimension_classes", "resolve"]

_LITERALS = ("arith.constant", "torch.constant.", "torch.prim.ListConstruct")
_LEGALIZERS = {"tensor": legalize_tensor, "torch": legalize_torch, "stablehlo": legalize_stablehlo}


@dataclass(frozen=True)
class LegalizePad(Pass):
    """Turn negative pad widths into slices, and spell out the broadcasts that pads affect."""

    name = "legalize-pad"

    def run(self, rewriter: Rewriter) -> None:
        start = rewriter.start
        if "torch" not in start.dialects and not any(op.name in RESIZING_OPS for op in start.ops):
            return
        resized: set[Value] = set()
        ops = list(rewriter.root.walk())
        mutated = {op.operands[0] for op in ops if op.name in LIST_MUTATORS}
        for op in ops:
            if op.name in PAD_OPS and not mutated.isdisjoint(op.operands):
                cause = "its list of widths is changed at run time, so they are unknown"
                rewriter.decline(f"cannot legalise {op.label}: {cause}", op)
            elif op.name in PAD_OPS:
                resized.update(_legalize(rewriter, op))
            elif op.name in RESIZING_OPS and is_notable(op):
                rewriter.note(f"{op.label}: {describe(op)}", op)
                resized.add(op.result)
        if "torch" in start.dialects:
            make_broadcasts_explicit(rewriter, resized)


def _legalize(rewriter: Rewriter, op: Op) -> list[Value]:
    """Legalise one pad. Gives its source and its result, whose users may broadcast them."""
    try:
        pad = read_pad(op)
    except Obstacle as obstacle:
        rewriter.decline(f"cannot legalise {op.label}: {obstacle}", op)
        return []
    pad.check()
    if not pad.is_identity and not pad.may_crop:
        rewriter.note(f"{op.label} needs no change: {describe(op)}", op)
        return [pad.source, op.result]
    with rewriter.rewrite(f"{_action(pad)}: {describe(op)}", op):
        result = _LEGALIZERS[op.dialect](rewriter, pad)
        rewriter.replace(op.result, result)
        _erase(rewriter, op)
    return [pad.source, result]


def _erase(rewriter: Rewriter, op: Op) -> None:
    """Erase the pad, and the constants and lists that only it used."""
    producers = [value.producer for inner in op.walk() for value in inner.operands]
    rewriter.erase(op)
    for producer in producers:
        if producer and producer.block and _is_unused_literal(producer):
            _erase(rewriter, producer)


def _is_unused_literal(op: Op) -> bool:
    return op.name.startswith(_LITERALS) and not op.result.uses


def _action(pad: Pad) -> str:
    if pad.is_identity:
        return f"removed {pad.op.label}, as all its widths are 0"
    if pad.keeps_nothing:
        return f"{pad.op.label} keeps none of its input, so only the padding is left"
    if pad.is_static:
        return f"turned the negative widths of {pad.op.label} into a slice"
    return f"split {pad.op.label}, whose widths may be negative, into a slice and a pad"
