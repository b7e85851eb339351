"""The functions of a module, and the arrays that each one takes."""

from collections.abc import Iterator
from dataclasses import dataclass

from ir.errors import InputError
from ir.model import Op, Value
from ir.types import Type

FUNCTION_OPS = ("func.func", "util.func")
_NO_DATA = ("!hal.fence", "!hal.device")


@dataclass(frozen=True)
class Parameter:
    """An argument that carries data. For a `!hal.buffer_view`, `type` is the imported tensor's."""

    value: Value
    type: Type


@dataclass(frozen=True)
class Function:
    op: Op

    @property
    def name(self) -> str:
        return str(self.op.attributes["sym_name"])

    @property
    def is_public(self) -> bool:
        return bool(self.op.attributes.get("sym_visibility", "public") == "public")

    @property
    def parameters(self) -> list[Parameter]:
        """What a caller supplies, in order. Fences are left out."""
        arguments = self.op.body.arguments
        return [Parameter(a, _data_type(a)) for a in arguments if a.type.text not in _NO_DATA]


def functions(root: Op) -> list[Function]:
    """Every function with a body, also those in nested modules."""
    found = []
    for op in root.body.ops:
        if op.name in FUNCTION_OPS and op.regions[0]:
            found.append(Function(op))
        elif op.name == "builtin.module":
            found += functions(op)
    return found


def entry_points(root: Op, name: str | None = None) -> list[Function]:
    """The function called `name`; otherwise the public ones, or all if none is public."""
    candidates = functions(root)
    if name is None:
        return [function for function in candidates if function.is_public] or candidates
    named = [function for function in candidates if function.name == name.removeprefix("@")]
    if not named:
        known = ", ".join(function.name for function in candidates) or "none"
        raise InputError(f"no function is named {name!r}; there are: {known}", root.source)
    return named[:1]


def _data_type(argument: Value) -> Type:
    """IREE's synchronous wrapper only hands its buffer views on, to the function that imports."""
    for value in (argument, *_passed_on(argument)):
        if imports := [op for op in value.users if op.name == "hal.tensor.import"]:
            return imports[0].result.type
    return argument.type


def _passed_on(argument: Value) -> Iterator[Value]:
    """The arguments that a buffer view becomes in the functions that it is passed to."""
    for op, position in argument.uses if argument.type.text == "!hal.buffer_view" else ():
        if op.name in ("func.call", "util.call"):
            module = next(outer for outer in op.ancestors() if outer.name == "builtin.module")
            callees = (f for f in functions(module) if f.name == op.attributes["callee"])
            yield from (callee.op.body.arguments[position] for callee in callees)
