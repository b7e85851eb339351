"""Sets of inputs that suit a function: every family, on sizes and indices that it accepts."""

import itertools
import math
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ir import reference
from ir.errors import Fault, InputError, Unsupported
from ir.functions import Function
from ir.inputs.arrays import FAMILIES, Recipe, generate
from ir.inputs.integers import bounds, data_range, scalar_guesses, steers
from ir.inputs.sizes import Shapes, Sizes
from ir.reference.limits import MAX_BYTES
from ir.reference.ops.variables import variable_type
from ir.types import Array, Type
from ir.values import format_number, parse_value

LARGE = 1 << 22
"""Inputs of more elements than this get fewer families."""
_TINY = 32
"""Inputs of fewer elements than this get every family several times."""
_ROUNDS_WHEN_TINY = 4
_SCALAR_CHOICES = 8
_MOST_TRIALS = 300
_ROUND_SIZES = ((8,), (32,), (128,))
"""For programs that accept only multiples of their tile."""
_EDGE_TRIALS = 20
_EDGE_ELEMENTS = 1 << 17
_TRIAL_OP_LIMIT = 1_000_000
_CALLED_FOR = {
    "positive": re.compile(r"log|sqrt|pow|a(sin|cos|tanh)|norm"),
    "negative": re.compile(r"max"),
    "ties": re.compile(r"cmp[fi]|compare|round|arg_?m|sort|topk"),
}
"""Large inputs get these families only if the module has such an op."""


@dataclass(frozen=True, eq=False)
class Case:
    """One input for each parameter: a recipe, or the array itself."""

    family: str
    sources: tuple[Recipe | Array, ...]
    label: str
    calls: int = 1

    def arrays(self) -> list[Array]:
        return [generate(s) if isinstance(s, Recipe) else s for s in self.sources]


def input_types(function: Function) -> list[Type]:
    """The type of the array that each parameter is given. A variable is given its contents."""
    return [variable_type(parameter.type) or parameter.type for parameter in function.parameters]


def cases(function: Function, given: Sequence[str] = (), seed: int = 0) -> list[Case]:
    """The cases to verify a function on. `given` holds the user's `--input` values, if any."""
    return list(Search(function, given, seed).cases())


def first_case(function: Function, given: Sequence[str] = (), seed: int = 0) -> Case:
    """The most ordinary of the cases, to run or time the function on."""
    return next(Search(function, given, seed).cases())


@dataclass(frozen=True)
class _Setting:
    """All about the inputs that a program can refuse."""

    shapes: Shapes
    scalars: tuple[int, ...]
    index_limits: tuple[int, ...]


