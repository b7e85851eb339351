"""What an SSA value stands for while a function is being lowered."""

from dataclasses import dataclass

from gpu.codegen.index import Index
from gpu.lower.tensors import Tensor
from ir.types import Array


@dataclass(frozen=True, eq=False)
class Known:
    """A scalar that the host knows. Only a constant of the program goes into a kernel's text;
    any other is passed in memory, so that new inputs need no new kernels."""

    value: Array
    element: str
    is_constant: bool = False


@dataclass(frozen=True)
class Register:
    """A scalar inside a kernel."""

    name: str


@dataclass(frozen=True, eq=False)
class Cell:
    """A global or a TensorFlow variable: a place whose contents can be replaced."""

    name: str


Datum = Tensor | Index | Known | Register | Cell | None
"""A value of type `index` is an `Index` if it can be. A scalar that only the device knows is a
`Tensor` of rank 0. Fences and devices, which carry no data, are None."""
