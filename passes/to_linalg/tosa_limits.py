"""Start TOSA's maxima from -inf. The stock lowering starts from the lowest finite number."""

import numpy as np

from ir.editor import Editor
from ir.model import Op

_STARTS = {
    "tosa.reduce_max": -np.inf,
    "tosa.reduce_min": np.inf,
    "tosa.max_pool2d": -np.inf,
    "tosa.argmax": -np.inf,
}


def use_infinities(editor: Editor) -> None:
    """Lineage tells which fills and pads were made from those ops."""
    for op in list(editor.root.walk()):
        start = _STARTS.get(editor.start.ops[op.id].name)
        if start and op.name in ("linalg.fill", "tensor.pad"):
            _set_first_operand(editor, op if op.dialect == "linalg" else op.body.terminator, start)


def _set_first_operand(editor: Editor, op: Op, number: float) -> None:
    old = op.operands[0]
    if old.type.is_float and np.isinf(value := np.array(number, old.type.dtype)):
        bits = value.view(f"u{value.itemsize}").item()
        text = f"%start = arith.constant {bits:#x} : {old.type}"
        (start,) = editor.insert(text, before=op, uses={}, gives={"start": old.type})
        editor.set_operand(op, 0, start)
        editor.erase_unused([old.producer] if old.producer else [])
