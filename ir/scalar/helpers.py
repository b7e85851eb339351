"""The C forms of scalar ops that take more than a line. A kernel gets only those it uses."""

import re

_U64 = "unsigned long long"
_COMPLEX = "complex_f64"


def _reinterpret(name: str, source: str, target: str) -> str:
    return f"""INLINE {target} {name}({source} value) {{
  union {{ {source} from; {target} to; }} both;
  both.from = value;
  return both.to;
}}"""


def _complex_type(bits: int, part: str) -> dict[str, str]:
    name = f"complex_f{bits}"
    maker = f"""INLINE {name} make_{name}({part} re, {part} im) {{
  {name} z = {{re, im}};
  return z;
}}"""
    return {name: f"typedef struct {{ {part} re, im; }} {name};", f"make_{name}": maker}


def _complex_function(name: str, operands: str, body: str) -> dict[str, str]:
    parameters = ", ".join(f"{_COMPLEX} {operand}" for operand in operands)
    body = body.replace("make(", f"make_{_COMPLEX}(")
    return {f"complex_{name}": f"INLINE {_COMPLEX} complex_{name}({parameters}) {{\n  {body}\n}}"}


# Each definition comes after those that it uses.
_HELPERS: dict[str, str] = {
    "float_of_bits": _reinterpret("float_of_bits", "unsigned", "float"),
    "bits_of_float": _reinterpret("bits_of_float", "float", "unsigned"),
    "double_of_bits": _reinterpret("double_of_bits", _U64, "double"),
    "bits_of_double": _reinterpret("bits_of_double", "double", _U64),
    "round_to_odd": """\
// Narrow to float so that rounding once more gives what a single rounding would.
INLINE float round_to_odd(double exact) {
  float nearest = (float)exact;
  unsigned truncated = bits_of_float(nearest) - (fabs((double)nearest) > fabs(exact));
  return float_of_bits(truncated | ((double)nearest != exact));
}""",
    "count_ones": """\
INLINE int count_ones(unsigned long long bits) {
  bits -= bits >> 1 & 0x5555555555555555ULL;
  bits = (bits & 0x3333333333333333ULL) + (bits >> 2 & 0x3333333333333333ULL);
  return (int)(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0fULL) * 0x0101010101010101ULL >> 56);
}""",
    "bit_length": """\
INLINE int bit_length(unsigned long long bits) {
  for (int shift = 1; shift < 64; shift *= 2) bits |= bits >> shift;
  return count_ones(bits);
}""",
    "integer_power": """\
INLINE unsigned long long integer_power(long long base, long long exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  unsigned long long power = 1, square = (unsigned long long)base;
  for (unsigned long long rest = (unsigned long long)exponent; rest; rest >>= 1) {
    if (rest & 1) power *= square;
    square *= square;
  }
  return power;
}""",
    "float_power": """\
INLINE double float_power(double base, long long exponent) {
  double magnitude = pow(fabs(base), (double)exponent);
  return exponent & 1 ? copysign(magnitude, base) : magnitude;
}""",
    "unsigned_product_high": """\
// Bits `width` and up of the 128-bit product.
INLINE unsigned long long unsigned_product_high(
    unsigned long long a, unsigned long long b, int width) {
  unsigned long long a0 = a & 0xffffffffU, a1 = a >> 32, b0 = b & 0xffffffffU, b1 = b >> 32;
  unsigned long long middle = a1 * b0 + (a0 * b0 >> 32);
  unsigned long long high = a1 * b1 + (middle >> 32) + ((a0 * b1 + (middle & 0xffffffffU)) >> 32);
  return width == 64 ? high : high << (64 - width) | a * b >> width;
}""",
    "signed_product_high": """\
INLINE unsigned long long signed_product_high(long long a, long long b, int width) {
  unsigned long long x = (unsigned long long)a, y = (unsigned long long)b;
  unsigned long long excess = (a < 0 ? y : 0) + (b < 0 ? x : 0);
  return unsigned_product_high(x, y, width) - (excess << (64 - width));
}""",
    **_complex_type(32, "float"),
    **_complex_type(64, "double"),
    "widen_complex": "INLINE complex_f64 widen_complex(complex_f32 z) "
    "{ return make_complex_f64(z.re, z.im); }",
    "narrow_complex": "INLINE complex_f32 narrow_complex(complex_f64 z) "
    "{ return make_complex_f32((float)z.re, (float)z.im); }",
    **_complex_function("add", "ab", "return make(a.re + b.re, a.im + b.im);"),
    **_complex_function("sub", "ab", "return make(a.re - b.re, a.im - b.im);"),
    **_complex_function("neg", "a", "return make(-a.re, -a.im);"),
    **_complex_function("conj", "a", "return make(a.re, -a.im);"),
    **_complex_function(
        "mul", "ab", "return make(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);"
    ),
    **_complex_function(
        "div",
        "ab",
        """if (b.re == 0 && b.im == 0) return make(a.re / fabs(b.re), a.im / fabs(b.re));
  if (fabs(b.re) < fabs(b.im)) {  // Smith's method: divide by the larger part.
    a = make(a.im, -a.re);
    b = make(b.im, -b.re);
  }
  double ratio = b.im / b.re, scale = b.re + b.im * ratio;
  return make((a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale);""",
    ),
    **_complex_function(
        "sign",
        "a",
        """double size = hypot(a.re, a.im);
  return size == 0 ? a : make(a.re / size, a.im / size);""",
    ),
    **_complex_function(
        "exp",
        "a",
        "return make(exp(a.re) * cos(a.im), a.im == 0 ? a.im : exp(a.re) * sin(a.im));",
    ),
    **_complex_function(
        "expm1",
        "a",
        """double half = sin(a.im / 2);
  return make(expm1(a.re) * cos(a.im) - 2 * half * half, exp(a.re) * sin(a.im));""",
    ),
    **_complex_function("log", "a", "return make(log(hypot(a.re, a.im)), atan2(a.im, a.re));"),
    **_complex_function("log1p", "a", "return complex_log(make(a.re + 1, a.im));"),
    **_complex_function(
        "sqrt",
        "a",
        """double large = sqrt((hypot(a.re, a.im) + fabs(a.re)) / 2);
  double small = large == 0 ? 0 : fabs(a.im) / (2 * large);
  return a.re >= 0 ? make(large, copysign(small, a.im))
                   : make(small, copysign(large, a.im));""",
    ),
    **_complex_function("rsqrt", "a", "return complex_div(make(1, 0), complex_sqrt(a));"),
    **_complex_function(
        "pow",
        "ab",
        """if (b.re == 0 && b.im == 0) return make(1, 0);
  if (a.re == 0 && a.im == 0 && b.re > 0) return make(0, 0);
  return complex_exp(complex_mul(b, complex_log(a)));""",
    ),
    **_complex_function("sin", "a", "return make(sin(a.re) * cosh(a.im), cos(a.re) * sinh(a.im));"),
    **_complex_function(
        "cos", "a", "return make(cos(a.re) * cosh(a.im), -sin(a.re) * sinh(a.im));"
    ),
    **_complex_function(
        "tanh",
        "a",
        """if (fabs(a.re) > 300) return make(copysign(1.0, a.re), 0);
  double scale = sinh(a.re) * sinh(a.re) + cos(a.im) * cos(a.im);
  return make(sinh(a.re) * cosh(a.re) / scale, sin(a.im) * cos(a.im) / scale);""",
    ),
    **_complex_function(
        "tan",
        "a",
        """complex_f64 turned = complex_tanh(make(-a.im, a.re));
  return make(turned.im, -turned.re);""",
    ),
    **_complex_function(
        "atan2",
        "ab",
        """complex_f64 size = complex_sqrt(complex_add(complex_mul(a, a), complex_mul(b, b)));
  complex_f64 angle = complex_log(complex_div(make(b.re - a.im, b.im + a.re), size));
  return make(angle.im, -angle.re);""",
    ),
}
_NAME = re.compile(r"\w+")


def c_helpers(text: str) -> str:
    """The definitions that the C code `text` needs, to be put before it."""
    mentioned = set(_NAME.findall(text))
    for name, definition in reversed(_HELPERS.items()):
        if name in mentioned:
            mentioned.update(_NAME.findall(definition))
    return "".join(f"{code}\n\n" for name, code in _HELPERS.items() if name in mentioned)
