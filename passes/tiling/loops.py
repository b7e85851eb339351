"""One view of `scf.for` and `scf.forall`, and the edits that change what they carry."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ir.editing_ops import add_argument, erase_argument, recreate
from ir.editor import Editor
from ir.model import Block, Op, Value
from ir.types import Type

_DYNAMIC = -(2**63)
_FORALL_BOUNDS = ("staticLowerBound", "staticUpperBound", "staticStep")


class Bounds(NamedTuple):
    counter: Value
    lower: int | Value
    upper: int | Value
    step: int | Value


def is_loop(op: Op) -> bool:
    return op.name in ("scf.for", "scf.forall")


def mixed(static: Sequence[int], dynamic: Sequence[Value]) -> list[int | Value]:
    """Merge an op's attribute of static numbers with its operands for the dynamic ones."""
    operands = iter(dynamic)
    return [next(operands) if number == _DYNAMIC else number for number in static]


def bounds(loop: Op) -> list[Bounds]:
    if loop.name == "scf.for":
        return [Bounds(loop.body.arguments[0], *loop.operands[:3])]
    groups = zip(_FORALL_BOUNDS, loop.operand_groups(), strict=False)
    columns = [mixed(loop.attributes[name], operands) for name, operands in groups]
    return [Bounds(*row) for row in zip(loop.body.arguments, *columns, strict=False)]


def loop_counted_by(value: Value) -> Op | None:
    """The loop whose induction variable `value` is."""
    if not isinstance(value.owner, Block) or not is_loop(loop := value.owner.parent):
        return None
    return loop if value.index < len(loop.body.arguments) - len(loop.results) else None


class Carried(NamedTuple):
    """One `iter_args` or `shared_outs` entry of a loop."""

    loop: Op
    result: Value

    @staticmethod
    def of(value: Value) -> "Carried | None":
        """The entry that `value` is the result or the block argument of."""
        if isinstance(value.owner, Op):
            return Carried(value.owner, value) if is_loop(value.owner) else None
        loop = value.owner.parent
        if not is_loop(loop) or loop_counted_by(value):
            return None
        return Carried(loop, loop.results[value.index - len(loop.body.arguments)])

    @staticmethod
    def started_by(loop: Op, position: int) -> "Carried":
        return Carried(loop, loop.results[position - len(loop.operands)])

    @property
    def init_position(self) -> int:
        return len(self.loop.operands) - len(self.loop.results) + self.result.index

    @property
    def init(self) -> Value:
        return self.loop.operands[self.init_position]

    @property
    def argument(self) -> Value:
        return self.loop.body.arguments[self.result.index - len(self.loop.results)]

    @property
    def is_shared(self) -> bool:
        return self.loop.name == "scf.forall"

    @property
    def yielded(self) -> Value:
        """What an `scf.for` hands to its next iteration."""
        return self.loop.body.terminator.operands[self.result.index]

    def set_yielded(self, editor: Editor, value: Value) -> None:
        editor.set_operand(self.loop.body.terminator, self.result.index, value)


def carry_through(editor: Editor, loops: Sequence[Op], init: Value) -> list[Carried]:
    """Carry one more tensor through directly nested loops, which as yet hand it on unchanged."""
    chain: list[Carried] = []
    for loop in loops:
        argument = add_argument(editor, loop.body, init.type)
        _resize(editor, loop, [*loop.operands, init], [*loop.results, init.type])
        if loop.name == "scf.for":
            ending = loop.body.terminator
            recreate(editor, ending, [*ending.operands, argument], [])
        if chain:
            chain[-1].set_yielded(editor, loop.results[-1])
        chain.append(Carried(loop, loop.results[-1]))
        init = argument
    return chain


def stop_carrying(editor: Editor, chain: Sequence[Carried]) -> None:
    """The reverse of `carry_through`, for a tensor that nothing uses any more."""
    arguments = [carried.argument for carried in chain]
    for carried in chain:
        loop, index = carried.loop, carried.result.index
        if not carried.is_shared:
            ending = loop.body.terminator
            recreate(editor, ending, _without(ending.operands, index), [])
        operands = _without(loop.operands, carried.init_position)
        _resize(editor, loop, operands, _without(loop.results, index))
    for carried, argument in zip(chain, arguments, strict=True):
        erase_argument(editor, carried.loop.body, argument)


def _without(values: Sequence[Value], index: int) -> list[Value]:
    return [*values[:index], *values[index + 1 :]]


def _resize(
    editor: Editor, loop: Op, operands: Sequence[Value], results: Sequence[Value | Type]
) -> None:
    attributes = {}
    if loop.name == "scf.forall":
        sizes = (*loop.attributes["operandSegmentSizes"][:-1], len(results))
        attributes["operandSegmentSizes"] = f"array<i32: {', '.join(map(str, sizes))}>"
    recreate(editor, loop, operands, results, attributes=attributes)


def enclosing_loops(op: Op) -> list[Op]:
    """The loops around `op`, outermost first."""
    return [ancestor for ancestor in op.ancestors() if is_loop(ancestor)][::-1]


def ancestor_in(block: Block | None, op: Op) -> Op | None:
    """`op`, or the op around it, that stands directly in `block`."""
    return next((found for found in (op, *op.ancestors()) if found.block is block), None)


def is_inside(value: Value, op: Op) -> bool:
    """Whether `value` is defined within the regions of `op`."""
    holder = value.owner.parent
    return holder is not None and (holder is op or op in holder.ancestors())


def comes_before(first: Op, second: Op) -> bool:
    return bool(first.handle.is_before_in_block(second.handle))


def uses_within(op: Op) -> Iterator[tuple[Op, int, Value]]:
    """Every operand of `op` and of the ops inside it: the user, the position and the value."""
    for inner in op.walk():
        for position, value in enumerate(inner.operands):
            yield inner, position, value
