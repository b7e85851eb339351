"""Mend the scalar code of lowered torch ops, where it computes otherwise than PyTorch."""

from ir.editor import Editor
from ir.model import Op, Value
from ir.torch_ops import aten_ops

_FLOAT_PREDICATES = {2: "gt", 3: "gt", 9: "gt", 10: "gt", 4: "lt", 5: "lt", 11: "lt", 12: "lt"}
"""Which way each ordering predicate of `arith.cmpf` points, strict or not, ordered or not."""
_STRICT_INTEGER_PREDICATES = {3: "slt", 5: "sgt", 7: "ult", 9: "ugt"}
_DIVISIONS = aten_ops("div.Tensor_mode div.Scalar_mode floor_divide floor_divide.Scalar")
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
        elif op.name == "math.floor" and origin.name in _DIVISIONS:
            _floor_exactly(editor, op)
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


def _floor_exactly(editor: Editor, floor: Op) -> None:
    """`floor(a / b)` rounds before it floors: it gives 10 for `1 // 0.1`, and not 9."""
    quotient, type = floor.operands[0].producer, floor.result.type
    if quotient is None or quotient.name != "arith.divf":
        return
    for user in floor.result.users:
        if user.name == "arith.fptosi":
            a, b = (_as_integer(editor, x, user) for x in quotient.operands)
            _replace(editor, user, f"%new = arith.floordivsi %a, %b : {a.type}", a, b)
            return
    text = f"""
        %zero = arith.constant 0.0 : {type}
        %rest = arith.remf %a, %b : {type}
        %multiple = arith.subf %a, %rest : {type}
        %near = arith.divf %multiple, %b : {type}
        %whole = math.roundeven %near : {type}
        %inexact = arith.cmpf one, %rest, %zero : {type}
        %rest_is_negative = arith.cmpf olt, %rest, %zero : {type}
        %b_is_negative = arith.cmpf olt, %b, %zero : {type}
        %signs_differ = arith.xori %rest_is_negative, %b_is_negative : i1
        %too_high = arith.andi %inexact, %signs_differ : i1
        %excess = arith.uitofp %too_high : i1 to {type}
        %floored = arith.subf %whole, %excess : {type}
        %by_zero = arith.cmpf oeq, %b, %zero : {type}
        %plain = arith.divf %a, %b : {type}
        %new = arith.select %by_zero, %plain, %floored : {type}
    """
    _replace(editor, floor, text, *quotient.operands)


def _as_integer(editor: Editor, value: Value, before: Op) -> Value:
    """The integer that a float was made from, in the type of `before`'s result."""
    type, name = before.result.type, "arith.fptosi"
    if value.producer and value.producer.name == "arith.sitofp":
        value = value.producer.operands[0]
        name = "arith.extsi" if value.type.bits < type.bits else "arith.trunci"
    if value.type == type:
        return value
    text = f"%new = {name} %old : {value.type} to {type}"
    return editor.insert(text, before=before, uses={"old": value}, gives={"new": type})[0]


def _replace(editor: Editor, op: Op, text: str, a: Value, b: Value) -> None:
    (new,) = editor.insert(text, before=op, uses={"a": a, "b": b}, gives={"new": op.result.type})
    editor.replace(op.result, new)
    _erase(editor, op)


def _erase(editor: Editor, op: Op) -> None:
    producers = [value.producer for value in op.operands if value.producer]
    editor.erase(op)
    editor.erase_unused(producers)
