"""An entry of the table, applied to given types."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from ir.errors import Unsupported
from ir.model import Op
from ir.scalar import numbers
from ir.scalar.forms import Form, Instance
from ir.scalar.numbers import Reading
from ir.scalar.table import TABLE
from ir.types import Array, bits_of, dtype_of

_INDEX_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")


def is_scalar_op(op: Op) -> bool:
    """Whether the op is in the table. It may be applied to whole tensors, element by element."""
    return op.name in TABLE


def c_expressions(op: Op, operands: Sequence[str]) -> list[str]:
    """The C for each result of `op`. An operand may be repeated, so pass names or literals."""
    return Signature.of(op).c(operands)


class Signature(NamedTuple):
    """An op's name, the element types of its operands and results, and any comparison's number."""

    name: str
    operands: tuple[str, ...]
    results: tuple[str, ...]
    predicate: int = 0

    @classmethod
    def of(cls, op: Op) -> Signature:
        if op.name not in TABLE:
            raise Unsupported(f"{op.name} is not a known scalar op", op.source)
        if op.attributes.get("roundingmode"):
            raise Unsupported(f"{op.name} can only be run rounding to nearest even", op.source)
        operands = tuple(value.type.element for value in op.operands)
        results = tuple(value.type.element for value in op.results)
        return cls(op.name, operands, results, _predicate(op))

    @property
    def forms(self) -> list[Form]:
        """One for each result."""
        for element in self.operands + self.results:
            dtype_of(element)  # Refuses a type that cannot be held.
        entry = TABLE[self.name]
        found = entry if isinstance(entry, Form) else entry(Instance(*self[1:]))
        return found if isinstance(found, list) else [found]

    def numpy(self, wide: bool = False) -> Callable[..., list[Array]]:
        """A function from the operands, which it broadcasts, to the list of results."""
        return _numpy_function(self, wide)

    def undefined(self) -> Callable[..., Any] | None:
        """A function that tells where the results have no meaning, if there are such operands."""
        form = self.forms[0]
        return _reading(self, form, form.undefined, wide=False) if form.undefined else None

    def c(self, operands: Sequence[str]) -> list[str]:
        pairs = zip(self.forms, self.results, strict=True)
        return [self._c(form, result, operands) for form, result in pairs]

    def _c(self, form: Form, result: str, operands: Sequence[str]) -> str:
        first = self.operands[0]
        fields = {
            field: numbers.c_read(operand, element, form.reading)
            for field, operand, element in zip("abc", operands, self.operands, strict=False)
        }
        number = form.c.format(
            f="" if first == "f64" else "f",
            real=numbers.c_type(first),
            bits=bits_of(first),
            unsigned=numbers.c_unsigned(first),
            signed="long long" if bits_of(first) > 32 else "int",
            **fields,
        )
        if form.reading == Reading.HELD or form.is_test:
            return number
        return numbers.c_write(number, result, computed_as=numbers.c_type(first))


def _predicate(op: Op) -> int:
    if op.name == "index.cmp":
        name = re.findall(r"\w+", str(op.attributes["pred"]))[-1]
        return int(name) if name.isdigit() else _INDEX_PREDICATES.index(name)
    return int(op.attributes.get("predicate", 0))


@cache
def _numpy_function(signature: Signature, wide: bool) -> Callable[..., list[Array]]:
    steps = [
        (_reading(signature, form, form.numpy, wide), _writer(form, result, wide))
        for form, result in zip(signature.forms, signature.results, strict=True)
    ]
    if len(steps) == 1:
        ((compute, write),) = steps
        return lambda *operands: [write(compute(*operands))]
    return lambda *operands: [write(compute(*operands)) for compute, write in steps]


def _writer(form: Form, element: str, wide: bool) -> numbers.Conversion:
    if form.reading == Reading.HELD:
        return numbers.cast_to(numbers.held_dtype(element, wide))
    return numbers.writer(element, wide)


def _reading(
    signature: Signature, form: Form, function: Callable[..., Any], wide: bool
) -> Callable[..., Any]:
    """`function`, on operands read as the form asks."""
    readers = [numbers.reader(element, form.reading, wide) for element in signature.operands]
    if len(readers) == 2:  # By far the most common, and loops run it a million times.
        left, right = readers
        return lambda a, b: function(left(a), right(b))
    return lambda *operands: function(*(read(x) for read, x in zip(readers, operands, strict=True)))
