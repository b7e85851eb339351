"""Mend the scalar code of lowered torch ops, where it treats NaN, zero or ties unlike PyTorch."""

from ir.editor import Editor
from ir.model import Op, Value
from ir.torch_ops import aten_ops

_FLOAT_PREDICATES = {2: "gt", 3: "gt", 9: "gt", 10: "gt", 4: "lt", 5: "lt", 11: "lt", 12: "lt"}
"""Which way each ordering predicate of `arith.cmpf` points, strict or not, ordered or not."""
_STRICT_INTEGER_PREDICATES = {3: "slt", 5: "sgt", 7: "ult", 9: "ugt"}
_POSITIONS = aten_ops("argmax argmin max.dim min.dim")


def mend_scalar_code(editor: Editor) -> None:
    for op in list(editor.root.walk()):
        origin = editor.start.ops[op.id]
        if op.block is None or op.parent is None or origin.dialect != "torch":
            continue
        if op.name == "cf.assert" and "tensor with zero element" in op.attributes["msg"]:
            _erase(editor, op)  # The reciprocal of zero is an infinity, not an error.
        elif op.parent.name == "iree_linalg_ext.sort" and op.name.startswith("arith.cmp"):
            _sort_strictly(editor, op)
        elif op.name == "arith.cmpf" and origin.name in _POSITIONS:
            if direction := _direction(op):
                _nan_wins(editor, op, direction, *op.operands)
        elif op.name == "arith.select" and op.parent.dialect == "linalg":
            _use_extremum(editor, op)


def _direction(comparison: Op) -> str | None:
    is_float = comparison.name == "arith.cmpf"
    return _FLOAT_PREDICATES.get(comparison.attributes["predicate"]) if is_float else None


def _use_extremum(editor: Editor, select: Op) -> None:
    """`a > b ? a : b` loses a NaN in one of its operands; `maximumf` does not."""
    condition, chosen, other = select.operands
    comparison = condition.producer
    if comparison and {chosen, other} == set(comparison.operands) and _direction(comparison):
        greatest = (_direction(comparison) == "gt") == (chosen is comparison.operands[0])
        name = "arith.maximumf" if greatest else "arith.minimumf"
        _replace(editor, select, f"%new = {name} %a, %b : {chosen.type}", chosen, other)


def _nan_wins(editor: Editor, comparison: Op, direction: str, a: Value, b: Value) -> None:
    """`a` is strictly beyond `b`, where NaN is beyond every number."""
    text = f"""
        %beyond = arith.cmpf u{direction}, %a, %b : {a.type}
        %is_number = arith.cmpf ord, %b, %b : {a.type}
        %new = arith.andi %beyond, %is_number : i1
    """
    _replace(editor, comparison, text, a, b)


def _sort_strictly(editor: Editor, comparison: Op) -> None:
    """NaN sorts as the greatest, and equal elements stay in order."""
    a, b = comparison.operands
    if direction := _direction(comparison):
        _nan_wins(editor, comparison, "gt", *((a, b) if direction == "gt" else (b, a)))
    elif strict := a.type.is_integer and _STRICT_INTEGER_PREDICATES.get(
        comparison.attributes["predicate"]
    ):
        _replace(editor, comparison, f"%new = arith.cmpi {strict}, %a, %b : {a.type}", a, b)


def _replace(editor: Editor, op: Op, text: str, a: Value, b: Value) -> None:
    (new,) = editor.insert(text, before=op, uses={"a": a, "b": b}, gives={"new": op.result.type})
    editor.replace(op.result, new)
    _erase(editor, op)


def _erase(editor: Editor, op: Op) -> None:
    producers = [value.producer for value in op.operands if value.producer]
    editor.erase(op)
    editor.erase_unused(producers)
