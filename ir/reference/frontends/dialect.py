"""Lets a handler be a plain NumPy expression.

On the way in, a float narrower than f32 becomes an f32, and a `!torch.int` a Python number.
On the way out, each result is rounded to its type, and its shape is checked against the type's.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ir.errors import Fault, Unsupported
from ir.model import Op, Value
from ir.reference.registry import UnknownForm, handles
from ir.reference.shapes import fits
from ir.scalar import convert
from ir.scalar.numbers import is_narrow
from ir.torch_ops import torch_name
from ir.types import Array, Type

if TYPE_CHECKING:
    from ir.reference.interpreter import Interpreter

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)

_BY_NAME: dict[str, Function] = {}


@dataclass(frozen=True)
class Call:
    """The op being run."""

    run: Interpreter
    op: Op

    @property
    def type(self) -> Type:
        return self.op.results[0].type

    @property
    def shape(self) -> tuple[int, ...]:
        self.require(self.type.is_static, "a result of dynamic shape")
        return tuple(size or 0 for size in self.type.shape)

    def __getitem__(self, attribute: str) -> Any:
        return self.op.attributes[attribute]

    def get(self, attribute: str, default: Any = None) -> Any:
        return self.op.attributes.get(attribute, default)

    def cast(self, values: Any, element: str = "") -> Array:
        """The values in some type, by default the result's, ready to compute with."""
        element = element or self.type.element
        return _widened(convert(values, element, self.run.wide), element)

    def held(self, values: Sequence[Any], like: Sequence[Value]) -> list[Any]:
        """The values as the interpreter holds those of these types, to hand to a region."""
        pairs = zip(values, like, strict=True)
        return [_held(self.run, value, other.type) for value, other in pairs]

    def require(self, supported: object, what: str) -> None:
        if not supported:
            raise UnknownForm(f"{torch_name(self.op)} cannot be run with {what}")


@dataclass(frozen=True)
class Dialect:
    """Registers handlers. Several names may share one, separated by spaces."""

    prefix: str

    def op(self, names: str) -> Callable[[F], F]:
        """Register `function(call, *operands)`. It gives a list if the op has several results."""

        def register(function: F) -> F:
            for name in names.split():
                _BY_NAME[self.prefix + name] = function
                handles(self.prefix + name)(_dispatch)
            return function

        return register

    def pure(self, names: str) -> Callable[[F], F]:
        """Register `function(*operands)`."""

        def register(function: F) -> F:
            self.op(names)(lambda call, *operands: function(*operands))
            return function

        return register

    def table(self, functions: Mapping[str, Function]) -> None:
        for names, function in functions.items():
            self.pure(names)(function)


def from_numpy(names: str) -> dict[str, Function]:
    """Table entries for the ops that NumPy has under the same name."""
    return {name: getattr(np, name) for name in names.split()}


torch = Dialect("torch.")
aten = Dialect("torch.aten.")
stablehlo = Dialect("stablehlo.")
chlo = Dialect("chlo.")
tosa = Dialect("tosa.")


@handles("torch.operator")
def _dispatch(run: Interpreter, op: Op, *operands: Any) -> Any:
    name = torch_name(op)
    if name not in _BY_NAME:
        raise Unsupported(f"{name} cannot be run")
    types = [operand.type for operand in op.operands]
    try:
        with np.errstate(all="ignore"):
            results = _BY_NAME[name](Call(run, op), *map(_taken, operands, types))
            if len(op.results) == 1 and not isinstance(results, list):
                results = [results]
            given = zip(results or (), op.results, strict=False)
            results = [_given(run, op, value, result.type) for value, result in given]
    except (ValueError, IndexError, ZeroDivisionError) as error:
        raise Fault(f"{name} rejects its operands: {str(error).strip()}") from None
    return results[0] if len(results) == 1 else results


def _widened(values: Array, element: str) -> Array:
    return values.astype(np.float32) if is_narrow(element) and values.itemsize < 4 else values


def _taken(value: Any, type: Type) -> Any:
    if type.kind == "tensor":
        return _widened(value, type.element)
    is_torch_number = type.text.startswith("!torch.") and isinstance(value, np.ndarray | np.generic)
    return value.item() if is_torch_number and not value.ndim else value


def _held(run: Interpreter, value: Any, type: Type) -> Any:
    if type.kind not in ("tensor", "scalar"):
        return value
    return np.asarray(convert(value, type.element, run.wide))


def _given(run: Interpreter, op: Op, value: Any, type: Type) -> Any:
    result = _held(run, value, type)
    if op.dialect == "torch" and type.kind == "tensor" and not fits(result.shape, type):
        raise Fault(f"{torch_name(op)} gives the shape {list(result.shape)}, which is no {type}")
    return result
