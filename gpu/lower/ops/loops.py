"""Counted loops. Each is tried as one kernel first, and otherwise driven from the host."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

from gpu.codegen.bounds import at_most, ceil_div, maximum, minimum
from gpu.codegen.combiners import combiner_for
from gpu.codegen.index import Index
from gpu.lower.buffers import concrete
from gpu.lower.carried import Carried
from gpu.lower.frames import captured_by
from gpu.lower.nests import as_kernel
from gpu.lower.ops.indices import apply
from gpu.lower.ops.memrefs import combine_into
from gpu.lower.ops.open_loops import limited
from gpu.lower.ops.scalars import as_integer
from gpu.lower.ops.tensors import read_element
from gpu.lower.ownership import assign, hand_over
from gpu.lower.slices import sliced
from gpu.lower.tensors import Tensor
from gpu.lower.values import Datum
from gpu.lower.walker import Walker, handles
from ir.errors import Fault, Unsupported
from ir.model import Op, Value
from ir.reference.shapes import mixed
from ir.scalar.atomics import atomic_kind


@dataclass(frozen=True)
class _Counted:
    """A loop with known bounds and one or more counters. `step` runs the body once."""

    lowers: Sequence[Index]
    uppers: Sequence[Index]
    steps: Sequence[Index]
    inits: Sequence[Value]
    unchanged: Sequence[bool]
    step: Callable[[list[Datum], list[Datum]], list[Datum]]
    """From the counters and the carried values, to the next carried values."""
    owns_tensors: bool = False
    """Whether the body writes into the carried tensors, even when the host drives it."""


def _run(walker: Walker, op: Op, loop: _Counted) -> list[Datum]:
    if not all(at_most(1, step) for step in loop.steps):
        raise Fault("the step of the loop is not positive")
    bounds = zip(loop.lowers, loop.uppers, loop.steps, strict=True)
    trips = [ceil_div(upper - lower, step) for lower, upper, step in bounds]
    if any(at_most(count, 0) for count in trips):
        return walker.all(loop.inits)

    def counters(at: Sequence[Index]) -> list[Datum]:
        indices = [low + i * step for low, i, step in zip(loop.lowers, at, loop.steps, strict=True)]
        return [as_integer(walker, index, op.body.arguments[0].type) for index in indices]

    def emit(carried: Carried) -> list[Datum]:
        assert walker.builder
        carried.start_scalars()
        limits = [limited(walker, op, count) for count in trips]
        with walker.builder.loops(limits, range(len(limits))) as at:
            carried.update(loop.step(counters(at), carried.current()))
        return carried.current()

    results = as_kernel(walker, op, lambda: Carried(walker, op, loop.inits, loop.unchanged), emit)
    if results is not None:
        return results
    values = hand_over(walker, op, loop.inits, captured_by(op))
    if loop.owns_tensors:
        owned = Carried(walker, op, loop.inits, loop.unchanged)
        assign(walker, op, owned.copies)
        values = owned.slots
    walker.count_step(math.prod(concrete(trips)))
    for at in itertools.product(*map(range, concrete(trips))):
        values = loop.step(counters(at), values)
    return values


def _sequential(
    walker: Walker, op: Op, lower: Index, upper: Index, step: Index, inits: Sequence[Value]
) -> list[Datum]:
    def once(counters: list[Datum], carried: list[Datum]) -> list[Datum]:
        with walker.block(op.body, counters + carried) as terminator:
            return walker.all(terminator.operands)

    pairs = zip(op.body.arguments[1:], op.body.terminator.operands, strict=True)
    unchanged = [before is after for before, after in pairs]
    return _run(walker, op, _Counted([lower], [upper], [step], inits, unchanged, once))


@handles("scf.for")
def _for(walker: Walker, op: Op) -> list[Datum]:
    lower, upper, step = walker.indices(op.operands[:3])
    if op.attributes.get("unsignedCmp") and not (at_most(0, lower) and at_most(0, upper)):
        raise Unsupported("an unsigned loop can only be run if its bounds also fit a signed one")
    return _sequential(walker, op, lower, upper, step, op.operands[3:])


@handles("affine.for")
def _affine_for(walker: Walker, op: Op) -> list[Datum]:
    lowers, uppers, inits = op.operand_groups()
    lower = reduce(maximum, apply(op.attributes["lowerBoundMap"], walker.indices(lowers)))
    upper = reduce(minimum, apply(op.attributes["upperBoundMap"], walker.indices(uppers)))
    return _sequential(walker, op, lower, upper, op.attributes["step"], inits)


@handles("scf.forall")
def _forall(walker: Walker, op: Op) -> list[Datum]:
    *groups, inits = op.operand_groups()
    names = ("staticLowerBound", "staticUpperBound", "staticStep")
    lowers, uppers, steps = (
        mixed(op.attributes[name], walker.indices(group))
        for name, group in zip(names, groups, strict=True)
    )
    shared = op.body.arguments[len(steps) :]
    inserts = op.body.terminator.body.ops
    if any(insert.name != "tensor.parallel_insert_slice" for insert in inserts):
        raise Unsupported("only tensor.parallel_insert_slice can end an scf.forall")

    def once(counters: list[Datum], slots: list[Datum]) -> list[Datum]:
        with walker.block(op.body, counters + slots):
            moves = []
            for insert in inserts:
                source, whole = map(walker.tensor, insert.operands[:2])
                moves.append((source, sliced(walker, insert, whole, insert.operands[0])))
            assign(walker, op, moves)
        return slots

    unchanged = [all(insert.operands[1] is not value for insert in inserts) for value in shared]
    return _run(walker, op, _Counted(lowers, uppers, steps, inits, unchanged, once, True))


@handles("scf.parallel")
def _parallel(walker: Walker, op: Op) -> list[Datum]:
    *groups, inits = op.operand_groups()
    lowers, uppers, steps = map(walker.indices, groups)
    if any(value.type.kind != "scalar" for value in inits):
        raise Unsupported("scf.parallel can only reduce scalars")

    def once(counters: list[Datum], totals: list[Datum]) -> list[Datum]:
        combined: list[Datum] = []
        with walker.holding(totals), walker.block(op.body, counters) as reducer:
            for total, term, (block,) in zip(
                totals, reducer.operands, reducer.regions, strict=True
            ):
                with walker.holding(combined), walker.block(block, [total, walker[term]]) as end:
                    combined.append(walker[end.operands[0]])
        return combined

    return _run(walker, op, _Counted(lowers, uppers, steps, inits, [False] * len(inits), once))


@handles("affine.parallel")
def _affine_parallel(walker: Walker, op: Op) -> list[Datum]:
    operands, kinds = iter(walker.indices(op.operands)), op.attributes["reductions"]
    totals = [_identity(walker, op, *pair) for pair in zip(kinds, op.results, strict=True)]

    def bounds(side: str, pick: Callable[[Index, Index], Index]) -> list[Index]:
        map = op.attributes[f"{side}BoundsMap"]
        values = iter(apply(map, list(itertools.islice(operands, map.dims + map.symbols))))
        groups = op.attributes[f"{side}BoundsGroups"].tolist()
        return [reduce(pick, itertools.islice(values, count)) for count in groups]

    def once(counters: list[Datum], nothing: list[Datum]) -> list[Datum]:
        with walker.block(op.body, counters) as terminator:
            for total, kind, term in zip(totals, kinds, terminator.operands, strict=True):
                combine_into(walker, op, total, [], kind, walker[term])
        return []

    lowers, uppers = bounds("lower", maximum), bounds("upper", minimum)
    with walker.holding(totals):
        _run(walker, op, _Counted(lowers, uppers, op.attributes["steps"], [], [], once))
        return [read_element(walker, op, total, []) for total in totals]


def _identity(walker: Walker, op: Op, kind: int, result: Value) -> Tensor:
    """One element of memory, which holds what a reduction of no terms gives."""
    element = result.type.element
    combiner = combiner_for(f"arith.{atomic_kind(kind)}", element)
    if combiner is None:
        raise Unsupported(f"affine.parallel cannot reduce {element} by {atomic_kind(kind)}")
    total = walker.allocate((), element)
    with walker.kernel(op) as kernel:
        kernel.store(total, (), combiner.identity)
    return total
