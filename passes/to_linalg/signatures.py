"""Put back what the lowerings take from a signature: unsigned types and alias marks."""

from dataclasses import dataclass

from ir.editor import Editor
from ir.functions import Function, functions
from ir.model import Op, Value
from ir.types import Type, tensor_type
from passes.aliases.marks import MARK as ALIAS_MARK

_IREE_MARKS = ("iree.abi.output", "iree.abi.encoding")


@dataclass(frozen=True)
class Signature:
    arguments: list[Type]
    results: list[Type]
    aliases: dict[int, int]
    """For each marked argument, the result that takes over its buffer."""


def read_signatures(root: Op) -> dict[str, Signature]:
    return {function.name: _signature(function) for function in functions(root)}


def restore_signatures(editor: Editor, signatures: dict[str, Signature]) -> None:
    called = {op.attributes["callee"] for op in editor.root.walk() if "callee" in op.attributes}
    for function in functions(editor.root):
        old, new = signatures.get(function.name), _signature(function)
        if old and (len(old.arguments), len(old.results)) == (len(new.arguments), len(new.results)):
            _restore_marks(editor, function.op, old)
            if function.name not in called:
                _restore_unsigned(editor, function, old)


def _signature(function: Function) -> Signature:
    marks = function.op.attributes.get("arg_attrs", ())
    returns = _returns(function)
    return Signature(
        [argument.type for argument in function.op.body.arguments],
        [value.type for value in returns[0].operands] if returns else [],
        {index: mark[ALIAS_MARK] for index, mark in enumerate(marks) if ALIAS_MARK in mark},
    )


def _returns(function: Function) -> list[Op]:
    endings = (block.terminator for block in function.op.regions[0])
    return [op for op in endings if op.name.endswith(".return")]


def _restore_marks(editor: Editor, op: Op, old: Signature) -> None:
    for name, count in (("arg_attrs", len(old.arguments)), ("res_attrs", len(old.results))):
        entries: list[list[str]] = [[] for _ in range(count)]
        for index, marks in enumerate(op.handle.attributes[name] if name in op.attributes else ()):
            kept = (mark for mark in marks if mark.name not in (*_IREE_MARKS, ALIAS_MARK))
            entries[index] = [f'"{mark.name}" = {mark.attr}' for mark in kept]
        if name == "arg_attrs":
            for index, output in old.aliases.items():
                entries[index].append(f"{ALIAS_MARK} = {output} : i32")
        if any(entries):
            dictionaries = ", ".join(f"{{{', '.join(entry)}}}" for entry in entries)
            editor.set_attribute(op, name, f"[{dictionaries}]")
        elif name in op.attributes:
            editor.set_attribute(op, name, None)


def _restore_unsigned(editor: Editor, function: Function, old: Signature) -> None:
    """linalg computes on signless integers, so reinterpret the bits on the way in and out."""
    body = function.op.body
    for argument, was in zip(body.arguments, old.arguments, strict=True):
        if unsigned := _as_unsigned(argument.type, was):
            signless = argument.type
            editor.set_type(argument, unsigned)
            editor.replace(argument, _bitcast(editor, argument, signless, body.ops[0]))
    for ending in _returns(function):
        for position, was in enumerate(old.results):
            value = ending.operands[position]
            if unsigned := _as_unsigned(value.type, was):
                editor.set_operand(ending, position, _bitcast(editor, value, unsigned, ending))
    if any(type.element.startswith("ui") for type in (*old.arguments, *old.results)):
        new = _signature(function)
        takes, gives = (", ".join(map(str, types)) for types in (new.arguments, new.results))
        editor.set_attribute(function.op, "function_type", f"({takes}) -> ({gives})")


def _as_unsigned(now: Type, was: Type) -> Type | None:
    lost_its_sign = now.kind == "tensor" and was.element == f"u{now.element}"
    return tensor_type(now.shape, was.element) if lost_its_sign else None


def _bitcast(editor: Editor, value: Value, type: Type, before: Op) -> Value:
    text = f"%cast = tensor.bitcast %value : {value.type} to {type}"
    return editor.insert(text, before=before, uses={"value": value}, gives={"cast": type})[0]
