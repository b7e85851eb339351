"""Smaller versions of a program, made by taking ops out. Each raises `PassError` if invalid."""

import math
from collections.abc import Collection, Iterator

from ir.editing_ops import add_argument, erase_argument, recreate
from ir.editor import Editor
from ir.functions import Function
from ir.model import Op, Value
from ir.snapshot import Snapshot

_SMALL_CONSTANT = 16
_SIGNATURE_ATTRIBUTES = ("arg_attrs", "res_attrs", "tied_operands")


def removable_ops(function: Function) -> list[Op]:
    """The top-level ops that `keep_only` can take out. Glue comes and goes with its users."""
    blocks = function.op.regions[0]
    return [op for op in blocks[0].ops[:-1] if not _is_glue(op)] if len(blocks) == 1 else []


def keep_only(
    program: Snapshot, function: Function, ids: Collection[int]
) -> tuple[Snapshot, list[Value]]:
    """Cut a function down to some ops. Also says which old value each new argument stands for.

    What the ops took from the rest becomes an argument, and what they gave it a result.
    """
    editor = Editor(program)
    holder = _find(editor, function.op.id)
    body = holder.body
    kept = _with_glue([op for op in body.ops if op.id in ids])
    results = [value for op in body.ops if op.id in ids for value in op.results]
    results = [v for v in results if v.type.kind != "other" and _is_used_outside(v, kept)]
    recreate(editor, body.terminator, results, [])
    needed = dict.fromkeys(value for op in body.ops if op in kept for value in _captured(op))
    cut = [value for value in needed if value.producer and value.producer not in kept]
    stand_ins = {add_argument(editor, body, value.type): value for value in cut}
    for argument, value in stand_ins.items():
        editor.replace(value, argument)
    for op in reversed(body.ops[:-1]):
        if op not in kept:
            editor.erase(op)
    old = {
        argument: _original(program, stand_ins.get(argument, argument))
        for argument in body.arguments
    }
    _update_signature(editor, holder)
    meanings = [old[parameter.value] for parameter in Function(holder).parameters]
    return editor.finish(), meanings


def without_result(program: Snapshot, function: Function, position: int) -> Snapshot:
    editor = Editor(program)
    holder = _find(editor, function.op.id)
    ending = holder.body.terminator
    dropped = ending.operands[position].producer
    recreate(editor, ending, ending.operands[:position] + ending.operands[position + 1 :], [])
    editor.erase_unused([dropped] if dropped else [])
    _update_signature(editor, holder)
    return editor.finish()


def without_ops(program: Snapshot, ids: Collection[int]) -> Snapshot:
    """For ops whose results nothing uses, such as functions and globals."""
    editor = Editor(program)
    for op in [op for op in editor.root.walk() if op.id in ids]:
        editor.erase(op)
    return editor.finish()


def bypasses(program: Snapshot) -> Iterator[tuple[int, int]]:
    """Each op, at any depth, with an operand that could stand in for its one result."""
    for op in program.ops:
        for position, operand in enumerate(op.operands if len(op.results) == 1 else ()):
            if operand.type == op.result.type and not _is_blank(operand):
                yield op.id, position


def bypassed(program: Snapshot, id: int, position: int) -> Snapshot:
    editor = Editor(program)
    op = _find(editor, id)
    holder = next(a for a in op.ancestors() if "function_type" in a.attributes)
    feeders = [value.producer for value in _captured(op) if value.producer]
    editor.replace(op.result, op.operands[position])
    editor.erase(op)
    editor.erase_unused(feeders)
    _update_signature(editor, holder)
    return editor.finish()


def inlined(program: Snapshot) -> Snapshot:
    editor = Editor(program)
    editor.run_pipeline("builtin.module(inline{default-pipeline=})")
    return editor.finish()


def _find(editor: Editor, id: int) -> Op:
    return next(op for op in editor.root.walk() if op.id == id)


def _original(program: Snapshot, value: Value) -> Value:
    if isinstance(value.owner, Op):
        return program.ops[value.owner.id].results[value.index]
    return program.ops[value.owner.parent.id].body.arguments[value.index]


def _is_blank(value: Value) -> bool:
    return value.producer is not None and value.producer.name == "tensor.empty"


def _is_glue(op: Op) -> bool:
    """Sizes, small constants and empty tensors: random values could not take their place."""
    if op.name in ("tensor.empty", "memref.alloc") or not op.results:
        return bool(op.results)
    types = [result.type for result in op.results]
    if not op.operands and not op.regions:
        return math.prod(size or 1 for size in types[0].shape) <= _SMALL_CONSTANT
    is_list = all(type.kind == "other" for type in types) and op.dialect != "hal"
    return is_list or all(type.text in ("index", "!torch.int") for type in types)


def _captured(op: Op) -> Iterator[Value]:
    """The values from outside that an op or anything inside it uses."""
    inside = dict.fromkeys(op.walk())
    for value in (operand for inner in inside for operand in inner.operands):
        if (value.owner if isinstance(value.owner, Op) else value.owner.parent) not in inside:
            yield value


def _with_glue(ops: list[Op]) -> set[Op]:
    kept, pending = set(ops), list(ops)
    while pending:
        for value in _captured(pending.pop()):
            if (feeder := value.producer) and feeder not in kept and _is_glue(feeder):
                kept.add(feeder)
                pending.append(feeder)
    return kept


def _is_used_outside(value: Value, kept: set[Op]) -> bool:
    return not value.uses or any(kept.isdisjoint([op, *op.ancestors()]) for op in value.users)


def _update_signature(editor: Editor, holder: Op) -> None:
    body = holder.body
    if len(holder.regions[0]) > 1:
        return
    for argument in [argument for argument in body.arguments if not argument.uses]:
        erase_argument(editor, body, argument)
    takes, gives = (
        ", ".join(value.type.text for value in values)
        for values in (body.arguments, body.terminator.operands)
    )
    signature = f"({takes}) -> ({gives})"
    if signature != _spelled(holder):
        editor.set_attribute(holder, "function_type", signature)
        for name in (name for name in _SIGNATURE_ATTRIBUTES if name in holder.attributes):
            editor.set_attribute(holder, name, None)


def _spelled(holder: Op) -> str:
    """The function's type with its results in brackets, as MLIR leaves them off a single one."""
    takes, _, gives = str(holder.attributes["function_type"]).rpartition(" -> ")
    return f"{takes} -> ({gives.removeprefix('(').removesuffix(')')})"
