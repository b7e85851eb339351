"""Legalise `torch.aten.constant_pad_nd`, and `torch.aten.pad` in constant mode."""

from ir.editor import Editor
from ir.model import Value
from ir.torch_ops import literal
from passes.pad.split import Arithmetic, Window, split, static
from passes.pad.widths import Pad, Size
from passes.torch_builder import TorchBuilder, vtensor

_INTEGER_OPS = {"add": "aten.add.int", "sub": "aten.sub.int", "max": "prim.max.int"}


class _Builder(TorchBuilder, Arithmetic):
    def emit(self, name: str, left: Size, right: Size) -> Value:
        return self.integer(_INTEGER_OPS[name], left, right)

    def assert_not_negative(self, value: Value, message: str) -> None:
        self.require(self.aten("ge.int", value, 0, type="!torch.bool"), message)


def legalize_torch(editor: Editor, pad: Pad) -> Value:
    build = _Builder(editor, pad.op)
    if pad.is_identity:
        return build.cast(pad.source, pad.op.result.type)
    windows = [split(pad, axis, build) for axis in pad.axes]
    type = vtensor(pad.shape, pad.source.type.element)
    given = pad.op.operands[-1]
    fill = 0 if literal(given) is None else given
    if pad.keeps_nothing:
        sizes = [window.extent(build) for window in windows]
        result = build.aten("new_full", pad.source, sizes, fill, None, None, None, None, type=type)
    else:
        result = _cropped(build, pad, windows)
        widths = [width for window in reversed(windows) for width in (window.low, window.high)]
        while widths[-2:] == [0, 0]:
            del widths[-2:]
        if widths:
            result = build.aten("constant_pad_nd", result, widths, fill, type=type)
    return build.cast(result, pad.op.result.type)


def _cropped(build: _Builder, pad: Pad, windows: list[Window]) -> Value:
    result, shape = pad.source, list(pad.source.type.shape)
    for axis, window in enumerate(windows):
        if pad.may_crop_axis(axis):
            shape[axis] = static(window.kept)
            end = build.compute("add", window.kept, window.offset)
            type = vtensor(tuple(shape), result.type.element)
            result = build.aten("slice.Tensor", result, axis, window.offset, end, 1, type=type)
    return result
