"""Constants, and the ops of the scalar table: folded on the host, or computed by a kernel."""

from collections.abc import Callable, Sequence

import numpy as np

from gpu.codegen.bounds import at_most, ceil_div, floor_div, floor_mod, maximum, minimum
from gpu.codegen.index import Index, Sum, constant_of, size_of, terms_of
from gpu.lower.buffers import from_host
from gpu.lower.ownership import place_for
from gpu.lower.tensors import Tensor, same_shape, shape_text
from gpu.lower.values import Datum, Known
from gpu.lower.walker import Walker, handles, in_register, known
from ir.errors import Fault, Unsupported
from ir.model import Op
from ir.reference.literals import literal
from ir.scalar import Signature
from ir.types import Type, dtype_of

_Formula = Callable[[Index, Index], Index]
_ALWAYS: dict[str, _Formula] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "mins": minimum,
    "maxs": maximum,
}
_WHEN_POSITIVE: dict[str, _Formula] = {
    "minu": minimum,
    "maxu": maximum,
    **dict.fromkeys(["divs", "divu", "floordivs"], floor_div),
    **dict.fromkeys(["rems", "remu"], floor_mod),
    **dict.fromkeys(["ceildivs", "ceildivu"], ceil_div),
}
_LARGEST_NUMBER = 1 << 40
_LONGEST_FORMULA = 24


def constant(value: object, type: Type) -> Datum:
    """The value of an attribute."""
    data = literal(value, type)
    if type.kind == "scalar":
        return known(data, type.element, is_constant=True)
    return from_host(data, type.element)


@handles("arith.constant", "index.constant", "index.bool.constant", "complex.constant")
@handles("util.unfoldable_constant", "flow.tensor.constant", "flow.tensor.dynamic_constant")
def _constant(walker: Walker, op: Op) -> list[Datum]:
    return [constant(op.attributes["value"], op.result.type)]


@handles("ub.poison")
def _poison(walker: Walker, op: Op) -> list[Datum]:
    type = op.result.type
    if type.kind == "scalar":
        return [constant(0, type)]
    if not type.is_static:
        raise Unsupported("a poison value of unknown shape cannot be run")
    return [unset([size or 0 for size in type.shape], type.element)]


def unset(shape: Sequence[Index], element: str) -> Tensor:
    """A tensor with no contents needs no memory until something is written to it."""
    if any(isinstance(size, int) and size < 0 for size in shape):
        raise Fault(f"the shape {shape_text(shape)} has a negative size")
    zero = from_host(np.zeros((), dtype_of(element)), element)
    return Tensor(zero.memory, tuple(shape), (0,) * len(shape), is_unset=True)


@handles("scalar")
def _scalar(walker: Walker, op: Op) -> list[Datum]:
    if op.name == "arith.select" and op.operands[0].type.kind == "scalar":
        kind = op.result.type.kind
        if kind in ("memref", "other") or (kind != "scalar" and walker.builder is None):
            walker.need_host(f"choosing a {op.result.type}")
            return [walker[op.operands[1 if walker.index(op.operands[0]) else 2]]]
    formula = _as_formula(op, walker.all(op.operands)) if walker.builder else None
    return apply_signature(walker, op, Signature.of(op)) if formula is None else [formula]


def apply_signature(walker: Walker, op: Op, signature: Signature) -> list[Datum]:
    """Apply an entry of the scalar table to the op's operands, scalars or tensors."""
    if op.results[0].type.kind == "scalar":
        return apply_to_scalars(walker, op, signature, walker.all(op.operands))
    return _on_tensors(walker, op, signature)


def apply_to_scalars(
    walker: Walker, op: Op, signature: Signature, operands: Sequence[Datum]
) -> list[Datum]:
    if walker.builder:
        return _compute(walker, signature, operands)
    if all(isinstance(operand, Known | int) for operand in operands):
        return _fold(signature, operands)
    results = [walker.allocate((), element) for element in signature.results]
    with walker.kernel(op) as kernel:
        for result, value in zip(results, _compute(walker, signature, operands), strict=True):
            kernel.store(result, (), walker.text(value))
    return list(results)


def _fold(signature: Signature, operands: Sequence[Datum]) -> list[Datum]:
    arrays = [o.value if isinstance(o, Known) else np.array(o, np.int64) for o in operands]
    with np.errstate(all="ignore"):
        results = signature.numpy()(*arrays)
    return list(map(known, results, signature.results))


def _compute(walker: Walker, signature: Signature, operands: Sequence[Datum]) -> list[Datum]:
    assert walker.builder
    names = [walker.text(operand) for operand in operands]
    return [
        in_register(walker.builder.let(element, text, signature.name, names), element)
        for text, element in zip(signature.c(names), signature.results, strict=True)
    ]


def _as_formula(op: Op, operands: list[Datum]) -> Index | None:
    """Index arithmetic stays a formula, unless it grows long or could wrap around."""
    if len(operands) != 2 or any(value.type.text != "index" for value in op.operands):
        return None
    left, right = operands
    if not isinstance(left, int | Sum) or not isinstance(right, int | Sum):
        return None
    name = op.name.partition(".")[2].removesuffix("i")
    is_positive = name in _WHEN_POSITIVE and at_most(0, left) and at_most(1, right)
    formula = _WHEN_POSITIVE[name] if is_positive else _ALWAYS.get(name)
    if formula is None:
        return None
    result = formula(left, right)
    numbers = [constant_of(result), *terms_of(result).values()]
    is_small = size_of(result) <= _LONGEST_FORMULA and max(map(abs, numbers)) < _LARGEST_NUMBER
    return result if is_small else None


def _on_tensors(walker: Walker, op: Op, signature: Signature) -> list[Datum]:
    operands = op.operands
    tensors = {value: walker.tensor(value) for value in operands if value.type.kind != "scalar"}
    shape = next(iter(tensors.values())).shape
    for tensor in tensors.values():
        if not same_shape(tensor.shape, shape):
            raise Fault(
                f"the operands' shapes differ: {shape_text(shape)}, {shape_text(tensor.shape)}"
            )
    results = [place_for(walker, op, result, shape) for result in op.results]
    with walker.kernel(op) as kernel, kernel.each(results[0], list(tensors.values())) as at:
        loaded = {v: in_register(kernel.load(t, at), t.element) for v, t in tensors.items()}
        values = _compute(walker, signature, [loaded.get(v) or walker[v] for v in operands])
        for result, value in zip(results, values, strict=True):
            kernel.store(result, at, walker.text(value))
    return list(results)


@handles("cf.assert")
def _assert(walker: Walker, op: Op) -> list[Datum]:
    condition, cause = walker[op.operands[0]], f"assertion failed: {op.attributes['msg']}"
    if isinstance(condition, Known) and walker.builder is None:
        if not condition.value:
            raise Fault(cause)
        return []
    with walker.kernel(op):
        walker.require(walker.text(condition), op, cause)
    return []


@handles("index.sizeof")
def _sizeof(walker: Walker, op: Op) -> list[Datum]:
    return [op.result.type.bits]


@handles("util.align")
def _align(walker: Walker, op: Op) -> list[Datum]:
    value, alignment = walker.indices(op.operands)
    return [as_integer(walker, ceil_div(value, alignment) * alignment, op.result.type)]


def as_integer(walker: Walker, index: Index, type: Type) -> Datum:
    """An index as a value of any integer type."""
    if type.element == "index":
        return index
    if isinstance(index, int):
        return known(literal(index, type), type.element)
    return _compute(walker, Signature("arith.index_cast", ("index",), (type.element,)), [index])[0]
