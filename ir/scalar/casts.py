"""The part of the table that converts between types."""

import operator
from collections.abc import Callable
from typing import Any

from ir.scalar import numerics
from ir.scalar.forms import HELD, UNSIGNED, Entry, Form, Instance
from ir.scalar.numbers import c_literal, c_type, c_write, convert, is_complex, is_narrow, reader
from ir.types import Array, bits_of, dtype_of, parse_type


def _same(a: Array) -> Array:
    """Reading the operand and writing the result do all the work."""
    return a


def _to_integer(signed: bool) -> Entry:
    def form(op: Instance) -> Form:
        count = 2 ** bits_of(op.results[0])
        low, high = (-count // 2, count // 2 - 1) if signed else (0, count - 1)
        whole = ("i" if signed else "ui") + ("64" if count > 2**32 else "32")
        c = (
            f"{{a}} != {{a}} ? 0 : {{a}} <= {low}.0{{f}} ? {c_literal(low, whole)} : "
            f"{{a}} >= {high + 1}.0{{f}} ? {c_literal(high, whole)} : ({c_type(whole)}){{a}}"
        )
        return Form(numerics.saturate(low, high), c)

    return form


def _scaled(apply: Callable[..., Any], sign: str) -> Entry:
    def form(op: Instance) -> Form:
        if bits_of(op.operands[1]) < 16:
            return Form(apply, f"{{a}} {sign} {{b}}")
        c = f"{{a}} {sign} float_of_bits(bits_of_float((float){{b}}) & 0x7f800000U)"
        return Form(lambda a, b: apply(a, numerics.power_of_two(b)), c)

    return form


def _bitcast(op: Instance) -> Form:
    (source,), (target,) = op.operands, op.results

    def reinterpret(a: Array) -> Array:
        if parse_type(source).is_integer:
            bits = reader(source, UNSIGNED)(a)
        else:  # In a wide run the value has more bits than its type: round them off.
            held = a if a.dtype == dtype_of(source) else convert(a, source)
            bits = held.view(f"u{held.dtype.itemsize}")
        return (
            convert(bits, target) if parse_type(target).is_integer else bits.view(dtype_of(target))
        )

    return Form(reinterpret, _c_from_bits(_c_bits("{a}", source), target), HELD)


def _c_bits(value: str, element: str) -> str:
    if is_complex(element):
        return f"(unsigned long long)bits_of_float({value}.im) << 32 | bits_of_float({value}.re)"
    if parse_type(element).is_integer:
        return f"(({{unsigned}}){value} & {2 ** bits_of(element) - 1:#x}U)"
    return f"{'store_' + element if is_narrow(element) else 'bits_of_' + c_type(element)}({value})"


def _c_from_bits(bits: str, element: str) -> str:
    if is_complex(element):
        parts = f"float_of_bits((unsigned){bits}), float_of_bits((unsigned)({bits} >> 32))"
        return f"make_complex_f32({parts})"
    if parse_type(element).is_integer:
        return c_write(bits, element)
    return f"{'load_' + element if is_narrow(element) else c_type(element) + '_of_bits'}({bits})"


CASTS: dict[str, Entry] = {
    "extsi": Form(_same, "{a}"),
    "extui": Form(_same, "{a}", UNSIGNED),
    "trunci": Form(_same, "{a}"),
    "index_cast": Form(_same, "{a}"),
    "index_castui": Form(_same, "{a}", UNSIGNED),
    "extf": Form(_same, "{a}"),
    "truncf": Form(_same, "{a}"),
    "convertf": Form(_same, "{a}"),
    "sitofp": Form(_same, "{a}"),
    "uitofp": Form(_same, "{a}", UNSIGNED),
    "fptosi": _to_integer(signed=True),
    "fptoui": _to_integer(signed=False),
    "scaling_extf": _scaled(operator.mul, "*"),
    "scaling_truncf": _scaled(operator.truediv, "/"),
    "bitcast": _bitcast,
}
