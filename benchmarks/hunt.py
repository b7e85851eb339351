"""Hide one wrong pass among 20 real ones on a large model; then find it and shrink it.

python -m benchmarks.hunt [--hunts 8] [--seed 0] [--blocks 24]

Exits with 1 unless each hunt names the pass and its op, and ends with at most 10 tensor ops
within a minute.
"""

import sys
import time
from dataclasses import dataclass
from random import Random

import click

from benchmarks.mutants.builder import Builder
from benchmarks.mutants.programs import layer_norm_of
from benchmarks.mutants.wrong import KINDS
from ir.load import parse
from ir.model import Op
from passes.base import Pass, Rewriter
from passes.pipeline import Stage, parse_pipeline
from workbench.reduce import Reducer, Reproducer
from workbench.trace import Trace
from workbench.verify import Options

REAL_PASSES = (
    "inline,cse,symbol-dce,convert-elementwise-to-linalg,linalg-generalize-named-ops,canonicalize,"
    "loop-invariant-code-motion,linalg-inline-scalar-operands,linalg-fold-unit-extent-dims,"
    "linalg-fold-into-elementwise,iree-util-apply-patterns,linalg-fuse-elementwise-ops,"
    "resolve-ranked-shaped-type-result-dims,cse,reorder-exprs,eliminate-empty-tensors,"
    "lower-affine,canonicalize,linalg-specialize-generic-ops,cse"
)
_KINDS = ("swapped operands", "wrong divisor", "transposed map", "stale buffer")
_MOST_SECONDS, _MOST_OPS = 60, 10


def model(blocks: int) -> str:
    """Residual blocks: a layer norm, a matmul, tanh, and another matmul."""
    b = Builder("f32", i=32, j=32)
    x = b.argument("ij")
    for _ in range(blocks):
        hidden = layer_norm_of(b, x, b.argument("j"))
        hidden = b.named("linalg.matmul", [hidden, b.argument("ij")], b.filled("ij", 0))
        hidden = b.map([hidden, b.argument("j")], "arith.subf %in0, %in1", "math.tanh %s0")
        hidden = b.named("linalg.matmul", [hidden, b.argument("ij")], b.filled("ij", 0))
        x = b.map([x, hidden], "arith.addf %in0, %in1")
    return b.finish(x)


@dataclass(frozen=True)
class Buggy(Pass):
    """Spoils one op, `share` of the way through those that it could spoil.

    As a real bug does, it strikes again in any part of the program that has such an op.
    """

    kind: str
    share: float
    name = "buggy"

    def run(self, rewriter: Rewriter) -> None:
        ops = list(rewriter.root.walk())
        places = [(op, edit) for op in ops for edit in KINDS[self.kind](rewriter, op)]
        if places:
            op, edit = places[int(self.share * len(places))]
            with rewriter.rewrite(self.kind, _top_level(op)):
                edit()


def _top_level(op: Op) -> Op:
    return [op, *op.ancestors()][-3]


@dataclass(frozen=True)
class Hunt:
    kind: str
    planted_at: int
    has_found_pass: bool
    has_found_op: bool
    start_ops: int
    reduced: Reproducer
    seconds: float


def hunt(seed: int, blocks: int) -> Hunt:
    rng = Random(seed)
    stages, kind = parse_pipeline(REAL_PASSES), _KINDS[seed % len(_KINDS)]
    position = rng.randrange(len(stages) + 1)
    stages.insert(position, Stage("buggy", Buggy(kind, rng.random())))
    text, started = model(blocks), time.perf_counter()
    trace = Trace(parse(text), stages)
    reducer = Reducer(trace, Options(seed=seed))
    reduced = reducer.shrink()
    seconds = time.perf_counter() - started
    step, bad_op = trace[position + 1], reducer.found.first_bad_op
    has_found_op = bool(bad_op and step.rewrites[0].ops[0] in step.after.origins[bad_op.id])
    start_ops = Reproducer(trace.start, (), Options()).tensor_ops
    has_found_pass = reducer.found.index == step.index
    return Hunt(kind, step.index, has_found_pass, has_found_op, start_ops, reduced, seconds)


@click.command(help=__doc__)
@click.option("--hunts", default=8)
@click.option("--seed", default=0)
@click.option("--blocks", default=24, help="The size of the model.")
def main(hunts: int, seed: int, blocks: int) -> None:
    has_failed = False
    for number in range(seed, seed + hunts):
        found = hunt(number, blocks)
        ops = found.reduced.tensor_ops
        print(
            f"{found.kind:18} at step {found.planted_at:2}: pass found {found.has_found_pass}, "
            f"op found {found.has_found_op}, {found.start_ops} tensor ops → {ops}, "
            f"{found.seconds:.1f} s"
        )
        is_small_and_soon = ops <= _MOST_OPS and found.seconds <= _MOST_SECONDS
        has_failed |= not (found.has_found_pass and found.has_found_op and is_small_and_soon)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
