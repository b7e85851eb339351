"""How values of each element type are held, wrapped and rounded, in NumPy and in C.

An MLIR integer has no sign: each op says how it reads the bits. A float narrower than f32 is
computed as f32, and rounded to its own type after every op.
"""

import math
from collections.abc import Callable
from enum import Enum, auto
from functools import cache
from typing import Any

import numpy as np

from ir.types import Array, bits_of, dtype_of, parse_type

Conversion = Callable[[Array], Array]

_C_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long long"}


class Reading(Enum):
    """How an op reads its integer operands."""

    SIGNED = auto()
    UNSIGNED = auto()
    WRAPPING = auto()
    """Either would do. C must read them unsigned, as signed overflow is undefined there."""
    HELD = auto()
    """Operands of any type are taken as they are, and the result needs no rounding."""


def is_float(element: str) -> bool:
    return parse_type(element).is_float


def is_narrow(element: str) -> bool:
    return is_float(element) and bits_of(element) < 32


def is_complex(element: str) -> bool:
    return element.startswith("complex<")


@cache
def held_dtype(element: str, wide: bool = False) -> np.dtype[Any]:
    """The dtype of a value at run time. In a wide run, every float is an f64."""
    dtype = dtype_of(element)
    if wide and is_float(element):
        return np.dtype(np.float64)
    return np.dtype(np.complex128) if wide and is_complex(element) else dtype


def convert(values: Array, element: str, wide: bool = False) -> Array:
    """Numbers as values of a type: integers wrap around, floats round to nearest."""
    return writer(element, wide)(np.asarray(values))


@cache
def reader(element: str, reading: Reading, wide: bool = False) -> Conversion:
    """From a value as it is held, to the number that an op computes with."""
    if is_complex(element):
        return cast_to(np.complex128)
    if is_float(element):
        computed = np.float32 if is_narrow(element) and reading != Reading.HELD else None
        return cast_to(np.float64 if wide else computed or dtype_of(element))
    if reading == Reading.HELD:
        return cast_to(dtype_of(element))
    bits, size = bits_of(element), dtype_of(element).itemsize
    if reading == Reading.SIGNED:
        return _wrap(bits, np.dtype(f"i{size}"))
    if reading == Reading.UNSIGNED:
        return _wrap(bits, np.dtype(f"u{size}"))
    return cast_to(np.uint8 if bits == 1 else dtype_of(element))


@cache
def writer(element: str, wide: bool = False) -> Conversion:
    """From a computed number to a value as it is held."""
    dtype = held_dtype(element, wide)
    if dtype == np.bool_:
        return lambda values: values if values.dtype == np.bool_ else (values & 1).astype(bool)
    if parse_type(element).is_integer:
        return _wrap(bits_of(element), dtype)
    if is_narrow(element) and not wide:
        return lambda values: _round_to_odd(values).astype(dtype)
    return cast_to(dtype)


def cast_to(dtype: Any) -> Conversion:
    dtype = np.dtype(dtype)
    return lambda values: values if values.dtype == dtype else values.astype(dtype)


def _wrap(bits: int, dtype: np.dtype[Any]) -> Conversion:
    """Keep the low bits, and extend them as the dtype's sign asks."""
    cast, spare = cast_to(dtype), dtype.itemsize * 8 - bits
    return (lambda values: cast(values) << spare >> spare) if spare else cast


def _round_to_odd(values: Array) -> Array:
    """Narrow to f32 so that rounding once more gives what a single rounding would."""
    if values.dtype.itemsize < 4 or values.dtype == np.float32:
        return values.astype(np.float32, copy=False)
    exact = values.astype(np.float64, copy=False)
    nearest = exact.astype(np.float32)
    truncated = nearest.view(np.uint32) - (abs(nearest) > abs(exact))
    odd: Array = (truncated | (nearest != exact)).view(np.float32)
    return odd


def c_type(element: str) -> str:
    """The type of a C variable that holds a value; in memory, narrow floats are smaller."""
    dtype = dtype_of(element)
    if is_complex(element):
        return f"complex_f{dtype.itemsize * 4}"
    if is_float(element):
        return "double" if element == "f64" else "float"
    name = _C_INTEGERS[dtype.itemsize]
    if dtype.kind != "i":
        return f"unsigned {name}"
    return "signed char" if name == "char" else name


def c_unsigned(element: str) -> str:
    """The type for arithmetic that wraps. C would promote a smaller one to a signed int."""
    return "unsigned long long" if bits_of(element) > 32 else "unsigned"


def c_literal(value: Any, element: str) -> str:
    if is_complex(element):
        number, part = complex(value), element.removeprefix("complex<").removesuffix(">")
        parts = f"{c_literal(number.real, part)}, {c_literal(number.imag, part)}"
        return f"make_{c_type(element)}({parts})"
    if is_float(element):
        return _c_float(float(value), element)
    integer = int(convert(np.array(int(value) % 2**64, np.uint64), element))
    suffix = "LL" if bits_of(element) > 32 else ""
    if integer in (-(2**31), -(2**63)):  # C reads a minus sign, then a number that is too big.
        return f"({integer + 1}{suffix} - 1)"
    if dtype_of(element).kind == "u":
        return f"{integer}U{suffix}"
    return f"({integer}{suffix})" if integer < 0 else f"{integer}{suffix}"


def _c_float(value: float, element: str) -> str:
    number = np.float64(value) if element == "f64" else np.float32(value)
    if not math.isfinite(number):  # NVRTC has no INFINITY and no NAN.
        return f"{c_type(element)}_of_bits({int(number.view(f'u{number.itemsize}')):#x}U)"
    text = str(number) + ("" if element == "f64" else "f")
    return f"({text})" if text.startswith("-") else text


def c_read(operand: str, element: str, reading: Reading) -> str:
    """The C counterpart of `reader`."""
    if reading == Reading.HELD or is_float(element):
        return operand
    if is_complex(element):
        return operand if element == "complex<f64>" else f"widen_complex({operand})"
    bits, unsigned = bits_of(element), c_unsigned(element)
    if reading == Reading.SIGNED:
        return operand if dtype_of(element).kind == "i" else _c_signed(operand, bits)
    if reading == Reading.WRAPPING or bits in (1, 32, 64):
        return f"({unsigned}){operand}"
    return f"(({unsigned}){operand} & {2**bits - 1:#x}U)"


def c_write(number: str, element: str, computed_as: str = "") -> str:
    """The C counterpart of `writer`."""
    if is_complex(element):
        return number if element == "complex<f64>" else f"narrow_complex({number})"
    if is_narrow(element):
        single = number if computed_as == "float" else f"round_to_odd({number})"
        return f"load_{element}(store_{element}({single}))"
    bits, name = bits_of(element), c_type(element)
    if is_float(element):
        return number if computed_as == name else f"({name})({number})"
    if bits in (8, 16, 32, 64):
        return f"({name})({number})"
    if dtype_of(element).kind == "i":
        return f"({name}){_c_signed(f'({number})', bits)}"
    return f"({name})(({number}) & {2**bits - 1:#x}U)"


def _c_signed(operand: str, bits: int) -> str:
    name, width = ("long long", 64) if bits > 32 else ("int", 32)
    return f"(({name})((unsigned {name}){operand} << {width - bits}) >> {width - bits})"
