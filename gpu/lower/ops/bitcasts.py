"""The same bits as another element type. Narrow elements fill a wide one from its low end."""

from gpu.codegen.index import product
from gpu.lower.ops.scalars import apply_signature
from gpu.lower.ops.tensors import reshaped, result_shape
from gpu.lower.values import Datum
from gpu.lower.walker import Walker, handles
from ir.errors import Fault, Unsupported
from ir.model import Op
from ir.scalar import Signature
from ir.types import bits_of


@handles("tensor.bitcast")
def _same_width(walker: Walker, op: Op) -> list[Datum]:
    source, target = op.operands[0].type.element, op.result.type.element
    return apply_signature(walker, op, Signature("arith.bitcast", (source,), (target,)))


@handles("flow.tensor.bitcast", "iree_tensor_ext.bitcast")
def _any_width(walker: Walker, op: Op) -> list[Datum]:
    source, shape = walker.tensor(op.operands[0]), result_shape(walker, op)
    old, new = bits_of(source.element), bits_of(op.result.type.element)
    word = max(old, new)
    if word > 64 or word % old or word % new:
        raise Unsupported(f"elements of {old} bits cannot be regrouped into {new}")
    if source.size * old != product(shape) * new:
        raise Fault(f"the source and the result, a {op.result.type}, differ in their total bits")
    words = source.size if old == word else product(shape)
    source = reshaped(walker, op, source, [words, word // old])
    result = walker.allocate([words, word // new], op.result.type.element, dense=True)
    with walker.kernel(op) as kernel, kernel.loop(words) as at:
        pieces = []
        for piece in range(word // old):
            bits = _cast(kernel.load(source, [at, piece]), source.element, f"ui{old}")
            pieces.append(f"(unsigned long long)({bits}) << {piece * old}")
        whole = kernel.let("ui64", " | ".join(pieces))
        for piece in range(word // new):
            bits = kernel.let(f"ui{new}", f"{whole} >> {piece * new} & {2**new - 1:#x}U")
            kernel.store(result, [at, piece], _cast(bits, f"ui{new}", result.element))
    return [result.reshape(shape)]


def _cast(value: str, source: str, target: str) -> str:
    return Signature("arith.bitcast", (source,), (target,)).c([value])[0]
