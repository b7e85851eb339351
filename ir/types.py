"""MLIR types as plain data, and the NumPy dtypes that hold their values."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ir.errors import Unsupported

Array = NDArray[Any]
Shape = tuple[int | None, ...]

_DTYPES: dict[str, Any] = {
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
    "complex<f32>": np.complex64,
    "complex<f64>": np.complex128,
    "i1": np.bool_,
    "index": np.int64,
}
_NARROW_FLOATS = {
    "bf16": "bfloat16",
    "f4E2M1FN": "float4_e2m1fn",
    "f6E2M3FN": "float6_e2m3fn",
    "f6E3M2FN": "float6_e3m2fn",
    "f8E3M4": "float8_e3m4",
    "f8E4M3": "float8_e4m3",
    "f8E4M3FN": "float8_e4m3fn",
    "f8E4M3FNUZ": "float8_e4m3fnuz",
    "f8E4M3B11FNUZ": "float8_e4m3b11fnuz",
    "f8E5M2": "float8_e5m2",
    "f8E5M2FNUZ": "float8_e5m2fnuz",
    "f8E8M0FNU": "float8_e8m0fnu",
}
"""Their names in `ml_dtypes`, which is slow to import and seldom needed."""
_TORCH_SCALARS = {"!torch.int": "i64", "!torch.float": "f64", "!torch.bool": "i1"}
_INTEGER = re.compile(r"([su]?)i(\d+)")
_FLOAT = re.compile(r"[bt]?f(\d+)\w*")
_SHAPED = re.compile(r"(tensor|memref|vector)<((?:(?:\d+|[?*])x)*)(complex<\w+>|[^,]+)(?:, .*)?>")
_VTENSOR = re.compile(r"!torch\.vtensor<\[([\d?,]*)\],([^,]+)>")


@dataclass(frozen=True, slots=True)
class Type:
    """A type. In `shape`, None is a dynamic size; a scalar has the shape `()`."""

    text: str
    kind: Literal["scalar", "tensor", "memref", "vector", "other"]
    shape: Shape = ()
    element: str = ""

    def __str__(self) -> str:
        return self.text

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_static(self) -> bool:
        return None not in self.shape

    @property
    def is_float(self) -> bool:
        return _FLOAT.fullmatch(self.element) is not None

    @property
    def is_integer(self) -> bool:
        return self.element == "index" or _INTEGER.fullmatch(self.element) is not None

    @property
    def bits(self) -> int:
        return bits_of(self.element)

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_of(self.element)


@cache
def parse_type(text: str) -> Type:
    """Read a type as MLIR prints it. Torch's tensors and scalars count as tensors and scalars."""
    if text in _DTYPES or _INTEGER.fullmatch(text) or _FLOAT.fullmatch(text):
        return Type(text, "scalar", (), text)
    if text in _TORCH_SCALARS:
        return Type(text, "scalar", (), _TORCH_SCALARS[text])
    if (match := _SHAPED.fullmatch(text)) and "*" not in match[2]:
        kind: Any = match[1]
        return Type(text, kind, _sizes(match[2]), match[3])
    if match := _VTENSOR.fullmatch(text):
        return Type(text, "tensor", _sizes(match[1]), match[2])
    return Type(text, "other")


def tensor_type(shape: Shape, element: str) -> Type:
    sizes = "".join(f"{'?' if size is None else size}x" for size in shape)
    return parse_type(f"tensor<{sizes}{element}>")


@cache
def dtype_of(element: str) -> np.dtype[Any]:
    """The dtype that holds an element type.

    Signless integers are held signed. An odd width such as `i4` is held, extended, in the
    next standard width.
    """
    if element in _DTYPES:
        dtype: np.dtype[Any] = np.dtype(_DTYPES[element])
        return dtype
    if element in _NARROW_FLOATS:
        import ml_dtypes

        narrow: np.dtype[Any] = np.dtype(getattr(ml_dtypes, _NARROW_FLOATS[element]))
        return narrow
    if (match := _INTEGER.fullmatch(element)) and 0 < int(match[2]) <= 64:
        width = next(width for width in (8, 16, 32, 64) if width >= int(match[2]))
        return np.dtype(f"{'u' if match[1] == 'u' else ''}int{width}")
    raise Unsupported(f"values of type {element or 'unknown'} cannot be run")


@cache
def bits_of(element: str) -> int:
    if match := _INTEGER.fullmatch(element):
        return int(match[2])
    if match := _FLOAT.fullmatch(element):
        return int(match[1])
    return dtype_of(element).itemsize * 8


def _sizes(text: str) -> Shape:
    return tuple(None if size == "?" else int(size) for size in re.findall(r"\d+|\?", text))
