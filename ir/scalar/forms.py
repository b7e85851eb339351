"""What an entry of the table holds: a NumPy form and a C form.

Both compute on plain numbers: `Signature` reads the operands first, and wraps or rounds the
result after. In the C text, `{a}`, `{b}` and `{c}` are the operands, `{f}` is the `f` of `expf`
unless they are doubles, `{bits}` is their width and `{unsigned}` a type in which they wrap.
`{signed}` is its signed counterpart, and `{real}` the C type of the first operand.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ir.scalar.numbers import Reading
from ir.types import bits_of

SIGNED, UNSIGNED, WRAPPING, HELD = Reading.SIGNED, Reading.UNSIGNED, Reading.WRAPPING, Reading.HELD


@dataclass(frozen=True)
class Form:
    """One result of an op."""

    numpy: Callable[..., Any]
    c: str
    reading: Reading = SIGNED
    undefined: Callable[..., Any] | None = None
    """Where MLIR gives the result no meaning. Both forms still give a value, the same one."""
    is_test: bool = False
    """The C gives 0 or 1, which needs no wrapping."""


class Instance(NamedTuple):
    """What a form may depend on."""

    operands: tuple[str, ...]
    results: tuple[str, ...]
    predicate: int

    @property
    def bits(self) -> int:
        return bits_of(self.operands[0])


Entry = Form | Callable[[Instance], Form | list[Form]]
