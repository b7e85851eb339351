"""Recognise a sum, and say what it adds up in a form that two sums can be compared by."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from ir.model import Op, Value
from ir.structured import Structured, structured
from ir.types import tensor_type
from passes.var_mean.dataflow import Element, Tracer, read


@dataclass(frozen=True)
class Sum:
    """A result of a linalg op that only ever has something added to it."""

    view: Structured
    tracer: Tracer
    result: Element
    term: tuple[Element, ...]
    """What each iteration adds: one element, or the two factors of a fused multiply-add."""

    @property
    def op(self) -> Op:
        return self.view.op

    @property
    def init(self) -> Value:
        return self.view.inits[self.result.value.index]

    @property
    def starts_at_zero(self) -> bool:
        return bool(self.tracer.constant(Element(self.init, self.result.index)) == 0)

    def data(self, element: Element) -> "Data | None":
        """`element` as data, if the loops read each element of some tensor exactly once."""
        loops = [loop for entry in self.tracer.iteration for loop in entry]
        whole = [
            found
            for found in self.tracer.path(element)
            if found.value.type == tensor_type(found.value.type.shape, found.value.type.element)
            and sorted(found.loops) == loops
        ]
        readable = [found for found in whole if all(len(axis) <= 1 for axis in found.index)]
        return Data(self, whole[-1], readable[-1]) if readable else None


@dataclass(frozen=True)
class Data:
    """A tensor that a sum reads. `origin` is its earliest form; `readable` has a loop per axis."""

    sum: Sum
    origin: Element
    readable: Element

    @property
    def kept_axes(self) -> list[int]:
        place = enumerate(self.place(self.readable))
        return [axis for axis, loops in place if loops and axis not in self.reduced_axes]

    @property
    def reduced_axes(self) -> list[int]:
        reductions = self.sum.view.reductions
        axes = enumerate(self.readable.index)
        return [axis for axis, loops in axes if loops and loops[0] in reductions]

    @property
    def key(self) -> Hashable:
        """Equal for sums that group the same elements in the same way."""
        reductions, size = self.sum.view.reductions, self.sum.tracer.size

        def describe(loops: tuple[int, ...]) -> Hashable:
            outer_sizes = [size([loop]).key for loop in loops[:-1]]
            return *outer_sizes, *(loop in reductions for loop in loops)

        return self.origin.value, *map(describe, self.origin.index)

    def place(self, element: Element) -> tuple[tuple[int, ...], ...]:
        """An index with its loops numbered as the data has them, so that sums can compare it."""
        order = self.origin.loops
        return tuple(tuple(order.index(loop) for loop in axis) for axis in element.index)


def sums_of(op: Op) -> Iterator[Sum]:
    view = structured(op)
    if view is None or not view.reductions or not op.results:
        return
    tracer = Tracer(view)
    if len(tracer.extents) != view.loops:
        return
    kept = [n for loops in tracer.iteration for n in loops if n not in view.reductions]
    for result, indexing in zip(op.results, view.init_maps, strict=True):
        written = read(result, indexing, tracer.iteration)
        accumulator = view.body.arguments[len(view.inputs) + result.index]
        yielded = view.body.terminator.operands[result.index]
        if written is None or sorted(written.loops) != kept:
            continue
        if len(accumulator.uses) != 1 or len(yielded.uses) != 1:
            continue
        update, own = Element(yielded, tracer.iteration), Element(accumulator, tracer.iteration)
        addends = update.operands_of("arith.addf")
        if own in addends:
            yield Sum(view, tracer, written, (addends[1 - addends.index(own)],))
        elif (operands := update.operands_of("math.fma")) and operands[2] == own:
            yield Sum(view, tracer, written, tuple(operands[:2]))
