"""Keep gather and scatter in bounds, as StableHLO requires and IREE's lowering does not."""

from collections.abc import Sequence

from ir.editor import Editor
from ir.model import Op, Value
from ir.stablehlo_ops import DimensionNumbers
from ir.types import Type, tensor_type
from passes.to_linalg.stablehlo_forms import window_axes


def bound_indices(editor: Editor) -> None:
    for op in list(editor.root.walk()):
        if op.name == "stablehlo.gather":
            _bound_gather(editor, op)
        elif op.name == "stablehlo.scatter":
            _bound_scatter(editor, op)


def _bound_gather(editor: Editor, op: Op) -> None:
    """A slice that would overhang the operand is moved back inside."""
    numbers = DimensionNumbers(op.attributes["dimension_numbers"])
    sizes = _static_sizes(op.operands[0], numbers["start_index_map"])
    if sizes:
        last = [size - op.attributes["slice_sizes"][axis] for axis, size in sizes.items()]
        _adjust(editor, op, 1, numbers, {"maximum": [0] * len(last), "minimum": last})


def _bound_scatter(editor: Editor, op: Op) -> None:
    """An update outside the operand is dropped: here it lands in a margin that is cut off again."""
    numbers = DimensionNumbers(op.attributes["scatter_dimension_numbers"])
    count, type = len(op.results), op.operands[0].type
    sizes = _static_sizes(op.operands[0], numbers["scatter_dims_to_operand_dims"])
    window = {axis: op.operands[-1].type.shape[source] for axis, source in window_axes(op).items()}
    if not sizes or not type.is_static or None in window.values():
        return
    margins = [(window.get(axis) or 1) if axis in sizes else 0 for axis in range(type.rank)]
    steps = {
        "maximum": [-margins[axis] for axis in sizes],
        "minimum": list(sizes.values()),
        "add": [margins[axis] for axis in sizes],
    }
    _adjust(editor, op, count, numbers, steps)
    for position, result in enumerate(op.results):
        editor.set_operand(op, position, _with_margins(editor, op.operands[position], margins, op))
        narrow = result.type
        editor.set_type(result, _grown(narrow, margins))
        editor.replace(result, _without_margins(editor, result, margins, narrow, op))


def _static_sizes(operand: Value, axes: Sequence[int]) -> dict[int, int]:
    """The size along each indexed axis; nothing if one of them is dynamic or 0."""
    sizes = {axis: operand.type.shape[axis] or 0 for axis in axes}
    return sizes if all(sizes.values()) else {}


def _adjust(
    editor: Editor, op: Op, position: int, numbers: DimensionNumbers, steps: dict[str, list[int]]
) -> None:
    """Apply each binary op to the indices, with one number for each component of their vectors."""
    indices = op.operands[position]
    (axis,) = numbers["index_vector_dim"] or [0]
    element = indices.type.element if indices.type.element == "i32" else "i64"
    type = tensor_type(indices.type.shape, element)
    lines = [f"%step0 = stablehlo.convert %indices : ({indices.type}) -> {type}"]
    for step, (name, vector) in enumerate(steps.items(), 1):
        if len(vector) == 1:
            values, bound, placement = str(vector[0]), tensor_type((), element), ""
        else:
            values, bound = str(vector), tensor_type((len(vector),), element)
            placement = f"{{broadcast_dimensions = array<i64: {axis}>}}"
        lines += [
            f"%bound{step} = stablehlo.constant dense<{values}> : {bound}",
            f"%step{step} = chlo.broadcast_{name} %step{step - 1}, %bound{step} {placement}",
            f": ({type}, {bound}) -> {type}",
        ]
    uses, gives = {"indices": indices}, {f"step{len(steps)}": type}
    (bounded,) = editor.insert("\n".join(lines), before=op, uses=uses, gives=gives)
    editor.set_operand(op, position, bounded)


def _grown(type: Type, margins: list[int]) -> Type:
    sizes = zip(type.shape, margins, strict=True)
    return tensor_type(tuple((size or 0) + 2 * margin for size, margin in sizes), type.element)


def _with_margins(editor: Editor, value: Value, margins: list[int], before: Op) -> Value:
    scalar, type = tensor_type((), value.type.element), _grown(value.type, margins)
    text = f"""
        %false = stablehlo.constant dense<false> : tensor<i1>
        %zero = stablehlo.convert %false : (tensor<i1>) -> {scalar}
        %wide = stablehlo.pad %value, %zero, low = {margins}, high = {margins},
            interior = {[0] * type.rank} : ({value.type}, {scalar}) -> {type}
    """
    return editor.insert(text, before=before, uses={"value": value}, gives={"wide": type})[0]


def _without_margins(editor: Editor, value: Value, margins: list[int], type: Type, op: Op) -> Value:
    assert op.next is not None
    sizes = zip(type.shape, margins, strict=True)
    ranges = ", ".join(f"{margin}:{margin + (size or 0)}" for size, margin in sizes)
    text = f"%cut = stablehlo.slice %value [{ranges}] : ({value.type}) -> {type}"
    uses, gives = {"value": value}, {"cut": type}
    return editor.insert(text, before=op.next, uses=uses, gives=gives, origins=[op])[0]
