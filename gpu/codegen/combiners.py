"""The ops with which a reduction may be split into parts and the parts combined in any order."""

import math
from dataclasses import dataclass

from ir.scalar import Signature, c_literal
from ir.types import bits_of

_IDENTITIES: dict[str, float] = {
    "arith.addf": -0.0,  # +0 would turn a sum of -0 into +0.
    "arith.mulf": 1,
    "arith.maximumf": -math.inf,
    "arith.minimumf": math.inf,
    "arith.maxnumf": math.nan,
    "arith.minnumf": math.nan,
    "arith.addi": 0,
    "arith.muli": 1,
    "arith.andi": -1,
    "arith.ori": 0,
    "arith.xori": 0,
    "arith.maxui": 0,
    "arith.minui": -1,
}
_SIGNED_EXTREMA = ("arith.maxsi", "arith.minsi")


@dataclass(frozen=True)
class Combiner:
    name: str
    element: str

    @property
    def identity(self) -> str:
        """The C for the value that changes nothing when combined."""
        if self.name in _SIGNED_EXTREMA:
            half = 2 ** (bits_of(self.element) - 1)
            return c_literal(-half if self.name == "arith.maxsi" else half - 1, self.element)
        return c_literal(_IDENTITIES[self.name], self.element)

    def combine(self, left: str, right: str) -> str:
        """The operands may be repeated in the text, so they must be free of effects."""
        signature = Signature(self.name, (self.element, self.element), (self.element,))
        return signature.c([left, right])[0]


def combiner_for(name: str, element: str) -> Combiner | None:
    """Floats of 8 bits or fewer have none: they may lack infinities, and they overflow early."""
    if name not in _IDENTITIES and name not in _SIGNED_EXTREMA:
        return None
    return None if name.endswith("f") and bits_of(element) <= 8 else Combiner(name, element)
