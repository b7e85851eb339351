"""The values of constants."""

import re
from typing import Any

import numpy as np

from ir.errors import Unsupported
from ir.model import Op
from ir.scalar import convert
from ir.types import Array, Type

_COMPLEX_NUMBER = re.compile(r"#complex\.number<:\w+ ([^,]+), ([^>]+)>")


def literal(attribute: Any, type: Type) -> Array:
    """A decoded attribute as a value of the type."""
    if isinstance(attribute, np.ndarray):
        return attribute
    if isinstance(attribute, int):
        return convert(np.array(attribute % 2**64, np.uint64), type.element)
    if isinstance(attribute, float):
        return convert(np.array(attribute), type.element)
    if isinstance(attribute, tuple):
        return convert(np.array(complex(*attribute)), type.element)
    if number := _COMPLEX_NUMBER.match(attribute):
        return convert(np.array(complex(float(number[1]), float(number[2]))), type.element)
    raise Unsupported(f"the value of {attribute[:60]} is not in the file, or cannot be read")


def constant_value(op: Op) -> Array:
    """The value of `arith.constant` and its like."""
    return literal(op.attributes["value"], op.result.type)
