"""Regions that run at most once, and regions of several blocks."""

from collections.abc import Mapping, Sequence

from gpu.codegen.bounds import at_most
from gpu.codegen.statements import If, Statement
from gpu.lower.frames import Frame, captured
from gpu.lower.ops.indices import apply
from gpu.lower.ownership import hand_over
from gpu.lower.tensors import Tensor, same_shape
from gpu.lower.values import Datum
from gpu.lower.walker import Walker, handles, in_register
from ir.errors import Unsupported
from ir.model import Block, Op, Value
from ir.reference.limits import open_ended


def run_region(
    walker: Walker,
    region: Sequence[Block],
    values: Mapping[Value, Datum],
    enclosing: Frame | None,
    homes: Mapping[Value, Tensor] | None = None,
) -> list[Datum]:
    """Follow the branches until a block returns. `values` are bound in the first block."""
    if len(region) == 1:
        with walker.entering(region[0], values, enclosing) as frame:
            frame.homes.update(homes or {})
            return walker.all(walker.run_body().operands)
    walker.need_host("branching between blocks")
    block = region[0]
    with walker.entering(block, {}, enclosing) as shared:
        for value in values.keys() - block.arguments:
            shared.bind(value, values[value])
        arguments = [values[argument] for argument in block.arguments]
        for _ in open_ended():
            walker.count_step()
            with walker.block(block, arguments) as terminator:
                for value in walker.frame.liveness.escaping:
                    shared.bind(value, walker[value])
                if not terminator.successors:
                    arguments = walker.all(terminator.operands)
                    break
                block, operands = _successor(walker, terminator)
                arguments = _unshared(walker.all(operands), shared)
    return arguments


def _unshared(values: list[Datum], shared: Frame) -> list[Datum]:
    """What later blocks can still read is not to be overwritten."""
    return [
        datum.read_only()
        if isinstance(datum, Tensor) and shared.holders.get(datum.memory)
        else datum
        for datum in values
    ]


def _successor(walker: Walker, op: Op) -> tuple[Block, list[Value]]:
    if op.name == "cf.br":
        return op.successors[0], op.operands
    if op.name not in ("cf.cond_br", "cf.switch"):
        raise Unsupported(f"{op.name} cannot be turned into kernels", op.source)
    choice = walker.index(op.operands[0])
    if op.name == "cf.cond_br":
        taken = 0 if choice else 1
    else:
        cases = op.attributes["case_values"].tolist() if "case_values" in op.attributes else []
        taken = cases.index(choice) + 1 if choice in cases else 0
    first = 1 + sum(len(block.arguments) for block in op.successors[:taken])
    block = op.successors[taken]
    return block, op.operands[first : first + len(block.arguments)]


def _inline(
    walker: Walker, op: Op, region: Sequence[Block], others: Sequence[Value] = ()
) -> list[Datum]:
    """The region gets the tensors that nothing after the op needs, to update if it likes."""
    if not region:
        return []
    used = captured(region)
    values = dict(zip(used, hand_over(walker, op, used, others), strict=True))
    return run_region(walker, region, values, walker.frame)


@handles("scf.execute_region", "memref.alloca_scope", "flow.dispatch.region")
@handles("tf_device.cluster", "tf_device.launch")
def _execute_region(walker: Walker, op: Op) -> list[Datum]:
    return _inline(walker, op, op.regions[0])


@handles("tf_device.parallel_execute")
def _parallel_execute(walker: Walker, op: Op) -> list[Datum]:
    results: list[Datum] = []
    for number, region in enumerate(op.regions):
        later = captured([block for other in op.regions[number + 1 :] for block in other])
        with walker.holding(results):
            results += _inline(walker, op, region, later)
    return results


@handles("scf.if")
def _if(walker: Walker, op: Op) -> list[Datum]:
    then, otherwise = op.regions
    if walker.builder is None:
        return _inline(walker, op, then if walker.index(op.operands[0]) else otherwise)
    return choose(walker, op, [(walker.text(walker[op.operands[0]]), then)], otherwise)


@handles("affine.if")
def _affine_if(walker: Walker, op: Op) -> list[Datum]:
    condition, (then, otherwise) = op.attributes["condition"], op.regions
    values = apply(condition.constraints, walker.indices(op.operands))
    pairs = list(zip(values, condition.equalities, strict=True))
    if all(isinstance(value, int) for value in values):
        holds = all(
            value == 0 if is_equality else at_most(0, value) for value, is_equality in pairs
        )
        return _inline(walker, op, then if holds else otherwise)
    tests = [f"{value} {'==' if is_equality else '>='} 0" for value, is_equality in pairs]
    return choose(walker, op, [(" && ".join(tests), then)], otherwise)


@handles("scf.index_switch")
def _switch(walker: Walker, op: Op) -> list[Datum]:
    default, *regions = op.regions
    cases = dict(zip(op.attributes["cases"], regions, strict=True))
    choice = walker.index(op.operands[0])
    if isinstance(choice, int):
        return _inline(walker, op, cases.get(choice, default))
    return choose(
        walker, op, [(f"{choice} == {n}", region) for n, region in cases.items()], default
    )


def choose(
    walker: Walker, op: Op, cases: list[tuple[str, list[Block]]], default: list[Block]
) -> list[Datum]:
    """Branch inside a kernel."""
    kernel = walker.builder
    assert kernel
    outside = walker.all(walker.frame.liveness.used[op])
    chain: list[Statement] = []
    rest, outcomes = chain, []
    for condition, region in cases:
        branch = If(condition)
        rest.append(branch)
        with kernel.inside(branch.then):
            outcomes.append((branch.then, _inline(walker, op, region)))
        rest = branch.otherwise
    with kernel.inside(rest):
        outcomes.append((rest, _inline(walker, op, default)))
    slots = [
        _merge(
            walker, op, result, [(body, values[result.index]) for body, values in outcomes], outside
        )
        for result in op.results
    ]
    for statement in chain:
        kernel.emit(statement)
    return [
        in_register(kernel.load(slot), slot.element) if result.type.kind == "scalar" else slot
        for result, slot in zip(op.results, slots, strict=True)
    ]


def _merge(
    walker: Walker,
    op: Op,
    result: Value,
    outcomes: list[tuple[list[Statement], Datum]],
    outside: list[Datum],
) -> Tensor:
    """One place for a result, whichever branch gave it."""
    kernel = walker.builder
    assert kernel
    if result.type.kind == "scalar":
        slot = walker.allocate((), result.type.element)
        for body, datum in outcomes:
            with kernel.inside(body):
                kernel.store(slot, (), walker.text(datum))
        return slot
    tensors = [datum for _, datum in outcomes if isinstance(datum, Tensor)]
    if len(tensors) < len(outcomes):
        raise Unsupported(f"a branch in a kernel cannot give a {result.type}")
    first = tensors[0]
    if all(tensor == first for tensor in tensors) and any(first == datum for datum in outside):
        return first
    is_static = all(isinstance(size, int) for size in first.shape)
    is_shape_known = is_static or any(
        isinstance(d, Tensor) and d.shape == first.shape for d in outside
    )
    if (
        result.type.kind == "memref"
        or not is_shape_known
        or not all(same_shape(t.shape, first.shape) for t in tensors)
    ):
        raise Unsupported(f"the branches give a {result.type} in different ways")
    slot = walker.allocate(first.shape, first.element)
    for (body, _), tensor in zip(outcomes, tensors, strict=True):
        with kernel.inside(body):
            walker.copy(op, tensor, slot)
    return slot
