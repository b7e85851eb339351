"""Spell a `linalg.generic` as text, for `Rewriter.insert`."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ir.affine import AffineMap, Dim
from ir.types import Type


class Operand(NamedTuple):
    name: str
    type: Type
    map: AffineMap


def picking(loops: int, picked: Iterable[int]) -> AffineMap:
    return AffineMap(loops, tuple(Dim(loop) for loop in picked))


def generic(result: str, ins: Sequence[Operand], outs: Sequence[Operand], body: list[str]) -> str:
    """The body sees `%in0`, `%in1`, … and `%out0`, …. Loops that no output has are reductions."""
    written = outs[0].map
    kinds = ("parallel" if Dim(n) in written.results else "reduction" for n in range(written.dims))
    iterators = ", ".join(f'"{kind}"' for kind in kinds)
    maps = ", ".join(str(operand.map) for operand in (*ins, *outs))
    arguments = [f"%in{n}: {operand.type.element}" for n, operand in enumerate(ins)]
    arguments += [f"%out{n}: {operand.type.element}" for n, operand in enumerate(outs)]
    return "\n".join(
        [
            f"{result} = linalg.generic",
            f"{{indexing_maps = [{maps}], iterator_types = [{iterators}]}}",
            f"ins({_listed(ins)}) outs({_listed(outs)}) {{" if ins else f"outs({_listed(outs)}) {{",
            f"^bb0({', '.join(arguments)}):",
            *body,
            f"}} -> ({', '.join(operand.type.text for operand in outs)})",
        ]
    )


def _listed(operands: Sequence[Operand]) -> str:
    names = ", ".join(operand.name for operand in operands)
    return f"{names} : {', '.join(operand.type.text for operand in operands)}"
