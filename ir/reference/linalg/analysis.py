"""What a linalg op's body reads, and how each of its outputs is combined."""

from dataclasses import dataclass

from ir.errors import Unsupported
from ir.model import Op, Value
from ir.reference.lanes import is_lanewise
from ir.reference.linalg.access import loops_of
from ir.reference.ops.scalars import CONSTANTS
from ir.reference.schedule import Schedule, schedule
from ir.scalar import Signature, is_scalar_op
from ir.structured import Structured, structured

# These give the same in any order, apart from rounding.
_ASSOCIATIVE = {"complex.add", "complex.mul"} | {
    f"arith.{name}"
    for name in (
        *("addf", "mulf", "maximumf", "minimumf", "maxnumf", "minnumf", "maximumnumf"),
        *("minimumnumf", "addi", "muli", "andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui"),
    )
}
_PRODUCTS = {"arith.addf": "arith.mulf", "arith.addi": "arith.muli", "complex.add": "complex.mul"}


@dataclass(frozen=True)
class Output:
    """Each point gives a term: one value, or the two factors of a matmul or convolution."""

    terms: tuple[Value, ...]
    combiner: Signature | None = None
    """None if each point has an element to itself."""
    reduced: tuple[int, ...] = ()
    swallowed: tuple[Op, ...] = ()
    """The ops of the body that are done for a whole chunk at once."""


@dataclass(frozen=True)
class Analysis:
    view: Structured
    is_lanewise: bool
    is_total: bool
    """The body cannot fault, so it may be tried on values that it would never see."""
    depends: dict[Value, frozenset[int]]
    """The loops along which each value of the body can change."""
    indexed: frozenset[int]
    """The loops that `linalg.index` reads."""
    outputs: list[Output] | None
    """None if the points must be visited in order."""
    terms: Schedule | None


def analyse(op: Op) -> Analysis:
    view = structured(op)
    if view is None:
        raise Unsupported(f"the reference cannot run {op.name}")
    return analyse_view(view)


def analyse_view(view: Structured) -> Analysis:
    op, ops = view.op, view.body.ops[:-1]
    lanewise = is_lanewise(view.body)
    is_total = all(is_scalar_op(o) or o.name in (*CONSTANTS, "linalg.index") for o in ops)
    indexed = frozenset(o.attributes["dim"] for o in op.walk() if o.name == "linalg.index")
    depends = _dependences(view)
    found = [_output(view, n, depends) for n in range(len(view.inits))]
    outputs = [output for output in found if output]
    if not lanewise or len(outputs) < len(found):
        return Analysis(view, lanewise, is_total, depends, indexed, None, None)
    terms = [term for output in outputs for term in output.terms]
    plan = schedule(view.body, terms, [o for output in outputs for o in output.swallowed])
    return Analysis(view, lanewise, is_total, depends, indexed, outputs, plan)


def _dependences(view: Structured) -> dict[Value, frozenset[int]]:
    depends = dict(zip(view.body.arguments, map(loops_of, view.maps), strict=True))
    for op in view.body.ops:
        loops: set[int] = set()
        for inner in op.walk():
            loops.update(*(depends.get(value, ()) for value in inner.operands))
            if inner.name == "linalg.index":
                loops.add(inner.attributes["dim"])
        depends |= dict.fromkeys(op.results, frozenset(loops))
    return depends


def _output(view: Structured, number: int, depends: dict[Value, frozenset[int]]) -> Output | None:
    map, yielded = view.init_maps[number], view.body.terminator.operands[number]
    accumulator = view.body.arguments[len(view.inputs) + number]
    reduced = tuple(loop for loop in range(view.loops) if loop not in loops_of(map))
    if map.positions is None and not loops_of(map).isdisjoint(view.reductions):
        return None
    if not reduced:
        return Output((yielded,))
    combiner = yielded.producer
    if not combiner or len(yielded.uses) > 1 or len(accumulator.uses) > 1:
        return None
    if combiner.name not in _ASSOCIATIVE or accumulator not in combiner.operands:
        return None
    (term,) = (value for value in combiner.operands if value is not accumulator)
    product = term.producer
    if product and product.block is view.body and len(term.uses) == 1 and term.type.bits > 1:
        factors = tuple(product.operands)
        shapes = {depends.get(factor, frozenset()) for factor in factors}
        if product.name == _PRODUCTS.get(combiner.name) and len(shapes) == 2 and all(shapes):
            return Output(factors, Signature.of(combiner), reduced, (combiner, product))
    return Output((term,), Signature.of(combiner), reduced, (combiner,))
