"""`linalg.softmax`, the one computing op of linalg that has no scalar body."""

import math

from gpu.lower.builder import Builder, by_stride
from gpu.lower.ops.layouts import destination
from gpu.lower.tensors import Tensor, same_shape, shape_text
from gpu.lower.values import Datum
from gpu.lower.walker import Walker, handles
from ir.errors import Fault
from ir.model import Op
from ir.scalar import Signature, c_literal


@handles("linalg.softmax")
def _softmax(walker: Walker, op: Op) -> list[Datum]:
    source, result = walker.tensor(op.operands[0]), destination(walker, op)
    if not same_shape(source.shape, result.shape):
        raise Fault(f"the shapes differ: {shape_text(source.shape)}, {shape_text(result.shape)}")
    axis = op.attributes["dimension"]
    others = by_stride(result, [other for other in range(len(result.shape)) if other != axis])
    with walker.kernel(op) as kernel, kernel.loops(result.shape, others) as at:
        rows = [t.view([t.shape[axis]], [t.strides[axis]], t.address(at)) for t in (source, result)]
        _one_row(walker, kernel, *rows)
    return [result] if op.results else []


def _one_row(walker: Walker, kernel: Builder, source: Tensor, result: Tensor) -> None:
    element = "f64" if result.element == "f64" else "f32"

    def compute(name: str, *operands: str) -> str:
        (text,) = Signature(name, (element,) * len(operands), (element,)).c(operands)
        return kernel.let(element, text, name, operands)

    def accumulate(total: Tensor, name: str, value: str) -> None:
        kernel.store(total, (), compute(name, kernel.load(total), value))

    greatest, total = walker.allocate((), element), walker.allocate((), element)
    kernel.store(greatest, (), c_literal(-math.inf, element))
    kernel.store(total, (), c_literal(0, element))
    with kernel.each(source) as at:
        accumulate(greatest, "arith.maximumf", kernel.load(source, at))
    shift = kernel.load(greatest)
    with kernel.each(source) as at:
        power = compute("math.exp", compute("arith.subf", kernel.load(source, at), shift))
        kernel.store(result, at, power)
        accumulate(total, "arith.addf", power)
    divisor = kernel.load(total)
    with kernel.each(source) as at:
        kernel.store(result, at, compute("arith.divf", kernel.load(result, at), divisor))
