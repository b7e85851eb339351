"""Offer a top-level reduction to the tuned schedules, if it has the form that they take."""

from collections import Counter
from collections.abc import Mapping, Sequence

from gpu.codegen.combiners import Combiner, combiner_for
from gpu.codegen.elements import value_type
from gpu.codegen.reduction import Operand, Reduction
from gpu.lower.buffers import concrete
from gpu.lower.frames import captured_by
from gpu.lower.operands import Mapped
from gpu.lower.tensors import Tensor
from gpu.lower.values import Known
from gpu.lower.walker import Walker, in_memory, kernel_name
from gpu.schedules import schedule
from ir.editor import is_pure
from ir.model import Block, Op, Value
from ir.scalar import c_expressions, is_scalar_op
from ir.structured import Structured

_WIDENINGS = ("arith.extf", "arith.extsi", "arith.extui")
_PRODUCTS = (("arith.addf", "arith.mulf"), ("arith.addi", "arith.muli"))


def run_tuned(
    walker: Walker,
    view: Structured,
    inputs: Mapping[Value, Mapped],
    inits: Sequence[Mapped],
    outputs: Sequence[Mapped],
) -> bool:
    """`inputs` is keyed by the body's arguments. False if nothing was launched."""
    sizes = outputs[0].sizes
    if walker.builder or 0 in sizes:
        return False
    wanted = wanted_results(view.op, len(outputs))
    live = _feeding(view.body, [view.body.terminator.operands[number] for number in wanted])
    updates = _updates(view, wanted, live)
    used = {operand for op in live for operand in op.operands}
    loaded = {argument: operand.by_loop for argument, operand in inputs.items() if argument in used}
    steps = [op for op in live if op not in updates]
    if not updates or None in loaded.values() or not all(map(_is_plain, steps)):
        return False
    scalars = {value: walker[value] for value in captured_by(view.op) if value in used}
    for argument, value in zip(view.body.arguments, view.inputs, strict=False):
        if argument not in inputs:
            scalars[argument] = walker[value]
    scalars |= {op.result: walker.run(op)[0] for op in steps if not op.operands}
    literals = {}
    for value, datum in scalars.items():
        if isinstance(datum, int) or (isinstance(datum, Known) and datum.is_constant):
            literals[value] = walker.text(datum)
        else:
            loaded[value] = in_memory(datum).repeated(sizes)

    def terms(values: Sequence[str], prefix: str) -> tuple[list[str], list[str]]:
        names = literals | dict(zip(loaded, values, strict=True))
        lines: list[str] = []
        for op in (op for op in steps if op.operands):
            texts = c_expressions(op, [names[operand] for operand in op.operands])
            for result, text in zip(op.results, texts, strict=True):
                names[result] = f"{prefix}{len(lines)}"
                lines.append(f"{value_type(result.type.element)} {names[result]} = {text};")
        return lines, [names[term] for _, term in updates.values()]

    def operand(tensor: Tensor | None, *, for_writing: bool = False) -> Operand:
        assert tensor
        return Operand(walker.buffers.view(tensor, for_writing=for_writing), tensor.element)

    reduction = Reduction(
        kernel_name(view.op),
        view.op.label,
        view.op.id,
        concrete(sizes),
        view.reductions,
        tuple(map(operand, loaded.values())),
        tuple(operand(inits[number].by_loop) for number in wanted),
        tuple(operand(outputs[number].by_loop, for_writing=True) for number in wanted),
        tuple(combiner for combiner, _ in updates.values()),
        terms,
        _is_product(updates, list(loaded)),
    )
    return schedule(reduction, walker.recorder)


def _is_plain(op: Op) -> bool:
    is_scalar = all(value.type.kind == "scalar" for value in op.operands + op.results)
    return is_scalar and (is_scalar_op(op) or op.name == "arith.constant")


def wanted_results(op: Op, count: int) -> list[int]:
    """The outputs of a reduction that are worth computing: those in use, if any is."""
    return [result.index for result in op.results if result.uses] or list(range(count))


def _feeding(body: Block, values: Sequence[Value]) -> list[Op]:
    """The ops of the body that these values come from, and any that may have an effect."""
    needed, found = set(values), []
    for op in reversed(body.ops[:-1]):
        if not is_pure(op) or not needed.isdisjoint(op.results):
            found.append(op)
            needed.update(op.operands)
    return found[::-1]


def _updates(
    view: Structured, wanted: Sequence[int], live: Sequence[Op]
) -> dict[Op, tuple[Combiner, Value]]:
    """For each output, the op that combines it with a term that depends on no output.

    Empty unless all have one.
    """
    found = {}
    accumulators = view.body.arguments[len(view.inputs) :]
    mentions = Counter(operand for op in live for operand in op.operands)
    for number in wanted:
        accumulator, result = accumulators[number], view.body.terminator.operands[number]
        op = result.producer
        combiner = op and combiner_for(op.name, result.type.element)
        if not op or not combiner or accumulator not in op.operands or mentions[result]:
            return {}
        found[op] = combiner, op.operands[op.operands[0] is accumulator]
    is_separate = sum(mentions[accumulator] for accumulator in accumulators) == len(found)
    return found if is_separate and len(found) == len(wanted) else {}


def _is_product(updates: dict[Op, tuple[Combiner, Value]], inputs: list[Value]) -> bool:
    (combiner, term), *others = updates.values()
    product = term.producer
    if others or product is None or (combiner.name, product.name) not in _PRODUCTS:
        return False
    factors = {
        value.producer.operands[0]
        if value.producer and value.producer.name in _WIDENINGS
        else value
        for value in product.operands
    }
    return len(inputs) == 2 and factors == set(inputs)
