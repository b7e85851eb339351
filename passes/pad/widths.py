"""One description for the pads of three dialects, and what is known about their widths."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from ir.errors import InputError
from ir.model import Op, Value
from ir.torch_ops import list_items, literal
from ir.types import Shape
from passes.tiling.loops import mixed

Size = int | Value
"""A number, or the value that holds it at run time."""

_COPYING_PADS = {
    f"torch.aten.{name}_pad{rank}d": mode
    for (name, mode), rank in product(
        [("reflection", "reflect"), ("replication", "replicate")], "123"
    )
}
PAD_OPS = frozenset(
    {"tensor.pad", "stablehlo.pad", "torch.aten.pad", "torch.aten.constant_pad_nd", *_COPYING_PADS}
)

_SIZE_OPS = ("tensor.dim", "memref.dim", "torch.aten.size.int")
_MAXIMA = ("arith.maxsi", "torch.prim.max.int")
_SIGN_KEEPING = (
    *("arith.addi", "arith.muli", "arith.minsi", "arith.index_cast"),
    *("torch.aten.add.int", "torch.aten.mul.int", "torch.prim.min.int"),
)
_SIGN_SEARCH_DEPTH = 6


class Obstacle(Exception):
    """Why a pad is left alone."""


@dataclass(frozen=True)
class Pad:
    """`low`, `high` and `interior` have one entry for each dimension of `source`."""

    op: Op
    low: Sequence[Size]
    high: Sequence[Size]
    interior: Sequence[int]

    @property
    def source(self) -> Value:
        return self.op.operands[0]

    @property
    def axes(self) -> range:
        return range(self.source.type.rank)

    @property
    def is_static(self) -> bool:
        return all(isinstance(width, int) for width in (*self.low, *self.high))

    @property
    def is_identity(self) -> bool:
        zero = all(width == 0 for width in (*self.low, *self.high, *self.interior))
        return zero and "nofold" not in self.op.attributes

    @property
    def may_crop(self) -> bool:
        return any(self.may_crop_axis(axis) for axis in self.axes)

    @property
    def keeps_nothing(self) -> bool:
        return any(self.most_kept(axis) == 0 for axis in self.axes)

    @property
    def shape(self) -> Shape:
        """The result's sizes, as far as the widths or the written type tell."""
        sizes = zip(map(self.extent, self.axes), self.op.result.type.shape, strict=True)
        return tuple(written if extent is None else extent for extent, written in sizes)

    def may_crop_axis(self, axis: int) -> bool:
        return may_be_negative(self.low[axis]) or may_be_negative(self.high[axis])

    def spread(self, axis: int) -> int | None:
        """The source's size with its interior padding."""
        size = self.source.type.shape[axis]
        return None if size is None else size + max(size - 1, 0) * self.interior[axis]

    def extent(self, axis: int) -> int | None:
        size, low, high = self.spread(axis), self.low[axis], self.high[axis]
        if size is None or isinstance(low, Value) or isinstance(high, Value):
            return None
        return size + low + high

    def most_kept(self, axis: int) -> int | None:
        """What the literal widths leave of the source. Run-time widths may crop more."""
        size, widths = self.spread(axis), (self.low[axis], self.high[axis])
        crops = (width for width in widths if isinstance(width, int) and width < 0)
        return None if size is None else size + sum(crops)

    def check(self) -> None:
        """Raise if no run of this pad can succeed."""
        for axis, written in enumerate(self.op.result.type.shape):
            size, kept, extent = self.spread(axis), self.most_kept(axis), self.extent(axis)
            # StableHLO alone lets a crop run on into the padding of the other side.
            if size is not None and kept and kept < 0 and self.op.dialect != "stablehlo":
                cause = f"crops {size - kept} elements from dimension {axis}, which has only {size}"
                raise InputError(f"{self.op.label} {cause}", self.op.source)
            if None not in (extent, written) and extent != written:
                cause = f"makes dimension {axis} of size {extent}, but its type says {written}"
                raise InputError(f"{self.op.label} {cause}", self.op.source)


def read_pad(op: Op) -> Pad:
    for type in (op.operands[0].type, op.result.type):
        if type.kind != "tensor" or (op.dialect != "torch" and "," in type.text):
            raise Obstacle(f"{type} is not a plain tensor of known rank, so it cannot be sliced")
    if op.dialect == "torch":
        return _read_torch(op)
    if op.dialect == "stablehlo":
        names = ("edge_padding_low", "edge_padding_high", "interior_padding")
        return Pad(op, *(op.attributes[name] for name in names))
    _, low, high = op.operand_groups()
    return Pad(
        op,
        _merge(op.attributes["static_low"], low),
        _merge(op.attributes["static_high"], high),
        [0] * op.result.type.rank,
    )


def _merge(static: Sequence[int], dynamic: list[Value]) -> list[Size]:
    return [known(width) if isinstance(width, Value) else width for width in mixed(static, dynamic)]


def _read_torch(op: Op) -> Pad:
    mode = literal(op.operands[2]) if op.name == "torch.aten.pad" else "constant"
    mode = _COPYING_PADS.get(op.name, mode)
    if not isinstance(mode, str):
        raise Obstacle("its mode is chosen at run time, and only constant padding can be split")
    if mode != "constant":
        raise Obstacle(f"{mode} mode copies the input's edge, which a slice would move")
    items, rank = list_items(op.operands[1]), op.operands[0].type.rank
    if items is None:
        raise Obstacle("its list of widths is made at run time, so the padded axes are unknown")
    if len(items) % 2 or len(items) > 2 * rank or op.result.type.rank != rank:
        cause = f"needs two widths for each of up to {rank} dimensions, and a result of that rank"
        raise InputError(f"{op.label} has {len(items)} widths; it {cause}", op.source)
    # PyTorch lists the last dimension first.
    widths: list[Size] = [*map(known, items), *[0] * (2 * rank - len(items))]
    return Pad(op, widths[0::2][::-1], widths[1::2][::-1], [0] * rank)


def known(value: Value) -> Size:
    """The number itself, where `value` is a constant."""
    producer = value.producer
    if producer and producer.name in ("arith.constant", "index.constant", "torch.constant.int"):
        return int(producer.attributes["value"])
    return value


def may_be_negative(size: Size, depth: int = _SIGN_SEARCH_DEPTH) -> bool:
    size = known(size) if isinstance(size, Value) else size
    if isinstance(size, int):
        return size < 0
    producer = size.producer
    if producer is None or depth == 0:
        return True
    operands = (may_be_negative(operand, depth - 1) for operand in producer.operands)
    if producer.name in _MAXIMA:
        return all(operands)
    if producer.name in _SIGN_KEEPING:
        return any(operands)
    return producer.name not in _SIZE_OPS
