"""Tell integers that are data from those that steer, and choose values for each."""

import itertools
import random
import re
from collections.abc import Iterator, Sequence

from ir.model import Op, Value
from ir.structured import structured
from ir.types import Type

_STEERING_OP = re.compile(
    r"gather|scatter|index|embedding|dynamic|slice|one_hot|nll_loss|cross_entropy|call|while"
    r"|^scf\.(for|condition|parallel)|^cf\."
)
_SMALL_VALUES = (2, 1, 0, 3, 5, -1, 4, 7, -2, 8, 6, -3)
_SCALAR_GUESSES = 240
_SMALL_RANGES = {
    "normal": (-100, 100),
    "scaled": (0, 15),
    "positive": (1, 7),
    "negative": (-7, -1),
    "ties": (-2, 2),
    "tiny": (0, 1),
}


def steers(argument: Value) -> bool:
    """Whether an integer argument may decide an index, a size or how often a loop runs."""
    pending, seen = [argument], {argument}
    while pending:
        value = pending.pop()
        if value.type.element == "index" or value.type.text == "!torch.int":
            return True
        for op, position in value.uses:
            if _STEERING_OP.search(op.name):
                return True
            reached = {v for v in _reached(op, position) if not v.type.is_float} - seen
            pending += reached
            seen |= reached
    return False


def _reached(op: Op, position: int) -> list[Value]:
    if structured(op):
        return [op.body.arguments[position]]
    if op.results or op.parent is None:
        return op.results
    return [*op.parent.results, *(value for value in op.operands if value.type.kind == "memref")]


def bounds(type: Type) -> tuple[int, int]:
    """The least and the greatest value of an integer type."""
    if type.dtype.kind in "bu":
        return 0, 2**type.bits - 1
    return -(2 ** (type.bits - 1)), 2 ** (type.bits - 1) - 1


def data_range(type: Type, family: str) -> tuple[int, int]:
    """The range for integers that are only data. Some families reach the type's very ends."""
    least, greatest = bounds(type)
    if family == "offset":
        return greatest // 2, greatest
    low, high = _SMALL_RANGES.get(family, (least, greatest))
    return min(max(low, least), greatest), max(min(high, greatest), least)


def scalar_guesses(types: Sequence[Type], sizes: Sequence[int]) -> list[tuple[int, ...]]:
    """Values for the scalars that steer: small numbers, and the sizes of the tensors."""
    values = dict.fromkeys([*_SMALL_VALUES, *sizes, *(size - 1 for size in sizes)])
    options = [[n for n in values if bounds(type)[0] <= n <= bounds(type)[1]] for type in types]
    guesses = itertools.islice(_combinations(options), 4 * _SCALAR_GUESSES)
    return list(dict.fromkeys(guesses))[:_SCALAR_GUESSES]


def _combinations(options: list[list[int]]) -> Iterator[tuple[int, ...]]:
    """Equal values first; then all pairs, or for more scalars a random choice."""
    for turn in range(3):
        yield tuple(values[turn % len(values)] for values in options)
    if len(options) <= 2:
        places = itertools.product(*(range(len(values)) for values in options))
        for place in sorted(places, key=sum):
            yield tuple(values[turn] for values, turn in zip(options, place, strict=True))
        return
    rng = random.Random(0)
    for reach in itertools.cycle((3, 4, 6, None)):
        yield tuple(rng.choice(values[:reach]) for values in options)
