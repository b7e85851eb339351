"""Read index computations and tensor sizes out of the IR, as `Index` sums."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from ir.affine import Binary, Dim, Expr, Symbol
from ir.model import Op, Value
from ir.structured import structured
from passes.tiling.index import Atom, Clamped, Index, Minimum, Size, clamped, minimum, operation
from passes.tiling.loops import Carried, bounds, loop_counted_by, mixed

_OPERATORS = {
    "arith.addi": "+",
    "arith.muli": "*",
    "arith.ceildivsi": "ceildiv",
    "arith.floordivsi": "floordiv",
}
_RESULT_SHAPED_AS_SECOND_OPERAND = (
    "tensor.insert_slice",
    "linalg.pack",
    "linalg.unpack",
    "linalg.softmax",
)
_OPS_READ_PER_INDEX = 100
"""Beyond this, a value is left opaque: never wrong, but less can be proved about it."""


def index_of(operand: int | Value) -> Index:
    return _Reader().index(operand)


def size_of(tensor: Value, axis: int) -> Index:
    return _Reader().size(tensor, axis)


@dataclass(frozen=True)
class Counter:
    """An induction variable and its range."""

    value: Value
    lower: Index
    upper: Index
    step: Index

    @property
    def trips(self) -> int | None:
        distance, step = (self.upper - self.lower).static, self.step.static
        return None if distance is None or not step else max(0, -(-distance // step))


def counters(loop: Op) -> list[Counter]:
    return [Counter(row.counter, *map(index_of, row[1:])) for row in bounds(loop)]


def slice_operands(op: Op) -> list[list[int | Value]]:
    """The offsets, the sizes and the strides of a slice op."""
    groups = zip(("offsets", "sizes", "strides"), op.operand_groups()[-3:], strict=True)
    return [mixed(op.attributes[f"static_{name}"], operands) for name, operands in groups]


def kept_axes(op: Op) -> list[int]:
    """The axes of the large tensor that a slice op, which may drop unit ones, keeps."""
    small = op.result if op.name == "tensor.extract_slice" else op.operands[0]
    shape, kept = small.type.shape, list[int]()
    for axis, size in enumerate(slice_operands(op)[1]):
        extent = size if isinstance(size, int) else None
        if len(kept) < len(shape) and extent == shape[len(kept)]:
            kept.append(axis)
    return kept


def shape_source(tensor: Value) -> Value | None:
    """The earlier tensor that this one is an updated version of, and so has the type of."""
    if carried := Carried.of(tensor):
        return carried.init if carried.is_shared or _keeps_shape(carried) else None
    op = tensor.producer
    if op is None:
        return None
    if op.name in _RESULT_SHAPED_AS_SECOND_OPERAND:
        return op.operands[1]
    view = structured(op)
    return view.inits[tensor.index] if view and len(view.inits) == len(op.results) else None


def _keeps_shape(carried: Carried) -> bool:
    arguments = (value for value in _versions(carried.yielded) if not value.producer)
    return carried.result.type.is_static or next(arguments, None) is carried.argument


def _versions(tensor: Value) -> Iterator[Value]:
    """`tensor`, then its shape sources in turn. In a graph region, they may come round."""
    seen: set[Value] = set()
    source: Value | None = tensor
    while source and source not in seen:
        yield source
        seen.add(source)
        source = shape_source(source)


def is_multiple(index: Index, factor: int) -> bool:
    """Whether `index` is always a multiple of `factor`."""
    return _Reader().divisor(index) % factor == 0


def divide(operator: str, index: Index, factor: Index | int) -> Index:
    return _Reader().apply(operator, index, Index(0) + factor)


class _Reader:
    def __init__(self) -> None:
        self._budget = _OPS_READ_PER_INDEX

    def index(self, operand: int | Value) -> Index:
        if isinstance(operand, int):
            return Index(operand)
        op = operand.producer
        if (number := _constant(operand)) is not None:
            return Index(number)
        self._budget -= 1
        if self._budget < 0 or operand.type.text != "index":
            return Index.of(operand)
        found = self._result_of(op) if op else _only_value(operand)
        return Index.of(operand) if found is None else found

    def _result_of(self, op: Op) -> Index | None:
        if op.name == "tensor.dim":
            tensor, axis = op.operands[0], _constant(op.operands[1])
            in_range = axis is not None and 0 <= axis < tensor.type.rank
            return self.size(tensor, axis or 0) if in_range else None
        if op.name in ("affine.apply", "affine.min", "arith.minsi"):
            return minimum(self._options(op))
        if op.name in ("affine.max", "arith.maxsi"):
            options = self._options(op)
            is_clamp = len(options) == 2 and Index(0) in options
            return clamped(options[0] + options[1]) if is_clamp else None
        if op.name == "arith.subi":
            return self.index(op.operands[0]) - self.index(op.operands[1])
        if op.name in _OPERATORS:
            left, right = (self.index(value) for value in op.operands)
            return self.apply(_OPERATORS[op.name], left, right)
        return None

    def _options(self, op: Op) -> list[Index]:
        """What a minimum or a maximum chooses from."""
        operands = [self.index(value) for value in op.operands]
        if op.dialect == "arith":
            return operands
        map = op.attributes["map"]
        dims, symbols = operands[: map.dims], operands[map.dims :]
        return [self._affine(result, dims, symbols) for result in map.results]

    def _affine(self, expr: Expr, dims: list[Index], symbols: list[Index]) -> Index:
        match expr:
            case Dim(position):
                return dims[position]
            case Symbol(position):
                return symbols[position]
            case Binary(operator, left, right):
                sides = (self._affine(side, dims, symbols) for side in (left, right))
                return self.apply(operator, *sides)
        return Index(expr)

    def apply(self, operator: str, left: Index, right: Index) -> Index:
        factor = right.static
        if operator.endswith("div") and factor and self.divisor(left) % factor == 0:
            return left * Fraction(1, factor)
        return operation(operator, left, right)

    def size(self, tensor: Value, axis: int) -> Index:
        if (extent := tensor.type.shape[axis]) is not None:
            return Index(extent)
        *_, tensor = _versions(tensor)
        op = tensor.producer
        if op and op.name == "tensor.empty":
            return self.index(op.operands[tensor.type.shape[:axis].count(None)])
        if op and op.name == "tensor.extract_slice":
            return self.index(slice_operands(op)[1][kept_axes(op)[axis]])
        return Index.of(Size(tensor, axis))

    def divisor(self, index: Index) -> int:
        """A number that always divides `index`; 0 if `index` is 0."""
        parts = [weight * self._atom_divisor(atom) for atom, weight in index.terms.items()]
        parts.append(index.constant)
        return math.gcd(*(int(part) if part.denominator == 1 else 1 for part in parts))

    def _atom_divisor(self, atom: Atom) -> int:
        if isinstance(atom, Minimum):
            return math.gcd(*map(self.divisor, atom.options))
        if isinstance(atom, Clamped):
            return self.divisor(atom.index)
        if isinstance(atom, Value) and self._budget > 0 and (loop := loop_counted_by(atom)):
            row = bounds(loop)[atom.index]
            return math.gcd(self.divisor(self.index(row.lower)), self.divisor(self.index(row.step)))
        return 1


def _constant(operand: int | Value) -> int | None:
    if isinstance(operand, int):
        return operand
    op = operand.producer
    number = op.attributes["value"] if op and op.name == "arith.constant" else None
    return number if isinstance(number, int) else None


def _only_value(argument: Value) -> Index | None:
    """The lower bound, if `argument` counts a loop that runs once."""
    if loop := loop_counted_by(argument):
        lower, upper, step = map(_constant, bounds(loop)[argument.index][1:])
        if lower is not None and upper is not None and step and 0 < upper - lower <= step:
            return Index(lower)
    return None
