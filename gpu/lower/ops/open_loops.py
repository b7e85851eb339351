"""Loops whose length depends on the data: `scf.while`, and the limit that ends an endless one."""

from gpu.codegen.bounds import highest
from gpu.codegen.index import Index, Variable, index_of
from gpu.codegen.statements import Forever, Leave, work
from gpu.lower.carried import Carried
from gpu.lower.frames import captured_by
from gpu.lower.nests import as_kernel
from gpu.lower.ownership import hand_over
from gpu.lower.tensors import Tensor
from gpu.lower.values import Datum
from gpu.lower.walker import Walker, handles, in_register
from ir.errors import Unsupported
from ir.model import Op
from ir.reference.limits import open_ended

MAX_OPEN_ENDED_WORK = 1 << 30
"""The limit for a loop in a kernel whose length depends on the data. One thread may run it all."""


def limited(walker: Walker, op: Op, trips: Index) -> Index:
    """A count of iterations, or in a kernel none at all and a fault, if it is over the limit."""
    if isinstance(trips, int) or highest(trips) <= MAX_OPEN_ENDED_WORK:
        return trips
    assert walker.builder
    cause = f"the loop has more than {MAX_OPEN_ENDED_WORK:,} iterations"
    walker.require(f"{trips} <= {MAX_OPEN_ENDED_WORK}", op, cause, Unsupported)
    name = walker.builder.let("index", f"{trips} <= {MAX_OPEN_ENDED_WORK} ? {trips} : 0")
    return index_of(Variable(name))


@handles("scf.while")
def _while(walker: Walker, op: Op) -> list[Datum]:
    (before,), (after,) = op.regions
    forwarded = dict(zip(after.arguments, before.terminator.operands[1:], strict=True))
    pairs = zip(before.arguments, after.terminator.operands, strict=True)
    unchanged = [forwarded.get(yielded) is argument for argument, yielded in pairs]
    results = as_kernel(
        walker,
        op,
        lambda: Carried(walker, op, op.operands, unchanged),
        lambda carried: _while_in_kernel(walker, op, carried),
    )
    if results is not None:
        return results
    values = hand_over(walker, op, op.operands, captured_by(op))
    for _ in open_ended():
        walker.count_step()
        with walker.block(before, values) as condition:
            values = walker.all(condition.operands[1:])
            if not walker.index(condition.operands[0]):
                break
        with walker.block(after, values) as terminator:
            values = walker.all(terminator.operands)
    return values


def _while_in_kernel(walker: Walker, op: Op, carried: Carried) -> list[Datum]:
    kernel, ((before,), (after,)) = walker.builder, op.regions
    assert kernel
    carried.start_scalars()
    scalars = {
        r: walker.allocate((), r.type.element) for r in op.results if r.type.kind == "scalar"
    }
    spent = walker.allocate((), "index")
    kernel.store(spent, (), "0")
    loop = Forever()
    with kernel.inside(loop.body):
        with walker.block(before, carried.current()) as condition:
            test, *values = walker.all(condition.operands)
        results = dict(zip(op.results, values, strict=True))
        for result, datum in results.items():
            if result in scalars:
                kernel.store(scalars[result], (), walker.text(datum))
            elif datum not in carried.slots:
                raise Unsupported("a loop in a kernel can only give back tensors that it carries")
        kernel.emit(Leave(walker.text(test)))
        with walker.block(after, values) as terminator:
            carried.update(walker.all(terminator.operands))
        _burn_fuel(walker, op, spent, work(loop.body))
    kernel.emit(loop)
    loaded = {r: in_register(kernel.load(slot), slot.element) for r, slot in scalars.items()}
    return list((results | loaded).values())


def _burn_fuel(walker: Walker, op: Op, spent: Tensor, amount: int) -> None:
    """End a loop that seems endless. After any fault, every such loop stops at once."""
    kernel = walker.builder
    assert kernel
    cause = f"the loop did not end within {MAX_OPEN_ENDED_WORK:,} statements"
    total = kernel.let("index", f"{kernel.load(spent)} + {amount}")
    kernel.store(spent, (), total)
    walker.require(f"{total} < {MAX_OPEN_ENDED_WORK}", op, cause, Unsupported)
    kernel.emit(Leave(f"{total} < {MAX_OPEN_ENDED_WORK} && !*fault"))
