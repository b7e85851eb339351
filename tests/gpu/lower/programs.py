"""Random tensor programs that tempt a backend to overwrite what is still needed.

Any value may be used again, as an input or as a destination, inside and outside tiled loops.
The elements are integers, so every backend must give exactly the same.
"""

import itertools
import random
from typing import NamedTuple

import numpy as np

IDENTITY = "affine_map<(i, j) -> (i, j)>"


class Value(NamedTuple):
    name: str
    shape: tuple
    """Two sizes, each a number or the name of an index value."""

    @property
    def type(self):
        sizes = "x".join("?" if isinstance(size, str) else str(size) for size in self.shape)
        return f"tensor<{sizes}xi32>"


def listed(values):
    return f"{', '.join(v.name for v in values)} : {', '.join(v.type for v in values)}"


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.callees = []
        self.numbers = itertools.count()

    def define(self, text, shape=None):
        name = f"%v{next(self.numbers)}"
        self.lines.append(f"{name} = {text}")
        return name if shape is None else Value(name, shape)

    def index(self, number):
        return (
            number if isinstance(number, str) else self.define(f"arith.constant {number} : index")
        )

    def pick(self, pool, shape):
        """Recent values are likelier, so that chains form."""
        fitting = [value for value in pool if value.shape == shape]
        return self.random.choice(fitting[-2:] if self.random.random() < 0.6 else fitting)

    def empty(self, shape):
        sizes = ", ".join(size for size in shape if isinstance(size, str))
        return self.define(f"tensor.empty({sizes}) : {Value('', shape).type}", shape)

    def block(self, pool, shape, depth, count):
        """Add some ops, and return the pool with their results."""
        pool = list(pool)
        makers = [self.elementwise] * 3 + [self.row_sums, self.shifted, self.poke]
        if depth:
            makers += [self.tiled] * 4 + [self.repeated, self.branch, self.call, self.until]
        for _ in range(count):
            pool += self.random.choice(makers)(pool, shape, depth - 1)
        return pool

    def elementwise(self, pool, shape, depth):
        a, b = self.pick(pool, shape), self.pick(pool, shape)
        reads_init = self.random.random() < 0.4
        init = (
            self.pick(pool, shape)
            if reads_init or self.random.random() < 0.6
            else self.empty(shape)
        )
        flipped = shape[0] == shape[1] and self.random.random() < 0.3
        other = "affine_map<(i, j) -> (j, i)>" if flipped else IDENTITY
        text = f"""linalg.generic {{indexing_maps = [{IDENTITY}, {other}, {IDENTITY}], iterator_types = ["parallel", "parallel"]}}
          ins({listed([a, b])}) outs({listed([init])}) {{
          ^bb0(%a: i32, %b: i32, %old: i32):
            %k = arith.constant {self.random.randint(2, 9)} : i32
            %p = arith.muli %a, %k : i32
            %q = arith.subi %p, %b : i32
            %r = arith.xori %q, {"%old" if reads_init else "%k"} : i32
            linalg.yield %r : i32
          }} -> {a.type}"""
        return [self.define(text, shape)]

    def row_sums(self, pool, shape, depth):
        source, axis = self.pick(pool, shape), self.random.randrange(2)
        line = (shape[1 - axis],)
        init = self.empty(line)
        start = self.define(
            f"linalg.fill ins(%one : i32) outs({listed([init])}) -> {init.type}", line
        )
        combiner = self.random.choice(["addi", "maxsi", "xori"])
        reduce = (
            f"linalg.reduce {{ arith.{combiner} }} ins({listed([source])}) outs({listed([start])})"
        )
        sums = self.define(f"{reduce} dimensions = [{axis}]", line)
        spread = f"linalg.broadcast ins({listed([sums])}) outs({listed([self.pick(pool, shape)])})"
        return [self.define(f"{spread} dimensions = [{axis}]", shape)]

    def extract(self, whole, offsets, sizes):
        part = Value("", tuple(sizes))
        return self.define(
            f"tensor.extract_slice {whole.name}{window(offsets, sizes)} : {whole.type} to {part.type}",
            part.shape,
        )

    def insert(self, part, whole, offsets):
        return self.define(f"tensor.insert_slice {inserting(part, whole, offsets)}", whole.shape)

    def shifted(self, pool, shape, depth):
        """Move a window of one tensor to another place, perhaps of the same tensor."""
        sizes = [n if isinstance(n, str) else self.random.randint(1, n) for n in shape]

        def somewhere():
            return [
                0 if isinstance(n, str) else self.random.randint(0, n - size)
                for n, size in zip(shape, sizes, strict=True)
            ]

        target, place = self.pick(pool, shape), somewhere()
        parts = [
            self.extract(self.pick(pool, shape), somewhere(), sizes),
            self.extract(target, place, sizes),
        ]
        parts = self.block(parts, parts[0].shape, 0, self.random.randint(0, 1) * (depth >= 0))
        moved = self.insert(self.random.choice(parts), target, place)
        if self.random.random() < 0.3:
            return [moved, self.insert(self.random.choice(parts), moved, somewhere())]
        return [moved]

    def poke(self, pool, shape, depth):
        def somewhere():
            return ", ".join(
                self.index(0 if isinstance(n, str) else self.random.randrange(n)) for n in shape
            )

        source, target = self.pick(pool, shape), self.pick(pool, shape)
        element = self.define(f"tensor.extract {source.name}[{somewhere()}] : {source.type}")
        return [
            self.define(
                f"tensor.insert {element} into {target.name}[{somewhere()}] : {target.type}", shape
            )
        ]

    def carried(self, pool, shape):
        """One or two first values, the names they have in a loop, and the loop's results."""
        inits = [self.pick(pool, shape) for _ in range(self.random.randint(1, 2))]
        inside, results = (
            [Value(f"%v{next(self.numbers)}", shape) for _ in inits] for _ in range(2)
        )
        bindings = ", ".join(
            f"{a.name} = {init.name}" for a, init in zip(inside, inits, strict=True)
        )
        return inside, results, bindings, ", ".join(result.type for result in results)

    def tiled(self, pool, shape, depth):
        axis, step = self.random.randrange(2), self.random.choice([1, 2, 3, 4, 32])
        size, counter = shape[axis], f"%v{next(self.numbers)}"
        inside, results, bindings, types = self.carried(pool, shape)
        names, is_forall = ", ".join(r.name for r in results), self.random.random() < 0.5
        if is_forall:
            heading = f"scf.forall ({counter}) = (0) to ({size}) step ({step}) shared_outs"
        else:
            heading = f"scf.for {counter} = {self.index(0)} to {self.index(size)} step {self.index(step)} iter_args"
        bound = self.index(size)
        self.lines.append(f"{names} = {heading}({bindings}) -> ({types}) {{")
        if step > 1 and (isinstance(size, str) or size % step):
            step = self.define(
                f"affine.min affine_map<(i)[n] -> ({step}, n - i)>({counter})[{bound}]"
            )
        offsets, sizes = [0, 0], list(shape)
        offsets[axis], sizes[axis] = counter, step
        tiles = [self.extract(whole, offsets, sizes) for whole in [self.pick(pool, shape), *inside]]
        tiles = self.block(tiles, tuple(sizes), depth, self.random.randint(1, 3))
        parts = [(self.pick(tiles, tuple(sizes)), whole, offsets) for whole in inside]
        if is_forall:
            inserts = "\n".join(
                f"tensor.parallel_insert_slice {inserting(*part)}" for part in parts
            )
            self.lines.append(f"scf.forall.in_parallel {{ {inserts} }} }}")
        else:
            self.lines.append(f"scf.yield {listed([self.insert(*part) for part in parts])} }}")
        return results

    def ending(self, pool, shape, depth, count):
        pool = self.block(pool, shape, depth, self.random.randint(0, 2))
        return [self.pick(pool, shape) for _ in range(count)]

    def repeated(self, pool, shape, depth):
        inside, results, bindings, types = self.carried(pool, shape)
        bounds = f"{self.index(0)} to {self.index(self.random.randint(0, 3))} step {self.index(1)}"
        names = ", ".join(result.name for result in results)
        self.lines.append(
            f"{names} = scf.for %v{next(self.numbers)} = {bounds} iter_args({bindings}) -> ({types}) {{"
        )
        self.lines.append(
            f"scf.yield {listed(self.ending(pool + inside, shape, depth, len(inside)))} }}"
        )
        return results

    def until(self, pool, shape, depth):
        first, (before, after, result, count, counted) = (
            self.pick(pool, shape),
            (f"%v{next(self.numbers)}" for _ in range(5)),
        )
        types = f"(i32, {first.type})"
        self.lines.append(
            f"{result}_n, {result} = scf.while ({count} = %one, {before} = {first.name}) : {types} -> {types} {{"
        )
        going = self.define(
            f"arith.cmpi sle, {count}, {self.define('arith.constant 2 : i32')} : i32"
        )
        self.lines.append(
            f"scf.condition({going}) {count}, {before} : i32, {first.type} }} do {{ ^bb0({counted}: i32, {after}: {first.type}):"
        )
        (last,) = self.ending([*pool, Value(after, shape)], shape, depth, 1)
        self.lines.append(
            f"scf.yield {self.define(f'arith.addi {counted}, %one : i32')}, {last.name} : i32, {last.type} }}"
        )
        return [Value(result, shape)]

    def branch(self, pool, shape, depth):
        source, zero = self.pick(pool, shape), self.index(0)
        element = self.define(f"tensor.extract {source.name}[{zero}, {zero}] : {source.type}")
        test, result = (
            self.define(f"arith.cmpi sgt, {element}, %one : i32"),
            Value(f"%v{next(self.numbers)}", shape),
        )
        self.lines.append(f"{result.name} = scf.if {test} -> {result.type} {{")
        for after in ("} else {", "}"):
            self.lines.append(f"scf.yield {listed(self.ending(pool, shape, depth, 1))} {after}")
        return [result]

    def call(self, pool, shape, depth):
        if any(isinstance(size, str) for size in shape):
            return []
        name, outside = f"@f{next(self.numbers)}", self.lines
        self.callees.append(self.function(f"private {name}", shape, depth, 2))
        self.lines = outside
        arguments = [self.pick(pool, shape) for _ in range(3)]
        results = [Value(f"%v{next(self.numbers)}", shape) for _ in range(2)]
        type = results[0].type
        operands = ", ".join(argument.name for argument in arguments)
        self.lines.append(
            f"{results[0].name}, {results[1].name} = func.call {name}({operands}) : ({type}, {type}, {type}) -> ({type}, {type})"
        )
        return results

    def function(self, name, shape, depth, count):
        """Three arguments, some marked for aliasing, and two results."""
        arguments = [Value(f"%arg{number}", shape) for number in range(3)]
        marks = self.random.sample([0, 1, None, None, None], 3)
        self.lines = ["%one = arith.constant 1 : i32"]
        pool = self.block(arguments, shape, depth, count)
        results = [pool[-1], self.random.choice(pool)]
        signature = ", ".join(
            f"{a.name}: {a.type}"
            + ("" if mark is None else f" {{tf.aliasing_output = {mark} : i64}}")
            for a, mark in zip(arguments, marks, strict=True)
        )
        body = "\n".join([*self.lines, f"return {listed(results)}"])
        return f"func.func {name}({signature}) -> ({results[0].type}, {results[1].type}) {{\n{body}\n}}"


def window(offsets, sizes):
    return f"[{offsets[0]}, {offsets[1]}] [{sizes[0]}, {sizes[1]}] [1, 1]"


def inserting(part, whole, offsets):
    return f"{part.name} into {whole.name}{window(offsets, part.shape)} : {part.type} into {whole.type}"


def random_program(seed):
    """The text, and inputs for its public function."""
    writer = Writer(seed)
    shape = writer.random.choice([(4, 4), (6, 6), (5, 7), (8, 70), (40, 40), (3, 300)])
    main = writer.function("@main", shape, depth=3, count=writer.random.randint(1, 4))
    values = np.random.default_rng(seed).integers(-99, 99, (3, *shape), np.int32)
    return "\n".join([main, *writer.callees]), list(values)