class Search:
    """Finds settings by guessing, and running the reference to see which guesses it accepts."""

    def __init__(self, function: Function, given: Sequence[str], seed: int) -> None:
        self._function, self._seed = function, seed
        self._types = input_types(function)
        parsed = parse_given(function, given)
        self._given = {n: value for n, value in parsed.items() if not isinstance(value, tuple)}
        shapes = [type.shape for type in self._types]
        for position, value in parsed.items():
            shapes[position] = value if isinstance(value, tuple) else value.shape
        self._sizes = Sizes(function, shapes)
        typed = zip(function.parameters, self._types, strict=True)
        steering = [
            position
            for position, (parameter, type) in enumerate(typed)
            if position not in self._given
            and type.is_integer
            and (steers(parameter.value) or (type.bits, type.rank) == (1, 0))
        ]
        self._scalars = [n for n in steering if not self._types[n].rank]
        self._indices = [n for n in steering if self._types[n].rank]
        self._is_open = bool(steering) or any(None in shape for shape in shapes)
        self._trials_left = 0

    def cases(self) -> Iterator[Case]:
        for number, setting in enumerate(self._settings()):
            families = self._families(setting)
            if number and self._scalars:
                families = list(dict.fromkeys([families[0], families[number % len(families)]]))
            for turn, family in enumerate(families):
                yield self._case(setting, family, turn + 100 * number)

    def resized(self, marks: Sequence[int]) -> Iterator[Case]:
        """One ordinary case for each unusual set of sizes that is accepted, and is not large."""
        seen = {next(self._settings()).shapes}
        for palette in self._sizes.edge_palettes(marks):
            self._trials_left = _EDGE_TRIALS * LARGE
            guesses = (g for g in self._guesses(palette) if _elements(g) <= _EDGE_ELEMENTS)
            fresh = itertools.takewhile(lambda guess: guess.shapes not in seen, guesses)
            if setting := next(filter(self._accepts, fresh), None):
                seen.add(setting.shapes)
                yield self._case(setting, self._families(setting)[0], 0)

    def _settings(self) -> Iterator[_Setting]:
        """Where none is accepted, the first guess stands; running it will tell the user why."""
        palettes = self._sizes.palettes()
        found: list[_Setting] = []
        if self._is_open and not reference.unsupported_ops(self._function):
            for palette in [*palettes, *_ROUND_SIZES] if len(palettes) > 1 else palettes:
                if palette in _ROUND_SIZES and len(found) >= len(palettes) - 1:
                    break
                for setting in self._accepted_settings(palette):
                    if setting not in found:
                        found.append(setting)
                        yield setting
        if not found:
            yield next(self._guesses(palettes[0]))

    def _accepted_settings(self, palette: Sequence[int]) -> Iterator[_Setting]:
        self._trials_left = _MOST_TRIALS * LARGE
        first = next(filter(self._accepts, self._guesses(palette)), None)
        if first is None:
            return
        self._sizes.settle(palette, first.shapes)
        first = self._widen_indices(first)
        yield first
        others = (replace(first, scalars=s) for s in self._scalar_guesses(first.shapes))
        accepted = (other for other in others if other != first and self._accepts(other))
        yield from itertools.islice(accepted, _SCALAR_CHOICES - 1)

    def _guesses(self, palette: Sequence[int]) -> Iterator[_Setting]:
        """Combinations of shapes, scalars and index limits, those early in each list first."""
        options = [
            (shapes, self._scalar_guesses(shapes), self._index_limits(shapes))
            for shapes in self._sizes.guesses(palette)
        ]
        ranked = (
            (first + second + third, shapes, scalars, (limit,) * len(self._indices))
            for first, (shapes, all_scalars, limits) in enumerate(options)
            for second, scalars in enumerate(all_scalars)
            for third, limit in enumerate(limits)
        )
        return (_Setting(*guess[1:]) for guess in sorted(ranked, key=lambda guess: guess[0]))

    def _scalar_guesses(self, shapes: Shapes) -> list[tuple[int, ...]]:
        sizes = list(dict.fromkeys(size for shape in shapes for size in shape))
        return scalar_guesses([self._types[n] for n in self._scalars], sizes[:4])

    def _index_limits(self, shapes: Shapes) -> list[int]:
        """An index is most likely bounded by some size in the program. Largest first."""
        sizes = {*self._sizes.static, *(size for shape in shapes for size in shape if size), 2, 1}
        return sorted(sizes, reverse=True) if self._indices else [1]

    def _widen_indices(self, setting: _Setting) -> _Setting:
        """All index tensors start with one limit; give each the largest that is accepted."""
        for turn, start in enumerate(setting.index_limits if len(self._indices) > 1 else ()):
            limits = setting.index_limits
            wider = (
                replace(setting, index_limits=(*limits[:turn], limit, *limits[turn + 1 :]))
                for limit in self._index_limits(setting.shapes)
                if limit > start
            )
            setting = next(filter(self._accepts, wider), setting)
        return setting

    def _accepts(self, setting: _Setting) -> bool:
        if self._trials_left <= 0:
            return False
        self._trials_left -= LARGE + 16 * min(_elements(setting), LARGE)
        try:
            inputs = self._case(setting, self._families(setting)[0], 0).arrays()
            reference.run(self._function, inputs, limit=_TRIAL_OP_LIMIT)
        except Fault:
            return False
        except (Unsupported, MemoryError):
            self._trials_left -= _MOST_TRIALS * LARGE // 4
            return False
        return True

    def _families(self, setting: _Setting) -> list[str]:
        fixed = {*self._given, *self._scalars}
        drawn = [type for position, type in enumerate(self._types) if position not in fixed]
        if not drawn:
            return ["given" if self._given else "fixed"]
        ordinary = "scaled" if sum(type.rank > 1 for type in drawn) > 3 else "normal"
        if _elements(setting) <= LARGE:
            families = list(dict.fromkeys([ordinary, *FAMILIES]))
            return families * (_ROUNDS_WHEN_TINY if _elements(setting) < _TINY else 1)
        module = self._function.op.parent or self._function.op
        names = " ".join({op.name for op in module.walk() if op.dialect != "affine"})
        extra = [family for family, pattern in _CALLED_FOR.items() if pattern.search(names)]
        return [ordinary, "offset", "wide", "special", *extra]

    def _case(self, setting: _Setting, family: str, turn: int) -> Case:
        _check_fits(self._function, setting.shapes)
        positions = range(len(self._types))
        sources = tuple(self._source(setting, family, turn, position) for position in positions)
        details = [f"{family} inputs"]
        for position, (type, source) in enumerate(zip(self._types, sources, strict=True)):
            if position in self._scalars:
                details.append(f"arg{position} = {format_number(source)}")
            elif not type.is_static:
                details.append(f"arg{position}: {'x'.join(map(str, source.shape))}")
        return Case(family, sources, ", ".join(details))

    def _source(self, setting: _Setting, family: str, turn: int, position: int) -> Recipe | Array:
        type, shape = self._types[position], setting.shapes[position]
        if position in self._given:
            return self._given[position]
        if position in self._scalars:
            return np.array(setting.scalars[self._scalars.index(position)], type.dtype)
        seed = zlib.crc32(f"{self._seed} {turn} {position}".encode())
        if position in self._indices:
            last = min(setting.index_limits[self._indices.index(position)] - 1, bounds(type)[1])
            return Recipe("indices", seed, shape, type.dtype.name, 0, last)
        if family == "negative" and any(t.element == type.element for t in self._types[:position]):
            family = "positive"  # With only the first factor negative, so are the products.
        if type.is_integer:
            low, high = (0, 1) if type.bits == 1 else data_range(type, family)
            return Recipe(family, seed, shape, type.dtype.name, low, high)
        return Recipe(family, seed, shape, type.dtype.name)


def parse_given(function: Function, given: Sequence[str]) -> dict[int, Array | tuple[int, ...]]:
    """The user's values, or bare shapes, by the position of their parameter."""
    types = input_types(function)
    for type in types:
        if type.kind == "other":
            raise Unsupported(f"an argument of type {type} cannot be made", function.op.source)
    if given and len(given) != len(types):
        cause = f"@{function.name} takes {len(types)} inputs, but {len(given)} were given"
        raise InputError(cause, function.op.source)
    return dict(enumerate(map(parse_value, given, types)))


def _elements(setting: _Setting) -> int:
    return sum(map(math.prod, setting.shapes))


def _check_fits(function: Function, shapes: Shapes) -> None:
    sized = zip(input_types(function), shapes, strict=True)
    needed = sum(math.prod(shape) * type.dtype.itemsize for type, shape in sized)
    if needed > MAX_BYTES:
        cause = f"the inputs of @{function.name} need {needed / 1e9:,.1f} GB, over half the memory"
        raise Unsupported(cause, function.op.source)
