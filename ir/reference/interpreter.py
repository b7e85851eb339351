"""Walk blocks and call each op's handler, with hooks around it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ir.errors import Fault, Unsupported, WorkbenchError
from ir.model import Block, Op, Value
from ir.reference import limits
from ir.reference.buffers import MemRef
from ir.reference.checks import Check
from ir.reference.registry import Handler, Mode
from ir.reference.schedule import Schedule, Step, schedule
from ir.reference.symbols import Symbols
from ir.reference.unset import Partial, as_dtype, data_of, freeze, is_exclusive, marked, settled
from ir.scalar import held_dtype
from ir.types import Array, Type

Observer = Callable[[Op, list[Any], list[Any]], None]
Compute = Callable[[list[Any]], list[Any]]
Around = Callable[[Op, list[Any], Compute], list[Any]]
# What a handler trips over when an op has a form that it does not expect.
_SURPRISES = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_T = TypeVar("_T")
_Subject = TypeVar("_Subject")


class Diverged(Unsupported):
    """A scalar that decides what runs next differs between the points that are run at once."""

    def __init__(self, key: Array) -> None:
        super().__init__("control flow differs from one element to the next")
        self.key = key


class Interpreter:
    """One run of a program. Handlers get it as `run`."""

    def __init__(
        self,
        wide: bool = False,
        observer: Observer | None = None,
        around: Around | None = None,
        limit: int = limits.MAX_OPS,
        prepared: dict[Any, Any] | None = None,
    ) -> None:
        self.wide, self.observer, self.around, self.limit = wide, observer, around, limit
        self.values: dict[Value, Any] = {}
        self.globals: dict[Op, Any] = {}
        self.checks: list[Check] = []
        self.loop_indices: Sequence[Array] = ()
        """What `linalg.index` gives."""
        self.lane_shape: tuple[int, ...] = ()
        """Of the iterations of the enclosing loops that are running at once."""
        self.executed = 0
        self._depth = 0
        self._prepared = {} if prepared is None else prepared

    @cached_property
    def symbols(self) -> Symbols:
        return Symbols()

    def dtype(self, type: Type) -> np.dtype[Any]:
        return held_dtype(type.element, self.wide)

    def widened(self, value: Any, type: Type) -> Any:
        """Inputs and constants stay narrow in a wide run until something computes with them."""
        if self.wide and type.element and isinstance(value, np.ndarray | np.generic | Partial):
            return as_dtype(value, self.dtype(type)) if not type.is_integer else value
        return value

    def operand_groups(self, op: Op) -> list[list[Any]]:
        return [[self.values[value] for value in group] for group in op.operand_groups()]

    def once(self, prepare: Callable[[_Subject], _T], subject: _Subject) -> _T:
        """`prepare(subject)`, kept for later turns of a loop, and later runs."""
        try:
            prepared: _T = self._prepared[prepare, subject]
        except KeyError:
            prepared = self._prepared[prepare, subject] = prepare(subject)
        return prepared

    def expect(self, count: int) -> None:
        """Refuse at once what would take more than the ops that are left."""
        if self.executed + count > self.limit:
            raise Unsupported(f"it would take more than the limit of {self.limit:,} ops in one run")

    def call(self, function: Op, arguments: Sequence[Any]) -> list[Any]:
        if not function.regions or not function.regions[0]:
            raise Unsupported(f"@{function.attributes['sym_name']} has no body")
        if self._depth >= limits.MAX_CALL_DEPTH:
            raise Unsupported(f"calls nest deeper than the limit of {limits.MAX_CALL_DEPTH}")
        caller, self.values = self.values, {}
        self._depth += 1
        try:
            return self.region(function.regions[0], arguments)
        finally:
            self.values = caller
            self._depth -= 1

    def region(self, blocks: Sequence[Block], arguments: Sequence[Any]) -> list[Any]:
        """Run a region, and return the operands of the terminator that leaves it."""
        block = blocks[0]
        results = self.block(block, arguments)
        turns = limits.open_ended()
        while (end := block.terminator).successors:
            try:
                next(turns)
                block, arguments = _successor(end, results)
            except WorkbenchError as error:
                raise _located(error, end) from None
            results = self.block(block, arguments)
        if end.name.endswith(".unreachable"):
            raise Fault(f"{end.name} is reached", end.source)
        return results

    def block(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        self.values.update(zip(block.arguments, arguments, strict=True))
        return self.follow(self.once(schedule, block))

    def follow(self, plan: Schedule, at_end: Callable[[], None] | None = None) -> list[Any]:
        """Run a schedule. `at_end` is called while the terminator's values are still there."""
        values = self.values
        self.executed += len(plan.steps) + 1
        self.expect(0)
        observer = self.observer if plan.is_observed else None
        for step in plan.steps:
            try:
                self._step(step, observer)
            except WorkbenchError as error:
                raise _located(error, step.op) from None
            except MemoryError:
                raise Unsupported(f"{step.op.name} ran out of memory", step.op.source) from None
            except _SURPRISES as error:
                cause = f"the reference cannot run this form of {step.op.name} ({error!r})"
                raise Unsupported(cause, step.op.source) from error
        if at_end:
            at_end()
        for value in plan.shared:
            freeze(values[value])
        outputs = [values[value] for value in plan.outputs]
        if observer:
            observer(plan.terminator, _bare(outputs), [])
        for value in plan.dead:
            values.pop(value, None)
        return outputs

    def _step(self, step: Step, observer: Observer | None) -> None:
        op, handler, values = step.op, step.handler, self.values
        if handler is None:
            raise Unsupported(f"the reference cannot run {op.name}")
        for value in step.shared:
            freeze(values[value])
        operands = [values[value] for value in op.operands]
        shown = _lasting(op, handler, operands) if observer else []
        if handler.mode is Mode.PLAIN:
            results = self._apply_plain(handler, op, operands)
        else:
            results = self._apply(handler, op, operands)
        for value, result in zip(op.results, results, strict=True):
            if value.type.kind != "scalar" and handler.mode is not Mode.OWNS:
                freeze(result)
            values[value] = result
        if observer:
            observer(op, shown, _bare(results))
        for value in step.dead:
            values.pop(value, None)

    def _apply_plain(self, handler: Handler, op: Op, operands: list[Any]) -> list[Any]:
        is_unset = any(type(settled(operand)) is Partial for operand in operands)
        pairs = zip(operands, op.operands, strict=True)
        results = self._apply(handler, op, [self.widened(data_of(x), v.type) for x, v in pairs])
        if is_unset:
            return [
                marked(x, np.True_) if isinstance(x, np.ndarray | np.generic) else x
                for x in results
            ]
        return results

    def _apply(self, handler: Handler, op: Op, operands: list[Any]) -> list[Any]:
        if self.around is None or handler.mode is Mode.OWNS:
            return _as_list(handler.function(self, op, *operands), op)
        tracked: list[Any] = []

        def compute(changed: list[Any]) -> list[Any]:
            tracked[:] = _as_list(handler.function(self, op, *_like(operands, changed)), op)
            return _bare(tracked)

        results = self.around(op, _bare(operands), compute)
        return _like(tracked, results) if tracked else results


