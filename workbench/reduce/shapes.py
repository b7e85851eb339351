"""Smaller versions of a program, made by respelling its sizes.

Which numbers must change together is guessed, in a few ways. A wrong guess does not parse, or
does not run, and is dropped like any other version that loses the failure.
"""

import re
from collections.abc import Iterator

from ir.snapshot import Snapshot

_A_NAME = r'(?P<name>[@%][\w$.]+|"[^"]*")'
_IN_A_TYPE = r"(?<=[<x])\d+(?=x)|(?<=vtensor<\[)[\d,?]+"
_IN_A_LIST = r"(?<=[\[ ])\d+(?=[,\]])"
_AS_A_CONSTANT = r"(?<=constant )\d+(?= : index)|(?<=constant\.int )\d+"
_PLACES = [
    re.compile(f"{_A_NAME}|{_IN_A_TYPE}"),
    re.compile(f"{_A_NAME}|{_IN_A_TYPE}|{_IN_A_LIST}"),
    re.compile(f"{_A_NAME}|{_IN_A_TYPE}|{_IN_A_LIST}|{_AS_A_CONSTANT}"),
]


def sizes_in(program: Snapshot) -> list[int]:
    """The static sizes that could be smaller, largest first."""
    shapes = {value.type.shape for op in program.ops for value in op.operands + op.results}
    return sorted({size for shape in shapes for size in shape if size and size > 1}, reverse=True)


def with_smaller_size(program: Snapshot, size: int) -> Iterator[str]:
    """Texts in which `size` is smaller, the smallest first."""
    larger = [other for other in sizes_in(program) if other >= size]
    for target in sorted(
        {small for small in (1, 2, 3, 4, size // 8, size // 2) if 0 < small < size}
    ):
        changes = [
            {size: target},
            {other: other // size * target for other in larger if other % size == 0},  # Reshapes.
            {other: other - size + target for other in larger},  # Windows, slices and padding.
        ]
        texts = (_respelled(program.text, places, new) for new in changes for places in _PLACES)
        yield from (text for text in dict.fromkeys(texts) if text != program.text)


def _respelled(text: str, places: re.Pattern[str], new: dict[int, int]) -> str:
    def number(match: re.Match[str]) -> str:
        return str(new.get(int(match[0]), match[0]))

    return places.sub(lambda place: place["name"] or re.sub(r"\d+", number, place[0]), text)
