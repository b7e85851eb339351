"""Constants, and the ops of the scalar table, on scalars or on whole tensors."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ir.model import Op
from ir.reference.interpreter import Interpreter, integer
from ir.reference.limits import check_shape
from ir.reference.literals import constant_value
from ir.reference.poison import poison_rules
from ir.reference.registry import Mode, handles
from ir.reference.shapes import require_same
from ir.reference.unset import Partial, Tracked, any_unset, blank, data_of, marked, mask_of
from ir.scalar import Signature
from ir.scalar.table import TABLE
from ir.types import Array

CONSTANTS = ("arith.constant", "complex.constant", "index.constant", "index.bool.constant")


class _Prepared(NamedTuple):
    narrow: Callable[..., list[Array]]
    wide: Callable[..., list[Array]]
    undefined: Callable[..., Any] | None
    is_scalar: bool


def _prepare(op: Op) -> _Prepared:
    signature = Signature.of(op)
    is_scalar = op.results[0].type.kind == "scalar"
    return _Prepared(signature.numpy(), signature.numpy(True), signature.undefined(), is_scalar)


@handles(*TABLE, mode=Mode.TRACKS, lanewise=True)
def _from_table(run: Interpreter, op: Op, *operands: Any) -> list[Any]:
    if op.name == "arith.select" and _selects_whole(op, operands[0]):
        return [operands[1] if integer(operands[0]) else operands[2]]
    narrow, wide, undefined, is_scalar = run.once(_prepare, op)
    if not is_scalar:
        shapes = [
            x.shape for x, value in zip(operands, op.operands, strict=True) if value.type.rank
        ]
        for shape in shapes[1:]:
            require_same(shapes[0], shape)
    compute = wide if run.wide else narrow
    rules = run.once(poison_rules, op) if run.wide else ()
    if undefined is None and not rules and Partial not in map(type, operands):
        return compute(*operands)
    data = [data_of(operand) for operand in operands]
    unset = _selected_unset(*operands) if op.name == "arith.select" else any_unset(operands)
    if undefined:
        unset = undefined(*data) if unset is None else unset | undefined(*data)
    results = compute(*data)
    for rule in rules:
        poison = np.asarray(rule(data, results[0]))
        unset = poison if unset is None else unset | poison
    return [marked(result, unset) for result in results]


def apply(run: Interpreter, name: str, element: str, operands: Sequence[Tracked]) -> Tracked:
    """An op of the table whose operands and result all have one type, for other handlers."""
    compute = Signature(name, (element,) * len(operands), (element,)).numpy(run.wide)
    return marked(compute(*map(data_of, operands))[0], any_unset(operands))


def _selects_whole(op: Op, condition: Any) -> bool:
    """One flag chooses between two tensors or memrefs, which need not be of one size."""
    is_flag = op.operands[0].type.kind == "scalar" and not condition.shape
    return is_flag and op.result.type.kind != "scalar"


def _selected_unset(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """What is not selected does not matter."""
    return mask_of(condition) | np.where(data_of(condition), mask_of(chosen), mask_of(otherwise))


@handles(*CONSTANTS, mode=Mode.TRACKS, lanewise=True)
def constant(run: Interpreter, op: Op) -> Any:
    value = run.once(constant_value, op)
    if op.result.type.kind == "scalar":
        return run.widened(value, op.result.type)[()]
    check_shape(value.shape, value.dtype)
    return value


@handles("index.sizeof", lanewise=True)
def _index_width(run: Interpreter, op: Op) -> Any:
    return np.int64(64)


@handles("ub.poison", lanewise=True)
def _poison(run: Interpreter, op: Op) -> Partial:
    return blank([size or 0 for size in op.result.type.shape], run.dtype(op.result.type))
