"""Small programs and passes of the tests' own, so that no transform's output is pinned here."""

SQUARES = """\
func.func @main(%x: tensor<4x6xf32>, %y: tensor<4x6xf32>) -> tensor<4x6xf32> {
  %a = arith.mulf %x, %x : tensor<4x6xf32>
  %b = arith.addf %a, %a : tensor<4x6xf32>
  %c = arith.addf %b, %y : tensor<4x6xf32>
  %d = arith.addf %c, %c : tensor<4x6xf32>
  %e = arith.subf %d, %a : tensor<4x6xf32>
  return %e : tensor<4x6xf32>
}
"""

LOOP = """\
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %r = scf.for %i = %c0 to %c5 step %c1 iter_args(%sum = %x) -> tensor<4xf32> {
    %next = arith.addf %sum, %x : tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}
"""

DONATED = """\
func.func @main(%w: tensor<4096xf32>MARK, %g: tensor<4096xf32>) -> tensor<4096xf32> {
  %empty = tensor.empty() : tensor<4096xf32>
  %new = linalg.map { arith.subf } ins(%w, %g : tensor<4096xf32>, tensor<4096xf32>) outs(%empty : tensor<4096xf32>)
  return %new : tensor<4096xf32>
}
"""

PASSES = '''\
import time
from dataclasses import dataclass

from workbench import Pass


@dataclass(frozen=True)
class Double(Pass):
    """x + x becomes x * factor."""

    factor: float = 2.0

    def run(self, rewriter):
        for op in [op for op in rewriter.root.walk() if op.name == "arith.addf"]:
            if op.operands[0] is not op.operands[1]:
                rewriter.decline("the operands differ [bold]", op)
                continue
            with rewriter.rewrite(f"doubled {op.source.name}", op):
                kind = op.result.type
                text = (
                    f"%k = arith.constant dense<{self.factor:e}> : {kind}\\n"
                    f"%r = arith.mulf %v, %k : {kind}"
                )
                uses = {"v": op.operands[0]}
                (new,) = rewriter.insert(text, before=op, uses=uses, gives={"r": kind})
                rewriter.replace(op.result, new)
                rewriter.erase(op)


class Throw(Pass):
    def run(self, rewriter):
        raise ValueError("out of luck")


class Hang(Pass):
    def run(self, rewriter):
        time.sleep(60)
'''


def chain(ops):
    lines = [f"  %v{n + 1} = arith.addf %v{n}, %v{n} : tensor<4xf32>" for n in range(ops)]
    head = "func.func @main(%v0: tensor<4xf32>) -> tensor<4xf32> {"
    return "\n".join([head, *lines, f"  return %v{ops} : tensor<4xf32>", "}", ""])


def log(*dumps):
    return "".join(f"// -----// IR Dump After P ({name}) //----- //\n{ir}\n" for name, ir in dumps)
