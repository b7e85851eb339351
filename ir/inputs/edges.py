"""Cases that aim at what a program looks out for, where the families only scatter values."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ir.functions import Function
from ir.inputs.arrays import Recipe
from ir.inputs.cases import LARGE, Case, Search, input_types, parse_given
from ir.inputs.integers import bounds, steers
from ir.inputs.landmarks import Landmark
from ir.reference.symbols import mutable_globals
from ir.types import Array, Type
from ir.values import format_number

_MOST_MARKS = 16
_MOST_SIZE_MARKS = 3
_MOST_SCALAR_CASES = 48
_LARGEST_STEERING = 4096
"""A scalar that steers may be a size, or the length of a loop."""


def edge_cases(
    function: Function, usual: Case, marks: Sequence[Landmark], given: Sequence[str], seed: int
) -> Iterator[Case]:
    """Variations on the `usual` case. The function may yet refuse some of them."""
    marks = marks[:_MOST_MARKS]
    yield from _marked_tensors(function, usual, [mark for mark in marks if not mark.is_size])
    elements = sum(math.prod(source.shape) for source in usual.sources)
    most = min(_MOST_SCALAR_CASES, 3 + LARGE // (1 + elements))
    yield from itertools.islice(_marked_scalars(function, usual, marks, given), most)
    sizes = [int(mark.number) for mark in marks if mark.is_size and mark.number > 1]
    if not all(type.is_static for type in input_types(function)):
        yield from Search(function, given, seed).resized(sizes[:_MOST_SIZE_MARKS])
    if mutable_globals(function.op):
        # A state that starts at zero hides whatever it is multiplied by.
        yield replace(usual, label=f"{usual.label}, at the second call", calls=2)


def _marked_tensors(function: Function, usual: Case, marks: Sequence[Landmark]) -> Iterator[Case]:
    sources: list[Recipe | Array] = list(usual.sources)
    for position, (type, source) in enumerate(zip(input_types(function), sources, strict=True)):
        if isinstance(source, Recipe) and source.shape and source.family != "indices":
            sources[position] = replace(source, marks=_numbers(marks, type))
    if any(isinstance(source, Recipe) and source.marks for source in sources):
        yield Case("landmark", tuple(sources), usual.label.replace(usual.family, "landmark", 1))


def _marked_scalars(
    function: Function, usual: Case, marks: Sequence[Landmark], given: Sequence[str]
) -> Iterator[Case]:
    """One scalar at a time stands at one landmark, or next to it."""
    fixed = {n for n, value in parse_given(function, given).items() if not isinstance(value, tuple)}
    free = [(n, t) for n, t in enumerate(input_types(function)) if not t.rank and n not in fixed]
    steering = {n for n, t in free if t.is_integer and steers(function.parameters[n].value)}
    for mark, (position, type) in itertools.product(marks, free):
        if position in steering and abs(mark.number) > _LARGEST_STEERING:
            continue
        for number in _numbers([mark], type):
            value = np.array(number, type.dtype)
            sources = (*usual.sources[:position], value, *usual.sources[position + 1 :])
            label = f"{usual.label}, but arg{position} = {format_number(value)}"
            yield Case(usual.family, sources, label)


def _numbers(marks: Sequence[Landmark], type: Type) -> tuple[float, ...]:
    """The landmarks that a type can hold; for integers, with their neighbours."""
    if type.is_float:
        with np.errstate(over="ignore"):
            held = [float(np.array(float(mark.number)).astype(type.dtype)) for mark in marks]
        return tuple(number for number in held if math.isfinite(number))
    if not type.is_integer or type.bits == 1:
        return ()
    least, greatest = bounds(type)
    near = (int(mark.number) + step for mark in marks for step in (0, 1, -1))
    return tuple(number for number in near if least <= number <= greatest)
