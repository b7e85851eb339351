"""Choose sizes for dynamic axes that agree with one another."""

import math
import random
from collections.abc import Hashable, Iterator, Sequence

from ir.functions import Function
from ir.model import Op, Value
from ir.structured import structured
from ir.types import Shape

Shapes = tuple[tuple[int, ...], ...]
"""One shape for each parameter."""

_PRIMES = (263, 131, 67, 37, 19, 13, 11, 7, 5, 3, 2)
_ELEMENTS_AIMED_AT = 1 << 14
_RANDOM_GUESSES = 16
_BROADCASTING = ("torch", "chlo", "tosa")
_SAME_SHAPE_DIALECTS = ("arith", "math", "complex", "bufferization")
_SAME_SHAPE_OPS = ("tensor.cast", "memref.cast", "memref.copy", "linalg.softmax")


class Sizes:
    """Knows which dynamic axes of a function's parameters the IR ties together."""

    def __init__(self, function: Function, shapes: Sequence[Shape]) -> None:
        """`shapes` are the parameters' shapes, with whatever the user fixed filled in."""
        self._shapes = shapes
        self._values = [parameter.value for parameter in function.parameters]
        self._may_broadcast = any(op.dialect in _BROADCASTING for op in function.op.walk())
        self._habit: int | None = None
        self._leaders: dict[Hashable, Hashable] = {}
        for value, shape in zip(self._values, shapes, strict=True):
            self._tie_to_shape(value, shape)
        self.static = _static_sizes(function, shapes)
        """Every size that the function mentions, largest first."""
        if any(None in shape for shape in shapes):
            for op in function.op.walk():
                self._learn(op)

    def palettes(self) -> list[tuple[int, ...]]:
        """Sizes to try: small primes, ones, and primes that are larger than a usual tile."""
        dynamic = [shape for shape in self._shapes if None in shape]
        if not dynamic:
            return [(1,)]
        room = min(
            (_ELEMENTS_AIMED_AT / math.prod(size or 1 for size in shape)) ** (1 / shape.count(None))
            for shape in dynamic
        )
        large = [prime for prime in _PRIMES if prime <= max(2 * room, 13)]
        return [(7, 5, 3, 11), (1,), tuple(large[:3]), (1, 6, 9)]

    def edge_palettes(self, marks: Sequence[int]) -> list[tuple[int, ...]]:
        """Whole tiles, the sizes that the program looks out for, and nothing at all.

        A framework's export assumes that its dynamic axes are not empty.
        """
        if not any(None in shape for shape in self._shapes):
            return []
        sizes = dict.fromkeys(size for mark in marks for size in (mark, mark + 1))
        palettes = [(64, 32, 16), (8,), *(p for size in sizes for p in ((size, 3), (3, size)))]
        return palettes if self._may_broadcast else [*palettes, (0, 3), (3, 0)]

    def guesses(self, palette: Sequence[int]) -> list[Shapes]:
        """Ways to fill in the axes from a palette, the most telling first.

        Ops whose ties are not known here usually want equal sizes at equal places, the same
        size everywhere, or a size that the program mentions.
        """
        guesses = [self._fill(choice) for choice in self._choices(palette)]
        return list(dict.fromkeys(guesses)) if self._habit is None else [guesses[self._habit]]

    def settle(self, palette: Sequence[int], accepted: Shapes) -> None:
        """Learn from the first accepted guess, where acceptance alone proves too little.

        A framework's op lets a size of 1 broadcast against any other, which no export means to
        allow for a dynamic axis. So later guesses keep to the same ties.
        """
        if self._may_broadcast and self._habit is None:
            self._habit = [self._fill(c) for c in self._choices(palette)].index(accepted)

    def _choices(self, palette: Sequence[int]) -> list[dict[Hashable, int]]:
        axes = list(self._free_axes())
        groups = list(dict.fromkeys(group for group, _, _ in axes))
        choices = [
            {group: palette[turn % len(palette)] for turn, group in enumerate(groups)},
            {group: palette[axis % len(palette)] for group, axis, _ in axes},
            {group: palette[(rank - 1 - axis) % len(palette)] for group, axis, rank in axes},
        ]
        mentioned = [palette[0], *self.static[-8:]]
        choices += [dict.fromkeys(groups, size) for size in mentioned]
        rng = random.Random(0)
        for _ in range(_RANDOM_GUESSES):
            choices.append({group: rng.choice([palette[-1], *mentioned]) for group in groups})
        return choices

    def _free_axes(self) -> Iterator[tuple[Hashable, int, int]]:
        for value, shape in zip(self._values, self._shapes, strict=True):
            for axis in range(len(shape)):
                if not isinstance(group := self._group((value, axis)), int):
                    yield group, axis, len(shape)

    def _fill(self, choice: dict[Hashable, int]) -> Shapes:
        def size(value: Value, axis: int, known: int | None) -> int:
            group = self._group((value, axis)) if known is None else known
            return group if isinstance(group, int) else choice[group]

        return tuple(
            tuple(size(value, axis, known) for axis, known in enumerate(shape))
            for value, shape in zip(self._values, self._shapes, strict=True)
        )

    def _learn(self, op: Op) -> None:
        for result in op.results:
            self._tie_to_shape(result, result.type.shape)
        if view := structured(op):
            for operand, indexing in zip(op.operands, view.maps, strict=True):
                for axis, expression in enumerate(indexing.results):
                    if not isinstance(expression, int):
                        self._tie((operand, axis), (op, expression))
            for init, result in zip(view.inits, op.results, strict=False):
                self._tie_axes(init, result)
        elif op.dialect in _SAME_SHAPE_DIALECTS or op.name in _SAME_SHAPE_OPS:
            shaped = [value for value in op.operands + op.results if value.type.rank]
            for value in shaped[1:]:
                self._tie_axes(shaped[0], value)
        elif op.name == "hal.tensor.import":
            self._tie_axes(op.operands[0], op.result)
        elif op.name in ("tensor.dim", "memref.dim"):
            constant = op.operands[1].producer
            if constant and constant.name == "arith.constant":
                self._tie(op.result, (op.operands[0], constant.attributes["value"]))
        elif op.name in ("tensor.empty", "memref.alloc"):
            dynamic = [axis for axis, size in enumerate(op.result.type.shape) if size is None]
            for axis, operand in zip(dynamic, op.operands, strict=False):
                self._tie((op.result, axis), operand)

    def _tie_to_shape(self, value: Value, shape: Shape) -> None:
        for axis, size in enumerate(shape):
            if size is not None:
                self._tie((value, axis), size)

    def _tie_axes(self, left: Value, right: Value) -> None:
        for axis in range(right.type.rank):
            self._tie((left, axis), (right, axis))

    def _tie(self, left: Hashable, right: Hashable) -> None:
        """Union-find, in which a static size always leads its group."""
        left, right = self._group(left), self._group(right)
        if isinstance(right, int):
            left, right = right, left
        if left != right and not isinstance(right, int):
            self._leaders[right] = left

    def _group(self, member: Hashable) -> Hashable:
        while member in self._leaders:
            leader = self._leaders[member]
            self._leaders[member] = self._leaders.get(leader, leader)
            member = leader
        return member


def _static_sizes(function: Function, shapes: Sequence[Shape]) -> list[int]:
    mentioned = {result.type.shape for op in function.op.walk() for result in op.results}
    return sorted({size for shape in (*shapes, *mentioned) for size in shape if size}, reverse=True)
