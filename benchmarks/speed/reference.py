"""The reference interpreter beside xDSL's, on sums over the last axis."""

from functools import partial
from random import Random

import numpy as np

from benchmarks.mutants.builder import Builder
from benchmarks.speed.harness import median_of, print_table, require, target, timed
from ir.parse import parse
from workbench.backends import execute


def measure(settings):
    rng = Random(settings.seed)
    drawn = tuple(rng.randint(10, 40) for _ in range(3))
    cases = {"64x64x64": (64, 64, 64), f"random: {'x'.join(map(str, drawn))}": drawn}
    print_table([_row(*case) for case in settings.chosen(cases).items()])


def _row(name, shape):
    b = Builder("f32", **dict(zip("ijk", shape, strict=True)))
    x, start = b.argument("ijk"), b.argument("ij")
    text = b.finish(b.map([x], "arith.addf %out0, %in0", into=start))
    inputs = [np.random.default_rng(0).random(shape, np.float32), np.zeros(shape[:2], np.float32)]

    def sample(prepare):
        seconds, result = timed(prepare(text, inputs))
        require(np.allclose(result, inputs[0].sum(axis=2), 1e-4), f"{name}: a sum is wrong")
        return seconds * 1e3

    ours, theirs = median_of(partial(sample, _ours), 9), sample(_xdsl)
    return {
        "Sum of": name,
        "Ours, ms": ours,
        "xDSL, ms": theirs,
        "Ratio": theirs / ours,
        "Target": target("10 ms", ours < 10),
    }


def _ours(text, inputs):
    snapshot = parse(text)
    return lambda: execute(snapshot, "main", inputs, "reference").outputs[0]


def _xdsl(text, inputs):
    from xdsl.context import Context
    from xdsl.dialects import get_all_dialects
    from xdsl.interpreter import Interpreter
    from xdsl.interpreters import register_implementations
    from xdsl.interpreters.shaped_array import ShapedArray
    from xdsl.interpreters.utils.ptr import TypedPtr
    from xdsl.parser import Parser

    context = Context()
    for name, factory in get_all_dialects().items():
        context.register_dialect(name, factory)
    interpreter = Interpreter(Parser(context, parse(text).text).parse_module())
    register_implementations(interpreter, context)
    arrays = [ShapedArray(TypedPtr.new_float32(x.ravel().tolist()), list(x.shape)) for x in inputs]

    def call():
        (result,) = interpreter.call_op("main", tuple(arrays))
        return np.reshape(result.data, result.shape)

    return call
