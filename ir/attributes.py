"""MLIR attributes as Python values, decoded when first read."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ir.affine import AffineMap, Binary, Dim, Expr, IntegerSet, Symbol
from ir.bindings import mlir
from ir.errors import Unsupported
from ir.types import Array, Type, dtype_of, parse_type

_AFFINE_OPERATORS = {
    mlir.AffineAddExpr: "+",
    mlir.AffineMulExpr: "*",
    mlir.AffineModExpr: "mod",
    mlir.AffineFloorDivExpr: "floordiv",
    mlir.AffineCeilDivExpr: "ceildiv",
}
_SEQUENCES = (
    mlir.DenseBoolArrayAttr,
    mlir.DenseI8ArrayAttr,
    mlir.DenseI16ArrayAttr,
    mlir.DenseI32ArrayAttr,
    mlir.DenseI64ArrayAttr,
    mlir.DenseF32ArrayAttr,
    mlir.DenseF64ArrayAttr,
)
_BLOB_ALIGNMENT_BYTES = 4


class Attributes(Mapping[str, Any]):
    """An op's attributes and properties.

    Numbers, strings, arrays (as tuples) and dictionaries become Python's own; a symbol becomes
    its name, a unit attribute True, a type a `Type`, a map an `AffineMap`, and dense elements a
    read-only NumPy array. Anything else is its printed text.
    """

    __slots__ = ("_decoded", "_handle")

    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self._decoded: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._decoded:
            self._decoded[name] = self._decode(name)
        return self._decoded[name]

    def _decode(self, name: str) -> Any:
        try:
            attribute = self._handle.attributes[name]
        except TypeError:  # The bindings can print dense complex numbers, but not hand them over.
            text = str(self._handle.attributes[list(self).index(name)])
            return _dense(text.partition("=")[2].removesuffix(")"))
        return decode(attribute)

    def __contains__(self, name: object) -> bool:
        return name in self._handle.attributes

    def __iter__(self) -> Iterator[str]:
        return (str(name) for name in self._handle.attributes)

    def __len__(self) -> int:
        return len(self._handle.attributes)


def decode(attribute: Any) -> Any:
    if isinstance(attribute, mlir.BoolAttr | mlir.IntegerAttr | mlir.FloatAttr):
        return attribute.value
    if isinstance(attribute, mlir.StringAttr):
        return attribute.value_bytes.decode(errors="replace")
    if isinstance(attribute, mlir.FlatSymbolRefAttr):
        return attribute.value
    if isinstance(attribute, _SEQUENCES):
        return tuple(attribute)
    if isinstance(attribute, mlir.ArrayAttr):
        return tuple(decode(element) for element in attribute)
    if isinstance(attribute, mlir.DictAttr):
        return {entry.name: decode(entry.attr) for entry in attribute}
    if isinstance(attribute, mlir.AffineMapAttr):
        found = attribute.value
        return AffineMap(found.n_dims, tuple(map(decode_expr, found.results)), found.n_symbols)
    if isinstance(attribute, mlir.TypeAttr):
        return parse_type(str(attribute.value))
    if isinstance(attribute, mlir.UnitAttr):
        return True
    if isinstance(attribute, mlir.DenseElementsAttr):
        return _dense(str(attribute))
    if isinstance(attribute, mlir.IntegerSetAttr):
        return _integer_set(attribute)
    text = str(attribute)
    return _resource(attribute) if text.startswith("dense_resource<") else text


def decode_expr(expr: Any) -> Expr:
    expr = expr.maybe_downcast()
    if isinstance(expr, mlir.AffineDimExpr):
        return Dim(expr.position)
    if isinstance(expr, mlir.AffineSymbolExpr):
        return Symbol(expr.position)
    if isinstance(expr, mlir.AffineConstantExpr):
        return int(expr.value)
    return Binary(_AFFINE_OPERATORS[type(expr)], decode_expr(expr.lhs), decode_expr(expr.rhs))


def _integer_set(attribute: Any) -> IntegerSet:
    """The bindings do not open this attribute, so read its constraints as a map's results."""
    text = str(attribute).replace("affine_set", "affine_map").replace(":", "->")
    constraints = mlir.AffineMapAttr.parse(re.sub(r"[>=]= 0", "", text), attribute.context)
    equalities = tuple(sign == "==" for sign in re.findall(r"[>=]=", text))
    return IntegerSet(decode(constraints), equalities)


def _dense(text: str) -> Array:
    """Read the printed form, as the buffer protocol leaves out bf16, i4 and their like."""
    body, _, type_text = text.removeprefix("dense<").partition("> : ")
    type = parse_type(type_text)
    if body.startswith('"0x'):
        return _shaped(_from_bytes(bytes.fromhex(body[3:-1]), type), type)
    tokens = re.findall(r"[^\s,()\[\]]+", body)
    if type.is_integer:
        numbers = [int({"true": "1", "false": "0"}.get(token, token)) for token in tokens]
        return _shaped(np.array(numbers, type.dtype), type)
    part = dtype_of(type.element.removeprefix("complex<").removesuffix(">"))
    floats = np.array([_float(token, part) for token in tokens], np.float64).astype(part)
    return _shaped(floats.view(type.dtype), type)


def _float(token: str, dtype: np.dtype[Any]) -> float:
    if token.startswith("0x"):
        return float(np.array(int(token, 16), f"u{dtype.itemsize}").view(dtype))
    return float(token)


def _resource(attribute: Any) -> Array:
    """Only a top-level op prints its blobs, so hang the attribute on a throw-away one."""
    with mlir.Location.unknown(attribute.context):
        holder = mlir.Operation.create("irwb.blob", attributes={"value": attribute}, ip=False)
    _, found, rest = holder.get_asm().partition(': "0x')
    type = parse_type(str(attribute.type))
    data = bytes.fromhex(rest.partition('"')[0])[_BLOB_ALIGNMENT_BYTES:]
    if not found or len(data) != math.prod(_static_shape(type)) * type.dtype.itemsize:
        raise Unsupported(f"the data of {attribute} is not in the file, or has another size")
    return _shaped(_from_bytes(data, type), type)


def _from_bytes(data: bytes, type: Type) -> Array:
    if type.element == "i1":
        flags: Array = np.frombuffer(data, np.uint8) != 0
        return flags
    values = np.frombuffer(data, type.dtype)
    spare = type.dtype.itemsize * 8 - type.bits
    return values << spare >> spare if type.is_integer and spare else values


def _shaped(values: Array, type: Type) -> Array:
    shape = _static_shape(type)
    return np.broadcast_to(values.reshape(() if values.size == 1 else shape), shape)


def _static_shape(type: Type) -> tuple[int, ...]:
    return tuple(size or 0 for size in type.shape)
