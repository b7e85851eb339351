"""Two-pass variance programs, in the many ways that frontends spell them."""

import math
from dataclasses import dataclass

from ir.affine import AffineMap, Dim
from ir.types import tensor_type
from passes.generic_text import Operand, generic, picking


@dataclass(frozen=True)
class VarMean:
    """`@stats(%x, %y) -> (variance, mean)`. `%y` is there for near misses to read."""

    shape: tuple
    axes: tuple
    element: str = "f32"
    correction: int = 0
    keepdim: bool = False
    dynamic: bool = False
    reciprocal: bool = False
    commuted: bool = False
    unfused: bool = False
    square: str = "arith.mulf %d, %d"

    def __str__(self):
        rank, t = len(self.shape), self.element
        sizes = tuple(None if self.dynamic else size for size in self.shape)
        shown = [axis for axis in range(rank) if self.keepdim or axis not in self.axes]
        data = tensor_type(sizes, t)
        stat = tensor_type(tuple(1 if a in self.axes else sizes[a] for a in shown), t)
        group = AffineMap(rank, tuple(0 if a in self.axes else Dim(a) for a in shown))
        whole, same = picking(rank, range(rank)), picking(len(shown), range(len(shown)))
        x, zeros = Operand("%x", data, whole), Operand("%zeros", stat, group)
        centre = Operand("%mean", stat, group)

        def swap(left, right):
            return f"{right}, {left}" if self.commuted else f"{left}, {right}"

        def ending(line):
            return [f"%r = {line} : {t}", f"linalg.yield %r : {t}"]

        def scaled(name, source, line):
            ins, outs = [Operand(source, stat, same)], [Operand("%empty", stat, same)]
            return generic(name, ins, outs, ending(line))

        def empty(name, type, axes):
            dims = ", ".join(f"%n{a}" for a in axes) if self.dynamic else ""
            return f"{name} = tensor.empty({dims}) : {type}"

        difference = f"arith.subf {swap('%in0', '%in1')}"
        add = ending(f"arith.addf {swap('%out0', '%in0')}")
        square = [f"%d = {difference} : {t}", f"%s = {self.square} : {t}"]
        if self.unfused:
            terms = Operand("%terms", data, whole)
            variance = [
                empty("%scratch", data, range(rank)),
                generic("%terms", [x, centre], [terms._replace(name="%scratch")], [*square, f"linalg.yield %s : {t}"]),
                generic("%squares", [terms], [zeros], add),
            ]  # fmt: skip
        else:
            body = square + ending(f"arith.addf {swap('%out0', '%s')}")
            variance = [generic("%squares", [x, centre], [zeros], body)]
        divide = (
            f"arith.mulf {swap('%in0', '%inverse')}"
            if self.reciprocal
            else "arith.divf %in0, %count"
        )
        return "\n".join([
            f"func.func @stats(%x: {data}, %y: {data}) -> ({stat}, {stat}) {{",
            *(f"%{name} = arith.constant {n}.0 : {t}" for name, n in {"zero": 0, "one": 1, "two": 2, "less": self.correction}.items()),
            *self._count(data),
            f"%freedom = arith.subf %count, %less : {t}",
            empty("%empty", stat, [a for a in shown if a not in self.axes]),
            f"%zeros = linalg.fill ins(%zero : {t}) outs(%empty : {stat}) -> {stat}",
            generic("%sum", [x], [zeros], add),
            scaled("%mean", "%sum", divide),
            *variance,
            scaled("%variance", "%squares", "arith.divf %in0, %freedom"),
            f"return %variance, %mean : {stat}, {stat}",
            "}",
        ])  # fmt: skip

    def _count(self, data):
        t = self.element
        if not self.dynamic:
            count = math.prod(self.shape[axis] for axis in self.axes)
            yield f"%count = arith.constant {count}.0 : {t}"
            yield f"%inverse = arith.constant {1 / max(count, 1):.17e} : {t}"
            return
        for axis in range(len(self.shape)):
            yield f"%c{axis} = arith.constant {axis} : index"
            yield f"%n{axis} = tensor.dim %x, %c{axis} : {data}"
        yield "%p0 = arith.constant 1 : index"
        for n, axis in enumerate(self.axes):
            yield f"%p{n + 1} = arith.muli %p{n}, %n{axis} : index"
        yield f"%whole = arith.index_cast %p{len(self.axes)} : index to i64"
        yield f"%count = arith.sitofp %whole : i64 to {t}"
        yield f"%inverse = arith.divf %one, %count : {t}"
