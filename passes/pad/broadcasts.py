"""Spell out PyTorch's implicit broadcasts as `aten.broadcast_to`.

PyTorch stretches any dimension whose size is 1 *at run time*. The stock lowering stretches only
those whose *type* says 1, and takes two `?` to be equal. `broadcast_to` it lowers properly.
"""

from functools import reduce

from ir.model import Op, Value
from ir.torch_ops import BROADCASTING_OPS
from passes.base import Rewriter
from passes.pad.sizes import Sizes, Symbol, tensor_operands
from passes.pad.widths import Size
from passes.torch_builder import TorchBuilder, vtensor

_STRICT = "torch.assume_strict_symbolic_shapes"


def make_broadcasts_explicit(rewriter: Rewriter, resized: set[Value]) -> None:
    """Covers every broadcast that only the run can decide, and any broadcast of `resized`."""
    sizes = Sizes()
    for op in list(rewriter.root.walk()):
        if op.name in BROADCASTING_OPS and op.result.type.kind == "tensor":
            _spell_out(rewriter, sizes, op, resized)
        sizes.learn(op)


def _spell_out(rewriter: Rewriter, sizes: Sizes, op: Op, resized: set[Value]) -> None:
    columns = sizes.columns(op)
    if columns is None or any(len({s for s in c if isinstance(s, int)}) > 1 for c in columns):
        return  # The shapes do not fit; running the op reports that.
    unsure = [v for v in tensor_operands(op) if _may_stretch(sizes.of(v), columns)]
    if unsure and any(_STRICT in outer.attributes for outer in op.ancestors()):
        unsure = []  # The exporter promises that no `?` is ever stretched.
    sure = [v for v in tensor_operands(op) if v in resized and _stretches(sizes.of(v), columns)]
    if not unsure and not sure:
        return
    when = "if its size is 1 at run time" if unsure else "as its size is 1"
    names = " and ".join(map(_name, dict.fromkeys(unsure + sure)))
    with rewriter.rewrite(f"made explicit that {op.label} broadcasts {names}, {when}", op):
        build = TorchBuilder(rewriter, op)
        target = [_common_size(build, column) for column in columns]
        shape = tuple(size if isinstance(size, int) else None for size in target)
        for position, value in enumerate(list(op.operands)):
            if value in unsure or value in sure:
                if value in unsure:
                    _require_fit(build, value, target, columns)
                type = vtensor(shape, value.type.element)
                stretched = build.aten("broadcast_to", value, target, type=type)
                rewriter.set_operand(op, position, stretched)
                assert stretched.producer is not None
                sizes.learn(stretched.producer)


def _may_stretch(shape: list[Symbol], columns: list[list[Symbol]]) -> bool:
    aligned = zip(reversed(shape), reversed(columns), strict=False)
    return any(not isinstance(size, int) and len(column) > 1 for size, column in aligned)


def _stretches(shape: list[Symbol], columns: list[list[Symbol]]) -> bool:
    aligned = zip(reversed(shape), reversed(columns), strict=False)
    return any(size == 1 and column for size, column in aligned)


def _common_size(build: TorchBuilder, column: list[Symbol]) -> Size:
    def combine(left: Size, right: Size) -> Size:
        # The larger of the two, except that 1 stretches to 0 as well.
        product = build.integer("aten.mul.int", left, right)
        return build.integer("prim.min.int", product, build.integer("prim.max.int", left, right))

    for size in column or [1]:
        if isinstance(size, int):
            return size
    values = (build.size(*size) if isinstance(size, tuple) else size for size in column)
    return reduce(combine, values)


def _require_fit(
    build: TorchBuilder, value: Value, target: list[Size], columns: list[list[Symbol]]
) -> None:
    """The lowering of `broadcast_to` does not check that a size is 1 or the one wanted."""
    for axis, known in enumerate(value.type.shape):
        from_end = axis - value.type.rank
        if known is None and len(columns[from_end]) > 1:
            size = build.size(value, axis)
            is_one, is_equal = (
                build.aten("eq.int", size, other, type="!torch.bool")
                for other in (1, target[from_end])
            )
            fits = build.aten("__or__.bool", is_one, is_equal, type="!torch.bool")
            build.require(fits, f"dimension {axis} is neither 1 nor the size it is broadcast to")


def _name(value: Value) -> str:
    if value.producer is None:
        return f"argument {value.index}"
    return value.producer.source.name or value.producer.label
