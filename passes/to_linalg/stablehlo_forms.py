"""Respell the StableHLO ops that IREE's lowering refuses, or computes less exactly than XLA."""

from ir.editor import Editor
from ir.model import Op
from ir.stablehlo_ops import DimensionNumbers
from ir.types import tensor_type
from passes.to_linalg.stablehlo_top_k import select_by_keys

_PRODUCTS = ("stablehlo.dot", "stablehlo.dot_general", "stablehlo.convolution")


def respell(editor: Editor) -> None:
    for op in list(editor.root.walk()):
        if op.name in _PRODUCTS and op.result.type.element in ("f16", "bf16"):
            _accumulate_in_f32(editor, op)
        elif op.name == "stablehlo.scatter" and _has_partial_window(op):
            _scatter_single_elements(editor, op)
        elif op.name == "chlo.top_k":
            select_by_keys(editor, op)


def _accumulate_in_f32(editor: Editor, op: Op) -> None:
    """The sum is rounded to the narrow type once, and not after every term."""
    assert op.next is not None
    if op.attributes.get("feature_group_count", 1) > 1:
        return  # The lowering of a depthwise convolution cannot mix types.
    narrow = op.result.type
    wide = tensor_type(narrow.shape, "f32")
    editor.set_type(op.result, wide)
    text = f"%rounded = stablehlo.convert %sum : ({wide}) -> {narrow}"
    uses, gives = {"sum": op.result}, {"rounded": narrow}
    (rounded,) = editor.insert(text, before=op.next, uses=uses, gives=gives, origins=[op])
    editor.replace(op.result, rounded)


def window_axes(scatter: Op) -> dict[int, int]:
    """For each axis of the operand along which a window extends, that axis of the updates."""
    numbers = DimensionNumbers(scatter.attributes["scatter_dimension_numbers"])
    dropped = numbers["inserted_window_dims"] + numbers["input_batching_dims"]
    kept = (axis for axis in range(scatter.operands[0].type.rank) if axis not in dropped)
    return dict(zip(kept, numbers["update_window_dims"], strict=True))


def _has_partial_window(op: Op) -> bool:
    """IREE takes only windows that span whole axes, and so start at 0."""
    if not all(operand.type.is_static for operand in op.operands):
        return False
    numbers = DimensionNumbers(op.attributes["scatter_dimension_numbers"])
    target, updates = op.operands[0].type, op.operands[-1].type
    return any(
        updates.shape[source] != target.shape[axis]
        or axis in numbers["scatter_dims_to_operand_dims"]
        for axis, source in window_axes(op).items()
    )


def _scatter_single_elements(editor: Editor, op: Op) -> None:
    """Give every element of the updates an index vector of its own."""
    target, updates = op.operands[0].type, op.operands[-1].type
    column = tensor_type((*updates.shape, 1), "i64")
    vectors = tensor_type((*updates.shape, target.rank), "i64")
    axes = list(range(target.rank))
    lines = [line for axis in axes for line in _places_along(op, axis, str(column))]
    lines += [
        f"%vectors = stablehlo.concatenate {', '.join(f'%place{axis}' for axis in axes)},",
        f"dim = {updates.rank} : ({', '.join([str(column)] * target.rank)}) -> {vectors}",
    ]
    position = len(op.results)
    uses, gives = {"indices": op.operands[position]}, {"vectors": vectors}
    (indices,) = editor.insert("\n".join(lines), before=op, uses=uses, gives=gives)
    editor.set_operand(op, position, indices)
    fields = f"inserted_window_dims = {axes}, scatter_dims_to_operand_dims = {axes}"
    numbers = f"#stablehlo.scatter<{fields}, index_vector_dim = {updates.rank}>"
    editor.set_attribute(op, "scatter_dimension_numbers", numbers)
    editor.set_attribute(op, "indices_are_sorted", "false")
    editor.set_attribute(op, "unique_indices", "false")


def _places_along(op: Op, axis: int, column: str) -> list[str]:
    """`%place<axis>`: where each update goes. It is a start, plus a count along the updates."""
    numbers = DimensionNumbers(op.attributes["scatter_dimension_numbers"])
    indices, updates = op.operands[len(op.results)].type, op.operands[-1].type
    (vector_axis,) = numbers["index_vector_dim"] or [0]
    # The axis of the updates for each axis of the indices. The vector's becomes the added one.
    placed = [n for n in range(updates.rank) if n not in numbers["update_window_dims"]]
    placed.insert(vector_axis, updates.rank)
    batching = zip(
        numbers["input_batching_dims"], numbers["scatter_indices_batching_dims"], strict=True
    )
    counted = window_axes(op) | {target: placed[source] for target, source in batching}
    zeros = f"stablehlo.constant dense<0> : {column}"
    count = f"stablehlo.iota dim = {counted[axis]} : {column}" if axis in counted else zeros
    if axis not in numbers["scatter_dims_to_operand_dims"]:
        return [f"%place{axis} = {count}"]
    component = numbers["scatter_dims_to_operand_dims"].index(axis)
    ranges = [
        f"{component}:{component + 1}" if n == vector_axis else f"0:{size}"
        for n, size in enumerate(indices.shape)
    ]
    shape = tuple(1 if n == vector_axis else size for n, size in enumerate(indices.shape))
    part, wide = tensor_type(shape, indices.element), tensor_type(shape, "i64")
    return [
        f"%part{axis} = stablehlo.slice %indices [{', '.join(ranges)}] : ({indices}) -> {part}",
        f"%wide{axis} = stablehlo.convert %part{axis} : ({part}) -> {wide}",
        f"%start{axis} = stablehlo.broadcast_in_dim %wide{axis}, dims = {placed[: indices.rank]}",
        f": ({wide}) -> {column}",
        f"%count{axis} = {count}",
        f"%place{axis} = stablehlo.add %start{axis}, %count{axis} : {column}",
    ]
