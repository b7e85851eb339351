"""How time and memory grow with the number of ops.

Each measurement has a process of its own. Time is the processor's, for the work alone. Memory is
the growth of the peak, and includes reading the input.
"""

import gc
import resource
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from benchmarks.mutants.builder import Builder
from benchmarks.mutants.programs import layer_norm_of
from benchmarks.speed import chains
from benchmarks.speed.harness import figure, print_table, require, target
from ir.diff import diff
from ir.diff.text import text_diff
from ir.isolation import isolated
from ir.parse import parse
from passes.base import Pass, apply
from passes.pipeline import Stage, parse_pipeline
from workbench.cli import collect_garbage_rarely
from workbench.reduce import Reducer
from workbench.report import gather, to_html
from workbench.trace import Trace
from workbench.verify import Options

_MOST_GROWTH = 12
_SMALLEST_MEGABYTES = 5
"""Less than this comes out of what the process already has, and says nothing about growth."""


def _sized(make, ops):
    """The text that `make(count)` gives with about so many ops."""
    each = (len(parse(make(20)).sources) - len(parse(make(10)).sources)) / 10
    return make(round(ops / each))


def _chain(piece):
    return partial(chains.repeated, piece)


def _layer_norms(count):
    b = Builder("f32", i=8, j=64)
    x, scale = b.argument("ij"), b.argument("j")
    for _ in range(count):
        x = layer_norm_of(b, x, scale)
    return b.finish(x)


def _updates(count):
    return "".join(map(chains.update, range(count)))


# Each job prepares its input, and returns the work to time. The work says whether it went right.


def _transform(pipeline, make, ops):
    *earlier, last = parse_pipeline(pipeline)
    snapshot = Trace(parse(_sized(make, ops)), earlier)[-1].after
    return lambda: apply(last.transform, snapshot).after is not snapshot


def _loader(ops):
    text = chains.tangle(ops, generic=True)
    return lambda: len(parse(text).ops) >= ops - 3


def _diff(ops):
    before, after = parse(chains.tangle(ops)), parse(chains.tangle(ops, element="f16"))
    return lambda: len(text_diff(diff(before, after))) >= ops


def _report(ops):
    trace = Trace(parse(chains.repeated(chains.sums, ops)), parse_pipeline("canonicalize"))
    return lambda: "exact" in to_html(gather(trace, Options(), verify=True, timings=False))


@dataclass(frozen=True)
class _Miscompile(Pass):
    name = "miscompile"

    def run(self, rewriter):
        for op in [op for op in rewriter.root.walk() if op.name == "arith.subf"]:
            with rewriter.rewrite("swapped the operands", op):
                left, right = op.operands
                rewriter.set_operand(op, 0, right)
                rewriter.set_operand(op, 1, left)


def _reducer(ops):
    def piece(n):
        return chains.sums(n).replace("addf", "subf" if n == ops // 2 + 1 else "addf")

    trace = Trace(parse(chains.repeated(piece, ops)), [Stage("miscompile", _Miscompile())])
    return lambda: Reducer(trace).shrink().tensor_ops <= 10


_INLINE = "reorder-exprs{inline=true}"
JOBS = {
    "loader": _loader,
    "legalize-pad": partial(_transform, "legalize-pad", _chain(chains.padded)),
    "to-linalg": partial(_transform, "to-linalg", _chain(chains.stablehlo)),
    "fuse-var-mean": partial(_transform, "fuse-var-mean", _layer_norms),
    "fuse-nested-slices": partial(_transform, "fuse-nested-slices", _chain(chains.nest)),
    "reorder-exprs": partial(_transform, "reorder-exprs", _chain(chains.blocked)),
    _INLINE: partial(_transform, _INLINE, _chain(chains.link)),
    "lower-compute-at": partial(
        _transform, "reorder-exprs,lower-compute-at", _chain(chains.blocked)
    ),
    "mark-aliases": partial(_transform, "mark-aliases", _updates),
    "diff, every op changed": _diff,
    "report, with verdicts": _report,
    "reducer": _reducer,
}


def measure(settings):
    collect_garbage_rarely()
    sizes = (1000, 10_000, 100_000)[: 2 + settings.large]
    print_table([_row(name, job, sizes) for name, job in settings.chosen(JOBS).items()])


def _row(name, job, sizes):
    row, costs = {"Work": name}, []
    for ops in sizes:
        runs = [isolated(partial(_cost, job, ops), 3600)[0] for _ in range(1 + 2 * (ops <= 1000))]
        require(all(is_right for is_right, _, _ in runs), f"{name} went wrong at {ops} ops")
        _, seconds, megabytes = sorted(runs)[len(runs) // 2]
        row[f"{ops:,} ops"] = f"{figure(seconds)} s, {megabytes:.0f} MB"
        costs.append((seconds, max(megabytes, _SMALLEST_MEGABYTES)))
    time, memory = (
        max(more / less for less, more in pairwise(series)) for series in zip(*costs, strict=True)
    )
    verdict = target(f"{_MOST_GROWTH}x", max(time, memory) <= _MOST_GROWTH)
    return row | {"Time grows": time, "Memory grows": memory, "Target": verdict}


def _cost(job, ops):
    job(100)()  # Imports and caches are paid for once, whatever the size.
    gc.collect()
    peak = _usage()[1]
    work = job(ops)
    start = _usage()[0]
    is_right = work()
    end, new_peak = _usage()
    return is_right, end - start, new_peak - peak


def _usage():
    """Processor seconds and peak megabytes, counting the children that passes run in."""
    both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return sum(u.ru_utime + u.ru_stime for u in both), max(u.ru_maxrss for u in both) / 1000
