"""The arithmetic that splits a pad into a slice and a pad, folded where the numbers are known."""

import operator
from abc import ABC, abstractmethod
from dataclasses import dataclass

from ir.model import Value
from passes.pad.widths import Pad, Size, may_be_negative

_FOLD = {"add": operator.add, "sub": operator.sub, "max": max}


class Arithmetic(ABC):
    """Integer ops on sizes. A subclass says how its dialect spells them."""

    @abstractmethod
    def emit(self, name: str, left: Size, right: Size) -> Value: ...

    @abstractmethod
    def size(self, tensor: Value, axis: int) -> Size: ...

    @abstractmethod
    def assert_not_negative(self, value: Value, message: str) -> None: ...

    def compute(self, name: str, left: Size, right: Size) -> Size:
        if isinstance(left, int) and isinstance(right, int):
            return int(_FOLD[name](left, right))  # type: ignore[operator]
        if right == 0 and (name != "max" or not may_be_negative(left)):
            return left
        return self.emit(name, left, right)


@dataclass(frozen=True)
class Window:
    """Along one axis: keep `kept` elements from `offset` on, then add `low` and `high`."""

    offset: Size
    kept: Size
    low: Size
    high: Size

    def extent(self, arithmetic: Arithmetic) -> Size:
        return arithmetic.compute("add", arithmetic.compute("add", self.kept, self.low), self.high)


def split(pad: Pad, axis: int, arithmetic: Arithmetic) -> Window:
    low, offset = _parts(pad.low[axis], arithmetic)
    high, tail = _parts(pad.high[axis], arithmetic)
    rest = arithmetic.compute("sub", arithmetic.size(pad.source, axis), offset)
    kept = arithmetic.compute("sub", rest, tail)
    if isinstance(kept, Value) and pad.may_crop_axis(axis):
        arithmetic.assert_not_negative(kept, f"pad crops more than all of dimension {axis}")
    return Window(offset, kept, low, high)


def _parts(width: Size, arithmetic: Arithmetic) -> tuple[Size, Size]:
    """How much a width adds and how much it crops. At least one of the two is 0."""
    added = arithmetic.compute("max", width, 0)
    return added, 0 if added == width else arithmetic.compute("sub", added, width)


def static(size: Size) -> int | None:
    return size if isinstance(size, int) else None
