"""Each scalar op's NumPy form and C form, side by side. `forms.py` explains the notation."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ir.scalar import numerics
from ir.scalar.casts import CASTS
from ir.scalar.forms import HELD, SIGNED, UNSIGNED, WRAPPING, Entry, Form, Instance
from ir.scalar.numbers import (
    Reading,
    c_literal,
)
from ir.types import dtype_of


def _division(numpy: Callable[..., Any], c: str, reading: Reading, by_minus_one: str = "") -> Form:
    """Guarded, as the processor traps on a zero divisor and on the least integer over -1."""
    guard = f"{{b}} == -1 ? {by_minus_one} : " if by_minus_one else ""
    return Form(numpy, f"{{b}} == 0 ? 0 : {guard}{c}", reading, lambda a, b: b == 0)


def _shift(numpy: np.ufunc, c: str, reading: Reading) -> Entry:
    def form(op: Instance) -> Form:
        return Form(numpy, c, reading, lambda a, b: (b < 0) | (b >= op.bits))

    return form


def _extremum(pick: np.ufunc, comparison: str, loser: str) -> Form:
    """`loser` is the operand whose being NaN makes `a` the result."""
    zero = "{a} + {b}" if comparison == ">" else "-(-{a} - {b})"
    chosen = f"({{a}} {comparison} {{b}}) | ({loser} != {loser}) ? {{a}} : {{b}}"
    return Form(
        numerics.extremum(pick, greatest=comparison == ">"),
        f"({{a}} == 0) & ({{b}} == 0) ? {zero} : {chosen}",
    )


_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_INTEGER_PREDICATES = [
    Form(operator.eq, "{a} == {b}"),
    Form(operator.ne, "{a} != {b}"),
    *(Form(test, f"{{a}} {sign} {{b}}", SIGNED) for sign, test in _ORDERS.items()),
    *(Form(test, f"{{a}} {sign} {{b}}", UNSIGNED) for sign, test in _ORDERS.items()),
]
_FLOAT_PREDICATES = [
    Form(lambda a, b: (a < b) & False, "0"),
    Form(operator.eq, "{a} == {b}"),
    Form(operator.gt, "{a} > {b}"),
    Form(operator.ge, "{a} >= {b}"),
    Form(operator.lt, "{a} < {b}"),
    Form(operator.le, "{a} <= {b}"),
    Form(lambda a, b: (a < b) | (a > b), "{a} < {b} || {a} > {b}"),
    Form(lambda a, b: (a == a) & (b == b), "{a} == {a} && {b} == {b}"),
    Form(lambda a, b: ~((a < b) | (a > b)), "!({a} < {b} || {a} > {b})"),
    Form(lambda a, b: ~(a <= b), "!({a} <= {b})"),
    Form(lambda a, b: ~(a < b), "!({a} < {b})"),
    Form(lambda a, b: ~(a >= b), "!({a} >= {b})"),
    Form(lambda a, b: ~(a > b), "!({a} > {b})"),
    Form(operator.ne, "{a} != {b}"),
    Form(lambda a, b: (a != a) | (b != b), "{a} != {a} || {b} != {b}"),
    Form(lambda a, b: (a < b) | True, "1"),
]

_NEGATED = "({signed})(0 - ({unsigned}){a})"
_INEXACT = "{a} % {b} != 0"
_INTEGER: dict[str, Entry] = {
    "addi": Form(operator.add, "{a} + {b}", WRAPPING),
    "subi": Form(operator.sub, "{a} - {b}", WRAPPING),
    "muli": Form(operator.mul, "{a} * {b}", WRAPPING),
    "andi": Form(operator.and_, "{a} & {b}", HELD),
    "ori": Form(operator.or_, "{a} | {b}", HELD),
    "xori": Form(operator.xor, "{a} ^ {b}", HELD),
    "maxsi": Form(np.maximum, "{a} > {b} ? {a} : {b}"),
    "minsi": Form(np.minimum, "{a} < {b} ? {a} : {b}"),
    "maxui": Form(np.maximum, "{a} > {b} ? {a} : {b}", UNSIGNED),
    "minui": Form(np.minimum, "{a} < {b} ? {a} : {b}", UNSIGNED),
    "divsi": _division(numerics.divide, "{a} / {b}", SIGNED, _NEGATED),
    "remsi": _division(np.fmod, "{a} % {b}", SIGNED, "0"),
    "floordivsi": _division(
        np.floor_divide,
        "{a} / {b} - (" + _INEXACT + " && ({a} < 0) != ({b} < 0))",
        SIGNED,
        _NEGATED,
    ),
    "ceildivsi": _division(
        numerics.ceil_divide,
        "{a} / {b} + (" + _INEXACT + " && ({a} < 0) == ({b} < 0))",
        SIGNED,
        _NEGATED,
    ),
    "divui": _division(np.floor_divide, "{a} / {b}", UNSIGNED),
    "remui": _division(np.remainder, "{a} % {b}", UNSIGNED),
    "ceildivui": _division(numerics.ceil_divide, "{a} / {b} + (" + _INEXACT + ")", UNSIGNED),
    "shli": _shift(np.left_shift, "{b} < {bits} ? {a} << {b} : 0", UNSIGNED),
    "shrui": _shift(np.right_shift, "{b} < {bits} ? {a} >> {b} : 0", UNSIGNED),
    "shrsi": _shift(np.right_shift, "{a} >> (({unsigned}){b} < {bits} ? {b} : {bits} - 1)", SIGNED),
    "cmpi": lambda op: replace(_INTEGER_PREDICATES[op.predicate], is_test=True),
    "addui_extended": lambda op: [
        Form(operator.add, "{a} + {b}", UNSIGNED),
        Form(lambda a, b: a > 2**op.bits - 1 - b, f"{{a}} > {2**op.bits - 1}U - {{b}}", UNSIGNED),
    ],
    "subui_extended": lambda op: [
        Form(operator.sub, "{a} - {b}", UNSIGNED),
        Form(operator.lt, "{a} < {b}", UNSIGNED),
    ],
    "mului_extended": lambda op: [
        Form(operator.mul, "{a} * {b}", WRAPPING),
        Form(numerics.multiply_high(op.bits), "unsigned_product_high({a}, {b}, {bits})", UNSIGNED),
    ],
    "mulsi_extended": lambda op: [
        Form(operator.mul, "{a} * {b}", WRAPPING),
        Form(numerics.multiply_high(op.bits), "signed_product_high({a}, {b}, {bits})"),
    ],
}


def _least_normal(op: Instance) -> tuple[float, str]:
    import ml_dtypes  # Slow to import, and seldom needed.

    finfo: Any = ml_dtypes.finfo
    least = float(finfo(dtype_of(op.operands[0])).smallest_normal)
    return least, c_literal(least, op.operands[0])


def _flush_denormals(op: Instance) -> Form:
    least, text = _least_normal(op)
    c = f"fabs{{f}}({{a}}) < {text} ? {{a}} * 0 : {{a}}"
    return Form(lambda a: np.where(abs(a) < least, a * 0, a), c)


def _is_normal(op: Instance) -> Form:
    least, text = _least_normal(op)
    c = f"fabs{{f}}({{a}}) >= {text} && {{a}} - {{a}} == 0"
    return Form(lambda a: (abs(a) >= least) & np.isfinite(a), c)


_FLOAT: dict[str, Entry] = {
    "addf": Form(operator.add, "{a} + {b}"),
    "subf": Form(operator.sub, "{a} - {b}"),
    "mulf": Form(operator.mul, "{a} * {b}"),
    "divf": Form(operator.truediv, "{a} / {b}"),
    "remf": Form(np.fmod, "fmod{f}({a}, {b})"),
    "negf": Form(operator.neg, "-{a}"),
    "maximumf": _extremum(np.maximum, ">", "{a}"),
    "minimumf": _extremum(np.minimum, "<", "{a}"),
    "maxnumf": _extremum(np.fmax, ">", "{b}"),
    "minnumf": _extremum(np.fmin, "<", "{b}"),
    "maximumnumf": _extremum(np.fmax, ">", "{b}"),
    "minimumnumf": _extremum(np.fmin, "<", "{b}"),
    "cmpf": lambda op: replace(_FLOAT_PREDICATES[op.predicate], is_test=True),
    "flush_denormals": _flush_denormals,
}


# The functions that MLIR, C and NumPy all have, and all call the same.
_LIBRARY = "acos acosh asin asinh atan atanh cbrt ceil cos cosh exp exp2 expm1 floor log log10"
_LIBRARY += " log1p log2 sin sinh sqrt tan tanh trunc"
_MATH: dict[str, Entry] = {
    **{name: Form(getattr(np, name), name + "{f}({a})") for name in _LIBRARY.split()},
    "absf": Form(np.abs, "fabs{f}({a})"),
    "atan2": Form(np.atan2, "atan2{f}({a}, {b})"),
    "clampf": Form(
        lambda a, low, high: np.maximum(np.minimum(a, high), low),
        "{a} != {a} || {b} != {b} || {c} != {c} ? {a} + {b} + {c} : "
        "fmax{f}(fmin{f}({a}, {c}), {b})",
    ),
    "copysign": Form(np.copysign, "copysign{f}({a}, {b})"),
    "erf": Form(numerics.erf, "erf{f}({a})"),
    "erfc": Form(numerics.erfc, "erfc{f}({a})"),
    "fma": Form(numerics.fused_multiply_add, "fma{f}({a}, {b}, {c})"),
    "fpowi": Form(numerics.float_power, "({real})float_power({a}, {b})"),
    "powf": Form(np.power, "pow{f}({a}, {b})"),
    "round": Form(numerics.round_half_away, "round{f}({a})"),
    "roundeven": Form(np.rint, "rint{f}({a})"),
    "rsqrt": Form(lambda a: 1 / np.sqrt(a), "1 / sqrt{f}({a})"),
    "sincos": lambda op: [Form(np.sin, "sin{f}({a})"), Form(np.cos, "cos{f}({a})")],
    "isfinite": Form(np.isfinite, "{a} - {a} == 0"),
    "isinf": Form(np.isinf, "{a} == {a} && {a} - {a} != 0"),
    "isnan": Form(np.isnan, "{a} != {a}"),
    "isnormal": _is_normal,
    "absi": Form(np.abs, "{a} < 0 ? " + _NEGATED + " : {a}"),
    "ipowi": Form(
        numerics.integer_power, "integer_power({a}, {b})", SIGNED, lambda a, b: (a == 0) & (b < 0)
    ),
    "ctpop": Form(np.bitwise_count, "count_ones({a})", UNSIGNED),
    "ctlz": lambda op: Form(
        lambda a: op.bits - numerics.bit_length(a), "{bits} - bit_length({a})", UNSIGNED
    ),
    "cttz": lambda op: Form(
        lambda a: np.minimum(numerics.trailing_zeros(a), op.bits),
        "{a} ? count_ones(~{a} & ({a} - 1)) : {bits}",
        UNSIGNED,
    ),
}

_COMPLEX_UNARY: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("conj", "cos", "exp", "expm1", "log", "log1p")},
    **{name: getattr(np, name) for name in ("sign", "sin", "sqrt", "tan", "tanh")},
    "neg": operator.neg,
    "rsqrt": lambda a: 1 / np.sqrt(a),
}
_COMPLEX_BINARY: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul")},
    "div": np.divide,
    "pow": np.power,
    "atan2": lambda a, b: -1j * np.log((b + 1j * a) / np.sqrt(a * a + b * b)),
}
_COMPLEX: dict[str, Entry] = {
    **{name: Form(f, f"complex_{name}({{a}})") for name, f in _COMPLEX_UNARY.items()},
    **{name: Form(f, f"complex_{name}({{a}}, {{b}})") for name, f in _COMPLEX_BINARY.items()},
    "powi": Form(np.power, "complex_pow({a}, make_complex_f64((double){b}, 0))"),
    "create": Form(numerics.make_complex, "make_complex_f64({a}, {b})"),
    "re": Form(np.real, "{a}.re", HELD),
    "im": Form(np.imag, "{a}.im", HELD),
    "abs": Form(np.abs, "hypot({a}.re, {a}.im)"),
    "angle": Form(np.angle, "atan2({a}.im, {a}.re)"),
    "eq": Form(operator.eq, "{a}.re == {b}.re && {a}.im == {b}.im", HELD),
    "neq": Form(operator.ne, "{a}.re != {b}.re || {a}.im != {b}.im", HELD),
    "bitcast": CASTS["bitcast"],
}

_ARITH = _INTEGER | _FLOAT | CASTS | {"select": Form(np.where, "{a} ? {b} : {c}", HELD)}
_INDEX_NAMES = "add sub mul and or xor maxs mins maxu minu divs divu rems remu floordivs ceildivs"
_INDEX_NAMES += " ceildivu shl shrs shru cmp"

TABLE: dict[str, Entry] = {
    **{f"arith.{name}": entry for name, entry in _ARITH.items()},
    **{f"math.{name}": entry for name, entry in _MATH.items()},
    **{f"complex.{name}": entry for name, entry in _COMPLEX.items()},
    **{f"index.{name}": _ARITH[name + "i"] for name in _INDEX_NAMES.split()},
    "index.casts": _ARITH["index_cast"],
    "index.castu": _ARITH["index_castui"],
}
