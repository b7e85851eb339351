"""Emit the text of a function op by op, with seeded random choices."""

import math
import random
from typing import NamedTuple

import numpy as np

from ir.types import parse_type, tensor_type
from passes.generic_text import Operand, generic, picking

FLOAT_OPS = ["addf", "subf", "mulf", "maximumf", "minimumf", "maxnumf", "minnumf"]
INTEGER_OPS = ["addi", "subi", "muli", "andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui"]
GUARDED_OPS = ["divsi", "divui", "remsi", "remui", "ceildivsi", "shli", "shrsi", "shrui"]


class Tensor(NamedTuple):
    name: str
    shape: tuple
    element: str

    @property
    def type(self):
        return tensor_type(self.shape, self.element)

    @property
    def rank(self):
        return len(self.shape)

    def __str__(self):
        return f"{self.name} : {self.type}"


def listed(items):
    return f"[{', '.join(map(str, items))}]"


def is_float(element):
    return parse_type(element).is_float


class Builder:
    def __init__(self, seed, foralls):
        self.foralls = foralls
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.arguments, self.inputs, self.lines, self.pool, self.used = [], [], [], [], set()
        self.count = 0

    def fresh(self):
        self.count += 1
        return f"%v{self.count}"

    def emit(self, text):
        name = self.fresh()
        self.lines.append(f"{name} = {text}")
        return name

    def define(self, shape, element, text):
        """`{type}` in the text stands for the result's type."""
        return Tensor(
            self.emit(text.replace("{type}", str(tensor_type(shape, element)))),
            tuple(shape),
            element,
        )

    def argument(self, shape, element):
        x = Tensor(self.fresh(), tuple(shape), element)
        bound = 16 if is_float(element) else self.random.choice((9, 2 ** (x.type.bits - 1) - 1))
        values = self.numbers.integers(-bound, bound, shape, endpoint=True)
        self.arguments.append(x)
        self.inputs.append(
            np.asarray(values / 4 if is_float(element) else values).astype(x.type.dtype)
        )
        return x

    def like(self, shape, element):
        matching = [x for x in self.pool if (x.shape, x.element) == (tuple(shape), element)]
        return self.random.choice(matching) if matching else self.argument(shape, element)

    def constant(self, value, element):
        return self.emit(
            f"arith.constant {float(value) if is_float(element) else value} : {element}"
        )

    def empty(self, shape, element):
        return self.define(shape, element, "tensor.empty() : {type}")

    def filled(self, shape, element):
        value = self.constant(self.random.choice((0, 0, 1, -2)), element)
        empty = self.empty(shape, element)
        return self.define(
            shape, element, f"linalg.fill ins({value} : {element}) outs({empty}) -> {{type}}"
        )

    def generic(self, ins, outs, body):
        """`ins` and `outs` pair tensors with maps. `body()` emits ops and returns the values to yield."""
        outer, self.lines = self.lines, []
        self.lines.append(
            f"linalg.yield {', '.join(body())} : {', '.join(x.element for x, _ in outs)}"
        )
        inner, self.lines, name = self.lines, outer, self.fresh()
        ins, inits = ([Operand(x.name, x.type, map) for x, map in side] for side in (ins, outs))
        self.lines.append(generic(f"{name}:{len(outs)}", ins, inits, inner))
        return [x._replace(name=f"{name}#{n}") for n, (x, _) in enumerate(outs)]

    def mapped(self, ins, shape, element, body):
        whole = picking(len(shape), range(len(shape)))
        ins = [x if isinstance(x[0], Tensor) else (x, whole) for x in ins]
        return self.generic(ins, [(self.empty(shape, element), whole)], lambda: [body()])[0]

    def tamed(self, value, element):
        if not is_float(element):
            return value
        four, quarter = self.constant(4, element), self.constant(0.25, element)
        value = self.emit(f"arith.minimumf {value}, {four} : {element}")
        value = self.emit(f"arith.maximumf {value}, {self.constant(-4, element)} : {element}")
        value = self.emit(f"arith.mulf {value}, {four} : {element}")
        rounding = self.random.choice(("floor", "ceil", "roundeven"))
        if element == "f64":  # IREE cannot link these functions for f64.
            value = self.emit(f"arith.fptosi {value} : f64 to i32")
            value = self.emit(f"arith.sitofp {value} : i32 to f64")
        else:
            value = self.emit(f"math.{rounding} {value} : {element}")
        return self.emit(f"arith.mulf {value}, {quarter} : {element}")

    def tamed_tensor(self, x):
        return (
            self.mapped([x], x.shape, x.element, lambda: self.tamed("%in0", x.element))
            if is_float(x.element)
            else x
        )

    def combined(self, a, b, element):
        pick, chance = self.random.choice, self.random.random()
        if chance < 0.2:
            test = pick(
                ("cmpf olt", "cmpf uge", "cmpf one")
                if is_float(element)
                else ("cmpi slt", "cmpi ugt", "cmpi ne")
            )
            return self.emit(
                f"arith.select {self.emit(f'arith.{test}, {a}, {b} : {element}')}, {b}, {a} : {element}"
            )
        if chance < 0.45 and not is_float(element):
            b = self.emit(f"arith.andi {b}, {self.constant(6, element)} : {element}")
            b = self.emit(f"arith.ori {b}, {self.constant(1, element)} : {element}")
            return self.emit(f"arith.{pick(GUARDED_OPS)} {a}, {b} : {element}")
        return self.tamed(
            self.emit(
                f"arith.{pick(FLOAT_OPS if is_float(element) else INTEGER_OPS)} {a}, {b} : {element}"
            ),
            element,
        )

    def converted(self, value, source, target):
        if source == target:
            return value
        grows = parse_type(target).bits > parse_type(source).bits
        if is_float(source):
            cast = "fptosi" if not is_float(target) else "extf" if grows else "truncf"
        elif is_float(target):
            value = self.emit(f"arith.remsi {value}, {self.constant(5, source)} : {source}")
            cast = "sitofp"
        else:
            cast = self.random.choice(("extsi", "extui")) if grows else "trunci"
        return self.emit(f"arith.{cast} {value} : {source} to {target}")

    def index(self, axis, element):
        index = self.emit(f"linalg.index {axis} : index")
        return self.converted(self.emit(f"arith.index_cast {index} : index to i32"), "i32", element)

    def summable(self, x):
        """An f16 sum would round."""
        if x.element != "f16":
            return x
        return self.mapped([x], x.shape, "f32", lambda: self.converted("%in0", "f16", "f32"))

    def reshaped(self, x, shape):
        def grouped(rank):
            return listed([listed(range(rank))])

        size = math.prod(shape)
        if x.rank > 1:
            x = self.define(
                [size],
                x.element,
                f"tensor.collapse_shape {x.name} {grouped(x.rank)} : {x.type} into {{type}}",
            )
        if len(shape) == 1:
            return x
        text = f"tensor.expand_shape {x.name} {grouped(len(shape))} output_shape {listed(shape)} : {x.type} into {{type}}"
        return self.define(shape, x.element, text)

    def factors(self, size, count):
        if count == 1:
            return [size]
        factor = self.random.choice([n for n in range(1, size + 1) if size % n == 0 and n <= 16])
        return [*self.factors(size // factor, count - 1), factor]

    def window(self, shape):
        offsets = [self.random.randrange((size + 1) // 2) for size in shape]
        strides = [self.random.choice((1, 1, 2, 3)) for _ in shape]
        sizes = [
            -((offset - size) // stride)
            for offset, size, stride in zip(offsets, shape, strides, strict=True)
        ]
        return sizes, f"{listed(offsets)} {listed(sizes)} {listed(strides)}"
