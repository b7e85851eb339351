"""`chlo.top_k` on integer keys that sort as its elements do.

IREE keeps an element only if it is greater than the type's least value, so it would skip NaN,
-inf and the least integer. No key is that small.
"""

from ir.editor import Editor
from ir.errors import Unsupported
from ir.model import Op
from ir.types import Type, tensor_type

_STRICTLY_GREATER = "4 : i64"
"""The predicate `sgt`."""


def select_by_keys(editor: Editor, op: Op) -> None:
    source, values, indices = op.operands[0].type, *(result.type for result in op.results)
    if source.is_integer and source.bits == 64:
        raise Unsupported("chlo.top_k of 64-bit integers has no faithful lowering", op.source)
    bits = 32 if source.is_float and source.bits < 64 else 64
    keys, best = (tensor_type(type.shape, f"i{bits}") for type in (source, values))
    lines = [
        *_to_keys(source, keys),
        f"%best, %indices = chlo.top_k(%keys, k = {op.attributes['k']})",
        f": {keys} -> ({best}, {indices})",
        *_from_keys(best, values),
    ]
    uses, gives = {"x": op.operands[0]}, {"values": values, "indices": indices}
    replacements = editor.insert("\n".join(lines), before=op, uses=uses, gives=gives)
    for old, new in zip(op.results, replacements, strict=True):
        editor.replace(old, new)
    editor.erase(op)


def keep_ties_in_order(editor: Editor) -> None:
    """After the lowering, which lets the last of equal integers win."""
    for op in editor.root.walk():
        if op.name == "iree_linalg_ext.topk" and editor.start.ops[op.id].name == "chlo.top_k":
            editor.set_attribute(op.body.ops[0], "predicate", _STRICTLY_GREATER)


def _to_keys(source: Type, keys: Type) -> list[str]:
    """Every NaN becomes the greatest key, whatever its sign."""
    if source.is_integer:
        return [f"%keys = stablehlo.convert %x : ({source}) -> {keys}"]
    floats, flags = (tensor_type(source.shape, name) for name in (f"f{keys.bits}", "i1"))
    return [
        f"%floats = stablehlo.convert %x : ({source}) -> {floats}",
        f"%bits = stablehlo.bitcast_convert %floats : ({floats}) -> {keys}",
        *_flip_negatives("%ordered", "%bits", keys),
        f"%is_nan = stablehlo.compare NE, %floats, %floats : ({floats}, {floats}) -> {flags}",
        f"%keys = stablehlo.select %is_nan, %ordered_max, %ordered : {flags}, {keys}",
    ]


def _from_keys(keys: Type, values: Type) -> list[str]:
    if values.is_integer:
        return [f"%values = stablehlo.convert %best : ({keys}) -> {values}"]
    floats = tensor_type(keys.shape, f"f{keys.bits}")
    return [
        *_flip_negatives("%restored", "%best", keys),
        f"%best_floats = stablehlo.bitcast_convert %restored : ({keys}) -> {floats}",
        f"%values = stablehlo.convert %best_floats : ({floats}) -> {values}",
    ]


def _flip_negatives(name: str, bits: str, type: Type) -> list[str]:
    """A negative float's bits grow as it falls. Flipping them mends that, and undoes itself."""
    flags = tensor_type(type.shape, "i1")
    greatest = f"{{value = {2 ** (type.bits - 1) - 1} : {type.element}}}"
    return [
        f'{name}_max = "chlo.constant_like"({bits}) {greatest} : ({type}) -> {type}',
        f"{name}_zero = stablehlo.xor {bits}, {bits} : {type}",
        f"{name}_flipped = stablehlo.xor {bits}, {name}_max : {type}",
        f"{name}_sign = stablehlo.compare LT, {bits}, {name}_zero : ({type}, {type}) -> {flags}",
        f"{name} = stablehlo.select {name}_sign, {name}_flipped, {bits} : {flags}, {type}",
    ]
