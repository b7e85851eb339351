"""Short ways to write the two sides of a comparison."""

from dataclasses import dataclass

from benchmarks.mutants.builder import Builder
from ir.load import parse
from passes.base import Pass
from passes.pipeline import Stage
from workbench.trace import Trace
from workbench.verify import Options, Verifier


def verifier(*texts, **options):
    """Each text after the first is a step."""
    first, *others = (parse(text, f"v{number}.mlir") for number, text in enumerate(texts))
    return Verifier(Trace(first, others), Options("reference", **options))


def judge(before, after, **options):
    return verifier(before, after, **options).step(1)


def elementwise(*steps, type="tensor<64xf32>", result=None, **constants):
    """`@f(%a, %b, %c)`. Step n is named `%n` and stands on line n + 2; the last is returned."""
    named = " ".join(f"%{k} = arith.constant dense<{v}> : {type}" for k, v in constants.items())
    lines = [f"%{n} = {s}" if ":" in s else f"%{n} = {s} : {type}" for n, s in enumerate(steps)]
    head = f"func.func @f(%a: {type}, %b: {type}, %c: {type}) -> {result or type} {{ {named}"
    return "\n".join([head, *lines, f"return %{len(steps) - 1} : {result or type} }}"])


def variance(length, element="f32", form="two passes", divisor=None):
    b = Builder(element, i=8, j=length)
    x = b.argument("ij")
    mean = b.mean([x], "i")
    if form == "sum of squares":
        squares = b.mean([x], "i", "arith.mulf %in0, %in0")
        return b.finish(b.map([squares, mean], "arith.mulf %in1, %in1", "arith.subf %in0, %s0"))
    total = b.sum([x, mean], "i", "arith.subf %in0, %in1", "arith.mulf %s0, %s0")
    return b.finish(b.map([total], f"arith.divf %in0, {b.constant(divisor or length)}"))


def loop_sum(length, element="f32", *, start=0, stop=None, backwards=False, op="addf"):
    """A sum or a product, one term after another."""
    return f"""func.func @main(%x: tensor<{length}x{element}>) -> {element} {{
      %start = arith.constant {start} : index
      %stop = arith.constant {length if stop is None else stop} : index
      %one = arith.constant 1 : index
      %unit = arith.constant {"0.0" if op == "addf" else "1.0"} : {element}
      %total = scf.for %i = %start to %stop step %one iter_args(%sum = %unit) -> {element} {{
        %at = affine.apply affine_map<(i) -> ({f"{length - 1} - i" if backwards else "i"})>(%i)
        %term = tensor.extract %x[%at] : tensor<{length}x{element}>
        %next = arith.{op} %sum, %term : {element}
        scf.yield %next : {element}
      }}
      return %total : {element}
    }}"""


def linalg_sum(length, element="f32", op="addf"):
    unit = "0.0" if op == "addf" else "1.0"
    return f"""func.func @main(%x: tensor<{length}x{element}>) -> {element} {{
      %unit = arith.constant dense<{unit}> : tensor<{element}>
      %sum = linalg.reduce {{ arith.{op} }} ins(%x : tensor<{length}x{element}>) outs(%unit : tensor<{element}>) dimensions = [0]
      %total = tensor.extract %sum[] : tensor<{element}>
      return %total : {element}
    }}"""


@dataclass(frozen=True)
class SwapSubtraction(Pass):
    """Wrong wherever there is a subtraction."""

    name = "swap"

    def run(self, rewriter):
        for op in [op for op in rewriter.root.walk() if op.name == "arith.subf"][:1]:
            left, right = op.operands
            rewriter.set_operand(op, 0, right)
            rewriter.set_operand(op, 1, left)


@dataclass(frozen=True)
class Stamp(Pass):
    """Changes the IR and not its meaning."""

    number: int
    name = "stamp"

    def run(self, rewriter):
        rewriter.set_attribute(rewriter.root.body.first, "stamp", str(self.number))


def stages(*passes):
    return [Stage(transform.name, transform) for transform in passes]
