"""`linalg.softmax`, the one computing op of linalg that has no scalar body."""

import math

from gpu.codegen.index import Index
from gpu.lower.builder import Builder, by_stride
from gpu.lower.ops.layouts import destination
from gpu.lower.tensors import Tensor, same_shape, shape_text
from gpu.lower.values import Datum
from gpu.lower.walker import Walker, handles
from ir.errors import Fault
from ir.model import Op
from ir.scalar import Signature, c_literal

_COLUMNS = 128
"""When it runs down the columns, the host takes this many side by side."""


@handles("linalg.softmax")
def _softmax(walker: Walker, op: Op) -> list[Datum]:
    source, result = walker.tensor(op.operands[0]), destination(walker, op)
    if not same_shape(source.shape, result.shape):
        raise Fault(f"the shapes differ: {shape_text(source.shape)}, {shape_text(result.shape)}")
    axis = op.attributes["dimension"]
    others = by_stride(result, [other for other in range(len(result.shape)) if other != axis])
    is_across = walker.recorder.target == "cpu" and others and source.strides[others[-1]] == 1
    blocks = {others[-1]: _COLUMNS} if is_across else {}
    with walker.kernel(op) as kernel, kernel.blocks(result.shape, others, blocks) as (at, extents):
        shape = [result.shape[axis], *extents.values()]
        parts = [
            tensor.view(shape, [tensor.strides[a] for a in (axis, *extents)], tensor.address(at))
            for tensor in (source, result)
        ]
        _along_first_axis(walker, kernel, *parts)
    return [result] if op.results else []


def _along_first_axis(walker: Walker, kernel: Builder, source: Tensor, result: Tensor) -> None:
    element = "f64" if result.element == "f64" else "f32"

    def compute(name: str, *operands: str) -> str:
        (text,) = Signature(name, (element,) * len(operands), (element,)).c(operands)
        return kernel.let(element, text, name, operands)

    def accumulate(tile: Tensor, at: list[Index], name: str, value: str) -> None:
        kernel.store(tile, at[1:], compute(name, kernel.load(tile, at[1:]), value))

    greatest, total = (walker.allocate(source.shape[1:], element) for _ in range(2))
    with kernel.each(total) as at:
        kernel.store(greatest, at, c_literal(-math.inf, element))
        kernel.store(total, at, c_literal(0, element))
    with kernel.each(source) as at:
        accumulate(greatest, at, "arith.maximumf", kernel.load(source, at))
    with kernel.each(source) as at:
        shifted = compute("arith.subf", kernel.load(source, at), kernel.load(greatest, at[1:]))
        power = compute("math.exp", shifted)
        kernel.store(result, at, power)
        accumulate(total, at, "arith.addf", power)
    with kernel.each(source) as at:
        share = compute("arith.divf", kernel.load(result, at), kernel.load(total, at[1:]))
        kernel.store(result, at, share)
