"""Follow one element of a tensor backwards, to see what it is whatever ops spell it.

Frontends write the same mathematics with different broadcasts, reshapes, conversions and
fusions. Here an element is traced through all of those, keeping track of which loops of one
chosen op index it.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from ir.affine import AffineMap, Dim
from ir.model import Op, Value
from ir.structured import Structured, structured
from ir.types import Type

Index = tuple[int, ...]
"""The loops that together run over one whole axis, outermost first. `()` is an axis of size 1."""

_INTEGER_CASTS = ("arith.index_cast", "arith.index_castui", "arith.extsi", "arith.trunci")
_EQUAL = 0  # arith.cmpi's predicate
_PRODUCT_STEPS = 500


@dataclass(frozen=True)
class Element:
    """A scalar. `index` has an entry per axis of a tensor, or per loop for a value in a body."""

    value: Value
    index: tuple[Index, ...] = ()

    @property
    def loops(self) -> list[int]:
        return [loop for axis in self.index for loop in axis]

    @property
    def op(self) -> Op | None:
        """The scalar or element-wise op that computes this, if there is one."""
        op = self.value.producer
        is_elementwise = op is not None and op.dialect in ("arith", "math")
        return op if is_elementwise or self.value.type.kind == "scalar" else None

    def operands_of(self, *names: str) -> list["Element"]:
        """The operands, if one of the named scalar ops computes this; otherwise none."""
        if self.op is None or self.op.name not in names:
            return []
        if self.value.type.kind == "tensor":
            return [Element(operand, self.index) for operand in self.op.operands]
        return [self.beside(operand) for operand in self.op.operands]

    def beside(self, other: Value) -> "Element":
        """Another scalar, in the same iteration."""
        return Element(other, self.index if _block(other) is _block(self.value) else ())


@dataclass(frozen=True)
class Extent:
    """The size of an axis."""

    value: Value
    axis: int


@dataclass
class Product:
    """An exact number, times float literals, times unknowns; each to a power."""

    exact: Fraction = Fraction(1)
    literals: list[tuple[float, Type, int]] = field(default_factory=list)
    unknowns: Counter[Element | Extent] = field(default_factory=Counter)

    @property
    def key(self) -> Hashable:
        return self.exact, tuple(self.literals), frozenset(self.unknowns.items())


class Tracer:
    """Traces elements in terms of the loops of `view`. Loops that run once are left out."""

    def __init__(self, view: Structured) -> None:
        self.extents: dict[int, Extent] = {}
        for operand, indexing in zip(view.op.operands, view.maps, strict=True):
            for axis, result in enumerate(indexing.results):
                if isinstance(result, Dim):
                    self.extents.setdefault(result.position, Extent(operand, axis))
        self.iteration: tuple[Index, ...] = tuple(
            () if loop in self.extents and _static(self.extents[loop]) == 1 else (loop,)
            for loop in range(view.loops)
        )

    def path(self, element: Element, *, rounding: bool = False) -> Iterator[Element]:
        """The element and every earlier copy of it. With `rounding`, narrowing is a copy too."""
        conversions = ("arith.extf", "arith.truncf") if rounding else ("arith.extf",)
        current: Element | None = element
        while current:
            yield current
            if operands := current.operands_of(*conversions):
                current = operands[0]
            elif current.value.type.kind == "tensor":
                current = self._behind_tensor(current)
            else:
                current = self._behind_scalar(current)

    def origin(self, element: Element, *, rounding: bool = False) -> Element:
        *_, last = self.path(element, rounding=rounding)
        return last

    def constant(self, element: Element) -> Any:
        """The number that an element always is, or None."""
        op = self.origin(element, rounding=True).value.producer
        if op is None or op.name != "arith.constant":
            return None
        if op.result.type.kind == "scalar":
            number = op.attributes["value"]
            return number if isinstance(number, int | float) else None
        attribute = op.handle.attributes["value"]
        return op.attributes["value"].flat[0].item() if getattr(attribute, "is_splat", 0) else None

    def product(self, *factors: Element | Extent) -> Product:
        """Take a product apart, through multiplications, divisions, conversions and sizes."""
        found = Product()
        pending = [(factor, 1) for factor in factors]
        for _ in range(_PRODUCT_STEPS):
            if not pending:
                break
            factor, power = pending.pop()
            if isinstance(factor, Element):
                factor = self.origin(factor, rounding=True)
            number = _static(factor) if isinstance(factor, Extent) else self.constant(factor)
            if isinstance(number, int) and (number or power > 0):
                found.exact *= Fraction(number) ** power
            elif isinstance(number, float):
                found.literals.append((number, factor.value.type, power))
            elif parts := self._factors(factor):
                pending += [(part, power * sign) for part, sign in parts]
            else:
                found.unknowns[factor] += power
        for factor, power in pending:
            found.unknowns[factor] += power
        return found

    def size(self, loops: Sequence[int]) -> Product:
        return self.product(*(self.extents[loop] for loop in loops))

    def _factors(self, factor: Element | Extent) -> list[tuple[Element | Extent, int]]:
        if isinstance(factor, Extent):
            return [(part, 1) for part in _sizes_behind(factor)]
        if operands := factor.operands_of("arith.divf"):
            return [(operands[0], 1), (operands[1], -1)]
        if operands := factor.operands_of("tensor.dim"):
            axis = self.constant(operands[1])
            inside = axis in range(operands[0].value.type.rank)
            return [(Extent(operands[0].value, axis), 1)] if inside else []
        names = ("arith.mulf", "arith.sitofp", "arith.uitofp")
        if factor.value.type.is_integer and factor.value.type.bits >= 32:
            return [(part, 1) for part in factor.operands_of("arith.muli", *_INTEGER_CASTS)]
        return [(part, 1) for part in factor.operands_of(*names)]

    def _behind_scalar(self, element: Element) -> Element | None:
        owner = element.value.owner
        if not isinstance(owner, Op):
            view = structured(owner.parent)
            if view is None or len(element.index) != view.loops:
                return None
            position = element.value.index
            if view.reductions and position >= len(view.inputs):
                return None  # An accumulator holds its init only in the first iteration.
            return read(view.op.operands[position], view.maps[position], element.index)
        if operands := element.operands_of("tensor.extract"):
            return self._extracted(operands[0].value, operands[1:])
        return None

    def _behind_tensor(self, element: Element) -> Element | None:
        op, index = element.value.producer, element.index
        if op is None:
            return None
        if op.name == "tensor.cast":
            return Element(op.operands[0], index) if op.operands[0].type.kind == "tensor" else None
        if op.name == "tensor.splat" or (op.name == "tensor.from_elements" and not element.loops):
            return Element(op.operands[0])
        if op.name == "tensor.expand_shape":
            groups = op.attributes["reassociation"]
            merged = (tuple(loop for axis in group for loop in index[axis]) for group in groups)
            return Element(op.operands[0], tuple(merged))
        if op.name == "tensor.collapse_shape":
            return self._uncollapsed(op, index)
        view = structured(op)
        if view is None or view.reductions:
            return None
        written = view.init_maps[element.value.index].positions
        if written is None or len(written) != view.loops:
            return None
        iteration = tuple(index[written.index(loop)] for loop in range(view.loops))
        yielded = view.body.terminator.operands[element.value.index]
        return Element(yielded, iteration if _block(yielded) is view.body else ())

    def _uncollapsed(self, op: Op, index: tuple[Index, ...]) -> Element | None:
        """Share each axis's loops out among the axes it was collapsed from."""
        source = op.operands[0]
        split: list[Index] = [()] * source.type.rank
        for group, loops in zip(op.attributes["reassociation"], index, strict=True):
            axes = [axis for axis in group if source.type.shape[axis] != 1]
            for axis in axes[:-1]:
                size = self.product(Extent(source, axis))
                ends = (n for n in range(len(loops) + 1) if self.size(loops[:n]) == size)
                if (end := next(ends, None)) is None:
                    return None
                split[axis], loops = loops[:end], loops[end:]
            if axes:
                split[axes[-1]] = loops
        return Element(source, tuple(split))

    def _extracted(self, tensor: Value, subscripts: list[Element]) -> Element | None:
        index = []
        for axis, subscript in enumerate(subscripts):
            loops = self._loops_of(subscript)
            if loops is None or self.size(loops) != self.product(Extent(tensor, axis)):
                return None
            index.append(loops)
        return Element(tensor, tuple(index))

    def _loops_of(self, subscript: Element) -> Index | None:
        if self.constant(subscript) == 0:
            return ()
        if subscript.op and subscript.op.name == "linalg.index" and subscript.index:
            return subscript.index[int(subscript.op.attributes["dim"])]
        # A dynamic broadcast reads at `size == 1 ? 0 : i`. If i runs to that size, this is i.
        if choice := subscript.operands_of("arith.select"):
            test, loops = choice[0].operands_of("arith.cmpi"), self._loops_of(choice[2])
            if test and choice[0].op and choice[0].op.attributes["predicate"] == _EQUAL:
                guards = (self.constant(test[1]), self.constant(choice[1])) == (1, 0)
                if guards and loops is not None and self.product(test[0]) == self.size(loops):
                    return loops
        return None


