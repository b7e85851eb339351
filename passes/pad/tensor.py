"""Legalise a `tensor.pad`."""

from collections.abc import Sequence

from ir.editor import Editor
from ir.model import Op, Value
from ir.types import Type, tensor_type
from passes.pad.split import Arithmetic, Window, split, static
from passes.pad.widths import Pad, Size
from passes.splice import fill_hole, hole

_ARITH = {"add": "arith.addi", "sub": "arith.subi", "max": "arith.maxsi"}


class TensorBuilder(Arithmetic):
    """Inserts `arith` and `tensor` ops in front of `before`."""

    def __init__(self, editor: Editor, before: Op) -> None:
        self._editor = editor
        self._before = before
        self._names: dict[Value, str] = {}
        self._constants: dict[int, Value] = {}

    def spell(self, *sizes: Size) -> str:
        """Numbers stay numbers, and each value gets a name that `insert` knows."""
        return ", ".join(
            "%" + self._names.setdefault(size, f"v{len(self._names)}")
            if isinstance(size, Value)
            else str(size)
            for size in sizes
        )

    def insert(self, text: str, type: Type | str | None) -> list[Value]:
        uses = {name: value for value, name in self._names.items()}
        text, gives = (f"%new = {text}", {"new": type}) if type else (text, {})
        return self._editor.insert(text, before=self._before, uses=uses, gives=gives)

    def index(self, size: Size) -> Value:
        if isinstance(size, Value):
            return size
        if size not in self._constants:
            (self._constants[size],) = self.insert(f"arith.constant {size} : index", "index")
        return self._constants[size]

    def emit(self, name: str, left: Size, right: Size) -> Value:
        operands = self.spell(self.index(left), self.index(right))
        return self.insert(f"{_ARITH[name]} {operands} : index", "index")[0]

    def size(self, tensor: Value, axis: int) -> Size:
        if (known := tensor.type.shape[axis]) is not None:
            return known
        operands = self.spell(tensor, self.index(axis))
        return self.insert(f"tensor.dim {operands} : {tensor.type}", "index")[0]

    def assert_not_negative(self, value: Value, message: str) -> None:
        (fits,) = self.insert(f"arith.cmpi sge, {self.spell(value, self.index(0))} : index", "i1")
        self.insert(f'cf.assert {self.spell(fits)}, "{message}"', None)

    def slice(self, source: Value, offsets: Sequence[Size], sizes: Sequence[Size]) -> Value:
        type = tensor_type(tuple(map(static, sizes)), source.type.element)
        if 0 in sizes:  # The verifier wants even an empty slice to start inside its source.
            dynamic = (size for size in sizes if isinstance(size, Value))
            return self.insert(f"tensor.empty({self.spell(*dynamic)}) : {type}", type)[0]
        lists = (self.spell(*offsets), self.spell(*sizes), self.spell(*[1] * type.rank))
        where = " ".join(f"[{items}]" for items in lists)
        text = f"tensor.extract_slice {self.spell(source)}{where} : {source.type} to {type}"
        return self.insert(text, type)[0]

    def cast(self, value: Value, type: Type) -> Value:
        if value.type == type:
            return value
        return self.insert(f"tensor.cast {self.spell(value)} : {value.type} to {type}", type)[0]


def legalize_tensor(editor: Editor, pad: Pad) -> Value:
    build = TensorBuilder(editor, pad.op)
    result = pad.source
    if not pad.is_identity:
        windows = [split(pad, axis, build) for axis in pad.axes]
        if pad.keeps_nothing:
            result = _only_padding(editor, build, pad, windows)
        else:
            result = build.slice(result, [w.offset for w in windows], [w.kept for w in windows])
            if "nofold" in pad.op.attributes or any(w.low != 0 or w.high != 0 for w in windows):
                result = _padded(editor, build, pad, result, windows)
    return build.cast(result, pad.op.result.type)


def _padded(
    editor: Editor, build: TensorBuilder, pad: Pad, kept: Value, windows: list[Window]
) -> Value:
    low, high = build.spell(*(w.low for w in windows)), build.spell(*(w.high for w in windows))
    nofold = "nofold" if "nofold" in pad.op.attributes else ""
    type = tensor_type(pad.shape, kept.type.element)
    head = f"tensor.pad {build.spell(kept)} {nofold} low[{low}] high[{high}]"
    (result,) = build.insert(f"{head} {_region(pad)} : {kept.type} to {type}", type)
    return _with_body(editor, result, pad.op)


def _only_padding(editor: Editor, build: TensorBuilder, pad: Pad, windows: list[Window]) -> Value:
    type = tensor_type(pad.shape, pad.source.type.element)
    dynamic = [build.index(windows[a].extent(build)) for a in pad.axes if type.shape[a] is None]
    text = f"tensor.generate {build.spell(*dynamic)} {_region(pad)} : {type}"
    return _with_body(editor, build.insert(text, type)[0], pad.op)


def _region(pad: Pad) -> str:
    """The old body is reused as it is: its indices are the result's, and those do not move."""
    indices = [f"%i{axis}" for axis in pad.axes]
    arguments = ", ".join(f"{index}: index" for index in indices)
    ending = f"tensor.yield %fill : {pad.source.type.element}"
    return f"{{\n^bb0({arguments}):\n{hole('%fill', indices, pad.op.body)}\n{ending}\n}}"


def _with_body(editor: Editor, result: Value, old: Op) -> Value:
    assert result.producer is not None
    fill_hole(editor, result.producer, old.body)
    return result
