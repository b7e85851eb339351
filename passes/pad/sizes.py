"""Find which dynamic sizes of torch tensors are sure to be equal, so need no broadcast."""

from collections.abc import Sequence

from ir.model import Op, Value
from ir.torch_ops import BROADCASTING_OPS, NORM_ARGUMENTS, aten_ops, list_items, literal, torch_name

Symbol = int | Value | tuple[Value, int]
"""A size: a number, a `!torch.int`, or that of some tensor along some axis."""


_KEEP_SHAPE = aten_ops("""
    abs neg exp log sqrt rsqrt reciprocal square sin cos tanh erf sigmoid relu gelu silu clamp
    add.Scalar sub.Scalar rsub.Scalar mul.Scalar div.Scalar pow.Tensor_Scalar eq.Scalar ne.Scalar
    lt.Scalar le.Scalar gt.Scalar ge.Scalar to.dtype _to_copy clone contiguous detach dropout
    softmax.int _softmax log_softmax.int _log_softmax layer_norm native_layer_norm group_norm
    rms_norm zeros_like ones_like full_like
""") | {*NORM_ARGUMENTS, "torch.tensor_static_info_cast", "torch.prims.convert_element_type"}
_KEEP_BATCH = aten_ops("linear conv1d conv2d convolution max_pool2d avg_pool2d")
_REDUCTIONS = aten_ops("""
    sum.dim_IntList mean.dim amax amin var.dim var.correction std.dim std.correction var_mean.dim
    var_mean.correction
""")
_TAKE_SIZES = aten_ops("broadcast_to expand view reshape _unsafe_view")


def tensor_operands(op: Op) -> list[Value]:
    return [value for value in op.operands if value.type.kind == "tensor"]


class Sizes:
    """Call `learn` on each op in order. A size that it cannot trace is equal only to itself."""

    def __init__(self) -> None:
        self._shapes: dict[Value, list[Symbol]] = {}

    def of(self, tensor: Value) -> list[Symbol]:
        if tensor in self._shapes:
            return self._shapes[tensor]
        return [(tensor, axis) if n is None else n for axis, n in enumerate(tensor.type.shape)]

    def columns(self, op: Op) -> list[list[Symbol]] | None:
        """For each result axis of a broadcasting op, its operands' distinct sizes other than 1."""
        columns: list[list[Symbol]] = [[] for _ in op.result.type.shape]
        for operand in tensor_operands(op):
            if operand.type.rank > len(columns):
                return None
            for size, column in zip(reversed(self.of(operand)), reversed(columns), strict=False):
                if size != 1 and size not in column:
                    column.append(size)
        return columns

    def learn(self, op: Op) -> None:
        if op.dialect != "torch" or all(result.type.is_static for result in op.results):
            return
        traced = self._trace(op)
        for result in op.results if op.name in _REDUCTIONS else op.results[:1]:
            shape = self.of(result)
            for axis, size in enumerate(traced[: len(shape)]):
                # A number would hide that the type says `?`, which is all the lowering sees.
                if not isinstance(shape[axis], int) and not isinstance(size, int | None):
                    shape[axis] = size
            self._shapes[result] = shape

    def _trace(self, op: Op) -> Sequence[Symbol | None]:
        """The leading sizes of the result, with None for those that are unknown."""
        name = torch_name(op)
        if name in BROADCASTING_OPS:
            return [column[0] if len(column) == 1 else None for column in self.columns(op) or ()]
        if name in _KEEP_SHAPE:
            return self.of(op.operands[0])
        if name in _KEEP_BATCH:
            source = self.of(op.operands[0])
            return source[:-1] if name == "torch.aten.linear" else source[:-3]
        if name in _TAKE_SIZES:
            return [self._integer(item) for item in list_items(op.operands[1]) or ()]
        if name in _REDUCTIONS:
            return self._reduced(op)
        return ()

    def _reduced(self, op: Op) -> Sequence[Symbol | None]:
        source = self.of(op.operands[0])
        axes = [literal(item) for item in list_items(op.operands[1]) or ()]
        if not axes or not all(isinstance(axis, int) for axis in axes):
            return ()
        kept = [None if a in axes or a - len(source) in axes else n for a, n in enumerate(source)]
        keeps_rank = op.results[0].type.rank == len(source)
        return kept if keeps_rank else [size for size in kept if size is not None]

    def _integer(self, value: Value) -> Symbol | None:
        producer = value.producer
        if producer and producer.name == "torch.aten.size.int":
            shape, axis = self.of(producer.operands[0]), literal(producer.operands[1])
            if isinstance(axis, int) and -len(shape) <= axis < len(shape):
                return shape[axis]
        # A constant adds nothing to the type, and an argument might be -1.
        return value if producer and producer.name == "torch.prim.min.int" else None