def read(operand: Value, indexing: AffineMap, iteration: tuple[Index, ...]) -> Element | None:
    """The element that an iteration reads, if each axis is run over whole."""
    if operand.type.kind not in ("tensor", "scalar"):
        return None
    index: list[Index] = []
    for result, size in zip(indexing.results, operand.type.shape, strict=True):
        if isinstance(result, Dim):
            index.append(iteration[result.position])
        elif result == 0 and size == 1:
            index.append(())
        else:
            return None
    return Element(operand, tuple(index))


def _sizes_behind(extent: Extent) -> list[Element | Extent]:
    """What a dynamic size is the product of, one op further back."""
    value, axis = extent.value, extent.axis
    op = value.producer
    if op is None:
        return []
    if op.name == "tensor.empty":
        return [Element(op.operands[value.type.shape[:axis].count(None)])]
    if op.name == "tensor.cast" and op.operands[0].type.kind == "tensor":
        return [Extent(op.operands[0], axis)]
    if op.name == "tensor.collapse_shape":
        return [Extent(op.operands[0], part) for part in op.attributes["reassociation"][axis]]
    if op.name == "tensor.expand_shape":
        sizes = op.attributes["static_output_shape"]
        if sizes[axis] < 0:
            return [Element(op.operands[1 + sum(size < 0 for size in sizes[:axis])])]
    view = structured(op)
    return [Extent(view.inits[value.index], axis)] if view else []


def _static(extent: Extent) -> int | None:
    return extent.value.type.shape[extent.axis]


def _block(value: Value) -> object:
    return value.owner.block if isinstance(value.owner, Op) else value.owner
