"""Edits that MLIR text cannot express: copying an op, and changing how many values it has."""

from collections.abc import Mapping, Sequence
from typing import Any

from ir.attributes import Attributes
from ir.bindings import mlir
from ir.editor import Editor
from ir.model import Block, Op, Value
from ir.types import Type


def clone(
    editor: Editor, op: Op, operands: Sequence[Value], types: Sequence[Type], *, before: Op
) -> Op:
    """A copy of `op`, body and lineage included, with other operands and result types."""
    handle = op.handle.clone(ip=mlir.InsertionPoint(before.handle)).operation
    for position, operand in enumerate(operands):
        handle.operands[position] = operand.handle
    for result, type in zip(handle.results, types, strict=True):
        result.set_type(_mlir_type(editor, type))
    return editor.adopt(handle, before)


def recreate(
    editor: Editor,
    op: Op,
    operands: Sequence[Value],
    results: Sequence[Value | Type],
    *,
    name: str | None = None,
    attributes: Mapping[str, str | None] | None = None,
) -> None:
    """Give `op` new operands and results, keeping its single-block regions.

    MLIR fixes an operation's results when it is made, so a new one takes its place behind the
    same `Op`. A `Value` among `results` is an old result that lives on; a `Type` adds one.
    `attributes` overrides by MLIR text, and removes with None.
    """
    old = op.handle
    types = [result.type if isinstance(result, Value) else result for result in results]
    op.name = name or op.name
    op.handle = mlir.Operation.create(
        op.name,
        results=[_mlir_type(editor, type) for type in types],
        operands=[operand.handle for operand in operands],
        attributes=_merged_attributes(old, attributes or {}),
        regions=len(op.regions),
        loc=old.location,
        ip=mlir.InsertionPoint(old),
    ).operation
    op.attributes = Attributes(op.handle)
    for (block,), region in zip(op.regions, op.handle.regions, strict=True):
        block.handle.append_to(region)
        block.handle = region.blocks[0]
        _renumber(editor, block.arguments, block.handle.arguments)
    _set_operands(op, operands)
    for result, handle in zip(results, op.handle.results, strict=True):
        if isinstance(result, Value):
            result.handle.replace_all_uses_with(handle)
    op.results = [r if isinstance(r, Value) else Value(r, op, 0, None) for r in results]
    _renumber(editor, op.results, op.handle.results)
    old.erase()


def move_to_end(op: Op, block: Block) -> None:
    """Move `op` into a block that may be empty, and so have no op to stand in front of."""
    assert op.block is not None
    block.handle.append(op.handle)
    op.block.unlink(op)
    block.link(op)


def add_argument(editor: Editor, block: Block, type: Type) -> Value:
    block.handle.add_argument(_mlir_type(editor, type), block.parent.handle.location)
    block.arguments.append(Value(type, block, 0, None))
    _renumber(editor, block.arguments, block.handle.arguments)
    return block.arguments[-1]


def erase_argument(editor: Editor, block: Block, argument: Value) -> None:
    assert not argument.uses
    block.handle.erase_argument(argument.index)
    del block.arguments[argument.index]
    _renumber(editor, block.arguments, block.handle.arguments)


def _renumber(editor: Editor, values: Sequence[Value], handles: Any) -> None:
    for index, (value, handle) in enumerate(zip(values, handles, strict=True)):
        value.index = index
        editor.rebind(value, handle)


def _set_operands(op: Op, operands: Sequence[Value]) -> None:
    for position, operand in enumerate(op.operands):
        del operand.uses[op, position]
    op.operands = list(operands)
    for position, operand in enumerate(op.operands):
        operand.uses[op, position] = None


def _merged_attributes(handle: Any, changes: Mapping[str, str | None]) -> dict[str, Any]:
    kept = {name: handle.attributes[name] for name in handle.attributes if name not in changes}
    texts = {name: text for name, text in changes.items() if text is not None}
    return kept | {name: mlir.Attribute.parse(text, handle.context) for name, text in texts.items()}


def _mlir_type(editor: Editor, type: Type) -> Any:
    return mlir.Type.parse(type.text, editor.handle.context)
