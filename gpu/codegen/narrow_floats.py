"""C conversions between float and the bits of each narrower float type.

They are written from each type's description, need no CUDA header, and have no branches, so
loops that use them still vectorise. They round as `ml_dtypes` does.
"""

from typing import Any

import numpy as np

from ir.scalar import c_literal
from ir.types import dtype_of

_FLOAT_MANTISSA = 23
_FLOAT_BIAS = 127

_BF16 = """\
INLINE float load_bf16(unsigned bits) { return float_of_bits(bits << 16); }
INLINE unsigned short store_bf16(float value) {
  unsigned bits = bits_of_float(value);
  return value != value ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}"""

_POWER_OF_TWO = """\
INLINE float load_f8E8M0FNU(unsigned bits) {
  return float_of_bits(bits == 0xff ? 0x7fc00000U : bits == 0 ? 0x400000U : bits << 23);
}
INLINE unsigned char store_f8E8M0FNU(float value) {
  unsigned bits = bits_of_float(value), code = bits < 0x600000U ? 0 : (bits + 0x400000U) >> 23;
  return value > 0 && code < 0xff ? code : 0xff;
}"""

_SIGNED = """\
INLINE float load_{element}(unsigned bits) {{
  unsigned code = bits & {magnitude:#x}U;
  float size = code < {first_normal:#x}U ? (float)(int)code * {least}
                                : float_of_bits((code << {shift}) + {rebias:#x}U);
  size = {special} ? float_of_bits({special_bits}) : size;
  return float_of_bits(bits_of_float(size) | (bits & {sign:#x}U) << {sign_shift});
}}
INLINE {storage} store_{element}(float value) {{
  unsigned bits = bits_of_float(value), size = bits & 0x7fffffffU;
  // Adding a float whose last place is the least subnormal rounds to a multiple of that.
  unsigned subnormal = bits_of_float(fabsf(value) + {magic}) - bits_of_float({magic});
  unsigned normal = (size - {rebias:#x}U + {half:#x}U - 1 + (size >> {shift} & 1)) >> {shift};
  unsigned code = fabsf(value) < {least_normal} ? subnormal : normal;
  code = code > {largest:#x}U ? {overflow:#x}U : code;
  unsigned sign = {keeps_sign}bits >> {sign_shift} & {sign:#x}U;
  return value != value ? {nan:#x}U : code | sign;
}}"""


def conversions(element: str) -> str:
    """The definitions of `load_<element>` and `store_<element>`."""
    if element == "bf16":
        return _BF16
    if element == "f8E8M0FNU":
        return _POWER_OF_TWO
    import ml_dtypes  # Slow to import, and most programs do not need it.

    dtype = dtype_of(element)
    info = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    sign, shift = 1 << (info.bits - 1), _FLOAT_MANTISSA - info.nmant
    largest, overflow, nan = (_code(x, dtype) for x in (float(info.max), np.inf, np.nan))
    unsigned_zero = _code(-0.0, dtype) == 0
    has_infinity = bool(np.isinf(np.float32(np.inf).astype(dtype)))
    infinity = f"code == {overflow:#x}U ? 0x7f800000U : " if has_infinity else ""
    return _SIGNED.format(
        element=element,
        storage="unsigned short" if dtype.itemsize == 2 else "unsigned char",
        sign=sign,
        magnitude=sign - 1,
        sign_shift=32 - info.bits,
        shift=shift,
        half=1 << (shift - 1),
        first_normal=1 << info.nmant,
        rebias=(_FLOAT_BIAS - 1 + info.minexp) << _FLOAT_MANTISSA,
        least=c_literal(info.smallest_subnormal, "f32"),
        least_normal=c_literal(info.smallest_normal, "f32"),
        magic=c_literal(float(info.smallest_subnormal) * 2**_FLOAT_MANTISSA, "f32"),
        largest=largest,
        overflow=overflow,
        nan=nan,
        special=f"bits == {nan:#x}U" if unsigned_zero else f"code > {largest:#x}U",
        special_bits=infinity + "0x7fc00000U",
        keeps_sign="code == 0 ? 0 : " if unsigned_zero else "",
    )


def _code(value: float, dtype: np.dtype[Any]) -> int:
    with np.errstate(invalid="ignore"):
        return int(np.array(value, np.float32).astype(dtype).view(f"u{dtype.itemsize}"))
