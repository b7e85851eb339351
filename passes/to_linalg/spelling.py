"""Pieces of MLIR text that the expansions of IREE's ops share."""

from collections.abc import Sequence

from ir.types import Type
from passes.generic_text import Operand, generic, picking


def at(name: str, type: Type, indices: Sequence[str]) -> str:
    return f"{name}[{', '.join(indices)}] : {type}"


def loop_indices(rank: int, axis: int = -1, instead: str = "") -> list[str]:
    return [instead if n == axis else f"%i{n}" for n in range(rank)]


def size_of(name: str, tensor: str, type: Type, axis: int) -> list[str]:
    return [
        f"{name}_axis = arith.constant {axis} : index",
        f"{name} = tensor.dim {tensor}, {name}_axis : {type}",
    ]


def tabulate(result: str, like: Sequence[tuple[str, Type]], body: list[str]) -> str:
    """A `linalg.generic` whose body computes `%new0`, `%new1`, … from the indices `%i0`, …."""
    rank = like[0][1].rank
    outs = [Operand(name, type, picking(rank, range(rank))) for name, type in like]
    names = ", ".join(f"%new{n}" for n in range(len(like)))
    ending = f"linalg.yield {names} : {', '.join(type.element for _, type in like)}"
    indices = [f"%i{axis} = linalg.index {axis} : index" for axis in range(rank)]
    return generic(f"{result}:{len(like)}", [], outs, [*indices, *body, ending])