def integer(value: Any) -> int:
    """A scalar that decides what runs next, or a size, as a Python number."""
    value = settled(value)
    if type(value) is Partial:
        raise Fault("a condition, bound, size or offset is unset")
    if getattr(value, "ndim", 0) == 0:
        return int(value)
    if (value != value.flat[0]).any():
        raise Diverged(value)
    return int(value.flat[0])


def _successor(branch: Op, operands: list[Any]) -> tuple[Block, list[Any]]:
    """Every branch lists its condition, if it has one, then each successor's arguments."""
    if branch.name == "cf.br":
        return branch.successors[0], operands
    flag = integer(operands[0])
    if branch.name == "cf.cond_br":
        taken = 0 if flag else 1
    elif branch.name == "cf.switch":
        cases = list(branch.attributes.get("case_values", ()))
        taken = cases.index(flag) + 1 if flag in cases else 0
    else:
        raise Unsupported(f"the reference cannot run {branch.name}")
    start = 1 + sum(len(block.arguments) for block in branch.successors[:taken])
    target = branch.successors[taken]
    return target, operands[start : start + len(target.arguments)]


def _as_list(returned: Any, op: Op) -> list[Any]:
    if not op.results:
        return []
    if type(returned) is not list:
        return [returned]
    is_one_list = len(op.results) == 1 and op.result.type.text.startswith(
        ("!torch.list", "!torch.tuple")
    )
    return [returned] if is_one_list else returned


def _bare(values: list[Any]) -> list[Any]:
    return [value.peek() if type(value) is MemRef else data_of(value) for value in values]


def _lasting(op: Op, handler: Handler, operands: list[Any]) -> list[Any]:
    """The operands for an observer, with None for a tensor that the op may update in place."""
    shown = _bare(operands)
    for position, value in enumerate(op.operands if handler.mode is Mode.OWNS else ()):
        if value.type.kind == "tensor" and is_exclusive(shown[position]):
            shown[position] = None
    return shown


def _like(tracked: list[Any], bare: list[Any]) -> list[Any]:
    """Undo `_bare`, on arrays that a hook may have replaced."""
    return [
        old if type(old) is MemRef else Partial(new, old.unset) if type(old) is Partial else new
        for old, new in zip(tracked, bare, strict=True)
    ]


def _located(error: WorkbenchError, op: Op) -> WorkbenchError:
    if error.source is None:
        error.source = op.source
        if op.name not in error.cause:
            error.cause = f"{op.name}: {error.cause}"
        error.args = (error.cause, error.source)
    return error
