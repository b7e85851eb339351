"""Values as text, spelled as for iree-run-module: `2x2xf32=1,2,3,4`, `7`, `@x.npy`."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from ir.compare import same, widen
from ir.errors import InputError, Source
from ir.types import Array, Type, parse_type

_HEADER = re.compile(r"((?:\d+x)*)(complex<\w+>|[a-z]+\d\w*|index)")
_TOKEN = re.compile(r"[^\s,\[\]]+")
_FLAGS = {"true": 1, "false": 0}
_ELEMENT_OF_KIND = {"i": "i", "u": "ui", "f": "f"}
_QUOTED_LIMIT = 40


def parse_value(text: str, type: Type) -> Array | tuple[int, ...]:
    """The array that `text` spells for an argument of `type`; for a bare `8x5xf32`, its shape."""
    text = text.strip()
    if text.startswith("@"):
        return _load(Path(text[1:]), type)
    try:
        return _parse(text, type)
    except ValueError as error:
        quoted = text if len(text) <= _QUOTED_LIMIT else text[:_QUOTED_LIMIT] + "…"
        raise InputError(f"the input {quoted!r} does not suit {type}: {error}") from None


def format_value(array: Array, element: str | None = None, limit: int = 64) -> str:
    """`2x2xf32=[1 2][3 4]`, for people: past `limit` elements it ends in an ellipsis."""
    shown = np.asarray(array.flat[:limit])
    rows = [math.prod(array.shape[axis:]) for axis in range(1, array.ndim)]
    text = ""
    for position, number in enumerate(shown):
        opened = "[" * sum(position % row == 0 for row in rows)
        closed = "]" * sum((position + 1) % row == 0 for row in rows)
        text += (opened or " " * bool(position)) + format_number(number) + closed
    return f"{type_name(array, element)}={text}{' …' if array.size > limit else ''}"


def spell_value(array: Array, element: str | None = None) -> str:
    """The whole array, as text that `parse_value` reads back to the same values."""
    flat = array.reshape(-1)
    is_splat = flat.size > 1 and len({number.tobytes() for number in flat}) == 1
    numbers = ",".join(map(format_number, flat[:1] if is_splat else flat))
    return f"{type_name(array, element)}={numbers}"


def format_number(number: Any) -> str:
    """The fewest digits that give this value in its own dtype."""
    held = np.asarray(number)
    value = widen(held).item()
    if isinstance(value, int):
        return str(int(value))
    with np.errstate(all="ignore"):
        for digits in range(1, 18):
            text = f"{value:.{digits}g}"
            if same(np.array(type(value)(text)).astype(held.dtype), held):
                break
    return repr(type(value)(text)).strip("()").removesuffix(".0")


def type_name(array: Array, element: str | None = None) -> str:
    """`2x3xf32`."""
    return "".join(f"{size}x" for size in array.shape) + (element or _element_of(array.dtype))


def _element_of(dtype: np.dtype[Any]) -> str:
    if dtype.kind == "b":
        return "i1"
    if dtype.kind == "c":
        return f"complex<f{dtype.itemsize * 4}>"
    if narrow := re.fullmatch(r"float(\d)_(\w+)", dtype.name):
        return f"f{narrow[1]}{narrow[2].upper()}"
    return (
        "bf16"
        if dtype.name == "bfloat16"
        else f"{_ELEMENT_OF_KIND[dtype.kind]}{dtype.itemsize * 8}"
    )


def _parse(text: str, type: Type) -> Array | tuple[int, ...]:
    header, equals, body = text.partition("=")
    match = _HEADER.fullmatch(header.strip())
    if match is None:
        if equals:
            raise ValueError("expected a shape and a type before '=', such as 2x3xf32")
        return _array(text, _implied_shape(text, type), type)
    shape = tuple(int(size) for size in match[1].split("x")[:-1])
    if not _is_same_element(match[2], type):
        raise ValueError(f"its elements are {match[2]}")
    _check_shape(shape, type)
    return _array(body, shape, type) if equals else shape


def _implied_shape(text: str, type: Type) -> tuple[int, ...]:
    if type.shape == (None,):
        return (len(_TOKEN.findall(text)),)
    if not type.is_static:
        raise ValueError("give the shape too, as in 2x3xf32=0.5")
    return tuple(size or 0 for size in type.shape)


def _is_same_element(element: str, type: Type) -> bool:
    """Signedness is not held against an integer, and `index` is an i64."""
    spelled = parse_type(element)
    if spelled.is_integer and type.is_integer:
        return spelled.bits == type.bits
    return element == type.element


def _check_shape(shape: tuple[int, ...], type: Type) -> None:
    sizes = zip(shape, type.shape, strict=False)
    if len(shape) != type.rank or any(wanted not in (size, None) for size, wanted in sizes):
        raise ValueError(f"its shape is {list(shape)}")


def _array(body: str, shape: tuple[int, ...], type: Type) -> Array:
    numbers = [_number(token, type) for token in _TOKEN.findall(body)]
    if len(numbers) not in (1, math.prod(shape)):
        raise ValueError(f"expected 1 or {math.prod(shape)} numbers, found {len(numbers)}")
    with np.errstate(all="ignore"):
        values = np.array(numbers, type.dtype if type.is_integer else None).astype(type.dtype)
    try:
        return np.full(shape, values[0]) if len(numbers) == 1 else values.reshape(shape)
    except MemoryError:
        raise ValueError("it does not fit in memory") from None


def _number(token: str, type: Type) -> complex:
    try:
        if not type.is_integer:
            return float(token) if type.is_float else complex(token)
        number = _FLAGS[token] if token in _FLAGS else int(token, 16 if "x" in token else 10)
    except ValueError:
        raise ValueError(f"{token[:_QUOTED_LIMIT]!r} is not a value of {type.element}") from None
    span, is_signed = 1 << type.bits, type.dtype.kind == "i"
    low = 0 if type.dtype.kind == "u" else -span // 2
    high = span // 2 if type.element.startswith("si") else span
    if not low <= number < high:
        raise ValueError(f"{number} is out of range for {type.element}")
    return number - span if is_signed and number >= span // 2 else number


def _load(path: Path, type: Type) -> Array:
    try:
        with path.open("rb") as file:
            return _convert(np.lib.format.read_array(file, allow_pickle=False), type)
    except OSError as error:
        raise InputError(error.strerror or str(error), Source(str(path))) from None
    except (ValueError, TypeError, MemoryError) as error:
        raise InputError(f"not a .npy file of {type}: {error}", Source(str(path))) from None


def _convert(array: Array, type: Type) -> Array:
    """The file's values in the argument's dtype, unless that would change one."""
    _check_shape(array.shape, type)
    kinds = array.dtype.kind + type.dtype.kind
    is_raw = kinds[0] == "V" and array.dtype.names is None  # How NumPy saves bf16 and its like.
    if (is_raw or kinds == "ui") and array.dtype.itemsize == type.dtype.itemsize:
        array = array.view(type.dtype)
    if array.dtype == type.dtype:
        return np.asarray(array, order="C")
    if kinds[0] in "biuf" or kinds == "cc":
        with np.errstate(all="ignore"):
            converted = array.astype(type.dtype, order="C")
        if same(widen(converted), widen(array)).all():
            return converted
    raise ValueError(f"its elements are {array.dtype}")
