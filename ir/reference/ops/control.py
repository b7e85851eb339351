"""Loops, branches and calls. Branches between blocks are in the interpreter itself."""

from typing import Any

from ir.errors import Fault, Unsupported
from ir.model import Op
from ir.reference import limits
from ir.reference.interpreter import Interpreter, integer
from ir.reference.loops import forall_spans, points, span
from ir.reference.ops.tensors import bitcast, insert_slice
from ir.reference.registry import Mode, handles
from ir.reference.schedule import schedule
from ir.reference.tiles.nests import run_in_lanes
from ir.reference.unset import Partial, data_of, settled
from ir.scalar import convert


@handles("scf.for", mode=Mode.OWNS, lanewise=True)
def _for(run: Interpreter, op: Op, low: Any, high: Any, step: Any, *carried: Any) -> list[Any]:
    if results := run_in_lanes(run, op, [low, high, step, *carried]):
        return results
    type = op.operands[0].type
    bounds = [integer(low), integer(high), integer(step)]
    if "unsignedCmp" in op.attributes:
        bounds = [bound % 2**type.bits for bound in bounds]
    values = list(carried)
    for (index,) in points(run, op, [span(0, bounds[1] - bounds[0], bounds[2])]):
        index = index + data_of(low)
        index = index if type.element == "index" else convert(index, type.element)
        values = run.block(op.body, [index, *values])
    return values


@handles("scf.while", mode=Mode.OWNS, lanewise=True)
def _while(run: Interpreter, op: Op, *carried: Any) -> list[Any]:
    values = list(carried)
    for _ in limits.open_ended():
        goes_on, *values = run.region(op.regions[0], values)
        if not integer(goes_on):
            break
        values = run.region(op.regions[1], values)
    return values


@handles("scf.if", mode=Mode.OWNS, lanewise=True)
def _if(run: Interpreter, op: Op, condition: Any) -> list[Any]:
    region = op.regions[0 if integer(condition) else 1]
    return run.region(region, []) if region else []


@handles("scf.index_switch", mode=Mode.OWNS, lanewise=True)
def _index_switch(run: Interpreter, op: Op, index: Any) -> list[Any]:
    cases, chosen = op.attributes["cases"], integer(index)
    return run.region(op.regions[cases.index(chosen) + 1 if chosen in cases else 0], [])


@handles("scf.execute_region", mode=Mode.OWNS, lanewise=True)
def execute_region(run: Interpreter, op: Op, *unused: Any) -> list[Any]:
    return run.region(op.regions[0], [])


@handles("scf.forall", mode=Mode.TRACKS)
def _forall(run: Interpreter, op: Op, *operands: Any) -> list[Any]:
    """Every iteration sees the shared outputs as they were when the loop began."""
    if found := run_in_lanes(run, op, operands):
        return found
    spans = forall_spans(op, map(integer, operands))
    shared = operands[len(operands) - len(op.results) :]
    results = list(shared)
    inserts = op.body.terminator.body.ops

    def publish() -> None:
        for insert in inserts:
            if insert.name != "tensor.parallel_insert_slice":
                raise Unsupported(f"the reference cannot run {insert.name}", insert.source)
            source, _, *dynamic = (run.values[value] for value in insert.operands)
            place = insert.operands[1].index - len(spans)
            try:
                results[place] = insert_slice(run, insert, source, results[place], *dynamic)
            except Fault as fault:
                raise Fault(f"{insert.name}: {fault.cause}", insert.source) from None

    for indices in points(run, op, spans):
        run.values.update(zip(op.body.arguments, [*indices, *shared], strict=True))
        run.follow(run.once(schedule, op.body), at_end=publish)
    return results


@handles("scf.parallel", mode=Mode.TRACKS)
def _parallel(run: Interpreter, op: Op, *operands: Any) -> list[Any]:
    rank = len(op.body.arguments)
    bounds = [integer(value) for value in operands[: 3 * rank]]
    totals = list(operands[3 * rank :])
    spans = list(map(span, bounds[:rank], bounds[rank : 2 * rank], bounds[2 * rank :]))
    for indices in points(run, op, spans):
        terms = zip(op.body.terminator.regions, totals, run.block(op.body, indices), strict=True)
        totals = [run.region(combiner, [total, term])[0] for combiner, total, term in terms]
    return totals


@handles("cf.assert", mode=Mode.TRACKS, lanewise=True)
def _assert(run: Interpreter, op: Op, condition: Any) -> None:
    condition = settled(condition)
    if isinstance(condition, Partial):
        raise Fault("the condition is unset")
    if not condition.all():
        raise Fault(f"the assertion failed: {op.attributes['msg']}")


@handles("func.call", mode=Mode.OWNS)
def call(run: Interpreter, op: Op, *arguments: Any) -> list[Any]:
    return run.call(run.symbols.find(op, op.attributes["callee"]), arguments)


@handles("func.constant")
def _function_value(run: Interpreter, op: Op) -> Op:
    return run.symbols.find(op, op.attributes["value"])


@handles("func.call_indirect", mode=Mode.OWNS)
def _call_indirect(run: Interpreter, op: Op, function: Op, *arguments: Any) -> list[Any]:
    return run.call(function, arguments)


@handles("builtin.unrealized_conversion_cast", mode=Mode.TRACKS, lanewise=True)
def _unrealized_cast(run: Interpreter, op: Op, *values: Any) -> Any:
    """Only where the meaning is plain: the same values, or the same bits with another sign."""
    if len(values) == len(op.results) == 1:
        source, target = op.operands[0].type, op.result.type
        if source.kind == target.kind != "other" and source.element == target.element:
            return values[0]
        are_integers = source.is_integer and target.is_integer
        if source.kind == target.kind != "memref" and are_integers and source.bits == target.bits:
            return bitcast(run, op, values[0])
    raise Unsupported("the meaning of this builtin.unrealized_conversion_cast is not known")
