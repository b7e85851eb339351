"""One reduction with concrete sizes, as the tuned schedules see it.

    output[i] = combine(init[i], term(inputs[i, r]) for every r)

A sum, a matmul, a convolution and a pooling all have this form.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gpu.codegen.combiners import Combiner
from gpu.plan import View


@dataclass(frozen=True)
class Operand:
    """`view` has one axis for each loop of the op, with stride 0 where the loop is ignored."""

    view: View
    element: str


Terms = Callable[[Sequence[str], str], tuple[list[str], list[str]]]


@dataclass(frozen=True)
class Reduction:
    """No size is 0. An init is either the very view of its output, or shares no memory with it."""

    name: str
    """A C name for the kernel, such as `matmul`."""
    label: str
    op_id: int
    sizes: tuple[int, ...]
    reduced: tuple[int, ...]
    inputs: tuple[Operand, ...]
    inits: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    combiners: tuple[Combiner, ...]
    terms: Terms
    """From the names of one value of each input, and a prefix for new names, to C statements
    and the name of each output's term."""
    is_product: bool
    """Whether the one output is a sum of products of the two inputs, perhaps widened first."""
