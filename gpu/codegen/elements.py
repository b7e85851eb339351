"""How an element lies in memory, and how it is held in a register.

The two differ only for floats narrower than f32, which are stored as bits and computed as float.
"""

from ir.scalar import c_type
from ir.scalar.numbers import is_narrow
from ir.types import dtype_of


def value_type(element: str) -> str:
    return c_type(element)


def storage_type(element: str) -> str:
    if not is_narrow(element):
        return c_type(element)
    return "unsigned short" if dtype_of(element).itemsize == 2 else "unsigned char"


def load(element: str, stored: str) -> str:
    """The value of a C expression of the storage type."""
    return f"load_{element}({stored})" if is_narrow(element) else stored


def store(element: str, value: str) -> str:
    """The stored form of a C expression of the value type."""
    return f"store_{element}({value})" if is_narrow(element) else value
