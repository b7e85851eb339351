"""Wrap one op in a function whose types come from example arrays, and run it both ways."""

import ml_dtypes
import numpy as np

from ir.functions import entry_points
from ir.load import parse
from ir.reference import run
from ir.types import tensor_type
from passes.to_linalg import runnable
from passes.torch_builder import vtensor


def f32(values):
    return np.asarray(values, np.float32)


def i32(values):
    return np.asarray(values, np.int32)


def element(array, signed="i"):
    if array.dtype == ml_dtypes.bfloat16:
        return "bf16"
    prefix = {"f": "f", "i": signed, "u": "ui"}.get(array.dtype.kind)
    return f"{prefix}{8 * array.itemsize}" if prefix else "i1"


def builtin_type(array):
    return tensor_type(array.shape, element(array)).text


def torch_type(array):
    return vtensor(array.shape, element(array, "si")).text


def _function(body, inputs, outputs, type_of):
    arguments = ", ".join(f"%a{n}: {type_of(array)}" for n, array in enumerate(inputs))
    types = ", ".join(map(type_of, outputs))
    names = ", ".join(f"%r#{n}" for n in range(len(outputs)))
    return parse(f"func.func @f({arguments}) -> ({types}) {{\n{body}\nreturn {names} : {types}\n}}")


def generic_call(name, rest, inputs, outputs):
    """`rest` is the op's regions and attributes. A list among the inputs is a TOSA shape."""
    arrays, lines, operands = [], [], {}
    for n, value in enumerate(inputs):
        if isinstance(value, list):
            type, values = (
                f"!tosa.shape<{len(value)}>",
                f"dense<{value}> : tensor<{len(value)}xindex>",
            )
            lines.append(f'%s{n} = "tosa.const_shape"() {{values = {values}}} : () -> {type}')
            operands[f"%s{n}"] = type
        elif isinstance(value, np.generic):
            type = builtin_type(value.reshape(1))
            lines.append(
                f'%s{n} = "tosa.const"() {{values = dense<{value}> : {type}}} : () -> {type}'
            )
            operands[f"%s{n}"] = type
        else:
            operands[f"%a{len(arrays)}"] = builtin_type(value)
            arrays.append(value)
    types = f"({', '.join(operands.values())}) -> ({', '.join(map(builtin_type, outputs))})"
    lines.append(f'%r:{len(outputs)} = "{name}"({", ".join(operands)}) {rest} : {types}')
    return _function("\n".join(lines), arrays, outputs, builtin_type), arrays


def torch_call(name, arguments, outputs):
    """Arrays become the function's arguments, and everything else constants."""
    arrays, lines = [], []

    def define(text, type):
        lines.append(f"%v{len(lines)} = {text}")
        return f"%v{len(lines) - 1}", type

    def apply(op, values, gives):
        names, types = zip(*map(spell, values), strict=True)
        return f'"torch.{op}"({", ".join(names)}) : ({", ".join(types)}) -> ({gives})'

    def spell(value):
        if isinstance(value, np.ndarray):
            arrays.append(value)
            return f"%a{len(arrays) - 1}", torch_type(value)
        if isinstance(value, list):
            type = f"!torch.list<{'int' if isinstance(value[0], int) else 'vtensor'}>"
            return define(apply("prim.ListConstruct", value, type), type)
        kind = "none" if value is None else value.__class__.__name__
        text = {"none": "", "str": f'"{value}"'}.get(kind, str(value).lower())
        return define(f"torch.constant.{kind} {text}", f"!torch.{kind}")

    call = apply(f"aten.{name}", arguments, ", ".join(map(torch_type, outputs)))
    body = "\n".join([*lines, f"%r:{len(outputs)} = {call}"])
    return _function(body, arrays, outputs, torch_type), arrays


def answer(snapshot, inputs, wide=False):
    return run(entry_points(snapshot.root)[0], inputs, wide=wide).outputs


def check_both_ways(snapshot, inputs, expected):
    for module in (snapshot, runnable(snapshot)):
        for got, wanted in zip(answer(module, inputs), expected, strict=True):
            if wanted.dtype.kind == "f":
                np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-6, strict=True)
            else:
                np.testing.assert_array_equal(got, wanted, strict=True)


def listed(expected):
    return [np.asarray(e) for e in (expected if isinstance(expected, list) else [expected])]
