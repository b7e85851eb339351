"""Treat several loops as one flat range, and find where its elements lie."""

import dataclasses
import math
from collections.abc import Iterable, Sequence

from gpu.codegen.reduction import Operand, Reduction

Loops = Sequence[int]
"""Positions of loops, outermost first."""


def extent(reduction: Reduction, loops: Loops) -> int:
    return math.prod(reduction.sizes[loop] for loop in loops)


def largest_input(reduction: Reduction) -> Operand:
    return max(reduction.inputs, key=lambda operand: operand.view.footprint)


def memory_order(operand: Operand, loops: Iterable[int]) -> list[int]:
    """The loops that iterate, ordered so that the last takes the shortest steps in `operand`."""
    view = operand.view
    iterating = [loop for loop in loops if view.shape[loop] > 1]
    return sorted(iterating, key=lambda loop: -(abs(view.strides[loop]) or math.inf))


def loops_by_kind(reduction: Reduction) -> tuple[list[int], list[int]]:
    """The parallel loops and the reduced ones, each in the largest input's memory order."""
    loops = memory_order(largest_input(reduction), range(len(reduction.sizes)))
    parallel = [loop for loop in loops if loop not in reduction.reduced]
    return parallel, [loop for loop in loops if loop in reduction.reduced]


def is_along_rows(reduction: Reduction) -> bool:
    """Whether neighbours in the largest input belong to the same result."""
    loops = memory_order(largest_input(reduction), range(len(reduction.sizes)))
    return bool(loops) and loops[-1] in reduction.reduced


def varies(operand: Operand, loops: Loops) -> bool:
    return any(operand.view.strides[loop] for loop in loops)


def runs(operand: Operand, loops: Loops) -> list[tuple[int, int]]:
    """Sizes and strides, with neighbours merged where one carries on from the other."""
    merged: list[tuple[int, int]] = []
    for loop in loops:
        size, stride = operand.view.shape[loop], operand.view.strides[loop]
        if merged and merged[-1][1] == size * stride:
            size *= merged.pop()[0]
        merged.append((size, stride))
    return merged


def evenly_spaced(operands: Sequence[Operand], loops: Loops) -> bool:
    return all(len(runs(operand, loops)) <= 1 for operand in operands)


def split_off_run(operands: Sequence[Operand], loops: Loops) -> tuple[list[int], list[int]]:
    """The outer loops, and as many inner ones as are evenly spaced in every operand."""
    cut = next(n for n in range(len(loops) + 1) if evenly_spaced(operands, loops[n:]))
    return list(loops[:cut]), list(loops[cut:])


def offset(operand: Operand, *ranges: tuple[Loops, str]) -> str:
    """A C expression for an element's place. Each range is some loops and a flat index into them.

    With sizes 4, 5 and strides 100, 1, the index `i` gives `i / 5 * 100 + i % 5`.
    """
    terms = []
    for loops, index in ranges:
        pieces = runs(operand, loops)
        for position, (size, stride) in enumerate(pieces):
            inner = math.prod(size for size, _ in pieces[position + 1 :])
            term = index if index.isidentifier() else f"({index})"
            term += f" / {inner}" if inner > 1 else ""
            term += f" % {size}" if position else ""
            if stride:
                terms.append(term if stride == 1 else f"{term} * {stride}")
    return " + ".join(terms) or "0"


def split_loop(reduction: Reduction, loop: int, inner: int) -> Reduction:
    """Divide a reduced loop by `inner`, and add a last loop of that size for the remainder."""
    sizes = [*reduction.sizes, inner]
    sizes[loop] //= inner

    def split(operand: Operand) -> Operand:
        strides = [*operand.view.strides, operand.view.strides[loop]]
        strides[loop] *= inner
        return reshaped(operand, sizes, strides)

    return dataclasses.replace(
        reduction,
        sizes=tuple(sizes),
        reduced=(*reduction.reduced, len(reduction.sizes)),
        inputs=tuple(map(split, reduction.inputs)),
        inits=tuple(map(split, reduction.inits)),
        outputs=tuple(map(split, reduction.outputs)),
    )


def reshaped(operand: Operand, sizes: Sequence[int], strides: Sequence[int]) -> Operand:
    view = dataclasses.replace(operand.view, shape=tuple(sizes), strides=tuple(strides))
    return Operand(view, operand.element)


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def even_share(total: int, most: int, multiple: int = 1) -> int:
    """The size that cuts `total` into the fewest, nearly equal, parts of at most about `most`."""
    return ceil_div(ceil_div(total, ceil_div(total, most)), multiple) * multiple


def power_of_two_below(number: int) -> int:
    """The greatest power of two that is at most `number`; at least 1."""
    return 1 << max(number, 1).bit_length() - 1


def index_type(reduction: Reduction) -> str:
    """`int` where every index and offset fits with room to spare: on a GPU it is much cheaper."""
    operands = (*reduction.inputs, *reduction.inits, *reduction.outputs)
    lengths = [operand.view.buffer.nbytes // operand.view.dtype.itemsize for operand in operands]
    counts = [extent(reduction, loops) for loops in loops_by_kind(reduction)]
    counts.append(math.prod(reduction.sizes) >> 7)  # A bound on the number of partial results.
    return "int" if max(lengths + counts) < 1 << 30 else "long long"
