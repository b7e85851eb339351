"""The one table of scalar ops: `arith`, `math`, `index` and `complex`, in NumPy and in C.

    numbers.py    how values of each type are held, wrapped and rounded
    table.py      each op's two forms (casts.py has the conversions, forms.py the notation)
    numerics.py   the NumPy forms that take more than a line
    helpers.py    the C forms that take more than a line
    signature.py  an entry of the table, applied to given types

The C is also valid CUDA. It expects a macro `INLINE`, `math.h`, and for each float type `E`
narrower than f32 the storage conversions `load_E` and `store_E`.
"""

from ir.scalar.helpers import c_helpers
from ir.scalar.numbers import c_literal, c_type, convert, held_dtype
from ir.scalar.signature import Signature, c_expressions, is_scalar_op

__all__ = [
    "Signature",
    "c_expressions",
    "c_helpers",
    "c_literal",
    "c_type",
    "convert",
    "held_dtype",
    "is_scalar_op",
]
