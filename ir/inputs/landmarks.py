"""The numbers at which a program changes its mind. Random inputs would hardly ever hit them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ir.functions import Function
from ir.model import Block, Op, Value
from ir.structured import structured

_DECIDING = re.compile(
    r"\.(cmp[if]?|compare|(min|max)[su]i?|greater\w*|equal|threshold|(eq|ne|[lg][te])\.\w+)$"
)
_PASSING_ON = re.compile(r"broadcast|splat|fill|cast|convert|\.ext[fsu]|\.truncf")
_LARGEST_FLOAT = 1e6
"""A larger float stands in for infinity, and no input is meant to reach it."""


class Landmark(NamedTuple):
    number: int | float
    is_size: bool
    """An `index` is compared with sizes and positions, and not with the data."""


def landmarks(*versions: Function) -> tuple[Landmark, ...]:
    """What any of the versions compares with. Those that they do not share come first."""
    found = [dict.fromkeys(_mentioned(version)) for version in versions]
    merged = dict.fromkeys(mark for marks in found for mark in marks)
    return tuple(sorted(merged, key=lambda mark: all(mark in marks for marks in found)))


def _mentioned(function: Function) -> Iterator[Landmark]:
    for op in (function.op.parent or function.op).walk():
        if op.name == "scf.index_switch":
            yield from (Landmark(int(case), True) for case in op.attributes["cases"])
        for operand in _decided_by(op):
            number = _constant(operand)
            if number and (isinstance(number, int) or abs(number) <= _LARGEST_FLOAT):
                yield Landmark(number, operand.type.element == "index")


def _decided_by(op: Op) -> list[Value]:
    if op.name == "scf.for":
        return op.operands[2:3]  # The step is a tile's size.
    return op.operands if _DECIDING.search(op.name) else []


def _constant(value: Value) -> int | float | None:
    """The one number that a value holds, seen through broadcasts, casts and linalg bodies."""
    while source := _source(value):
        value = source
    if value.producer is None or not re.search("const|literal", value.producer.name):
        return None
    attributes = value.producer.attributes
    held = attributes.get("value", attributes.get("values"))
    if isinstance(held, np.ndarray) and held.size and (held.size == 1 or not any(held.strides)):
        held = held.flat[0].item()
    return held if type(held) in (int, float) else None


def _source(value: Value) -> Value | None:
    if isinstance(value.owner, Block):
        view = structured(value.owner.parent) if value.owner.parent else None
        return view.inputs[value.index] if view and value.index < len(view.inputs) else None
    op = value.owner
    return op.operands[0] if op.operands and _PASSING_ON.search(op.name) else None
