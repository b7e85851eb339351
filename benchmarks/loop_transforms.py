"""Sweep the loop transforms over random programs, and time them on growing ones.

Run from the repository's root: `python -m benchmarks.loop_transforms [SEEDS]`.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable

from ir.load import parse
from passes.base import apply
from passes.compute_at.flow import Flow
from passes.compute_at.sharing import Sharing, written_positions
from passes.pipeline import parse_pipeline
from tests.passes.loops.checking import assert_same_values, messages, run_passes
from tests.passes.loops.random_dags import has_good_order, random_dag
from tests.passes.loops.random_nests import random_nest

WHOLE, TILE = "tensor<64xf32>", "tensor<8xf32>"


def sweep(seeds: int) -> None:
    """Each transformed program must give exactly the values of the original."""
    kinds: dict[str, Callable[[int], tuple[str, list[list[int]]]]] = {
        "fuse-nested-slices": random_nest,
        "reorder-exprs,lower-compute-at": random_dag,
        "reorder-exprs{inline=true},lower-compute-at": lambda seed: random_dag(seed, 9, False),
    }
    for pipeline, make in kinds.items():
        remarks: Counter[str] = Counter()
        for seed in range(seeds):
            text, shapes = make(seed)
            steps = run_passes(text, pipeline)
            assert_same_values(steps[0].before, steps[-1].after, shapes)
            remarks.update(remark.kind for step in steps for remark in step.remarks)
        print(f"{pipeline}: {seeds} programs keep their values; {dict(remarks)}")


def compare_with_brute_force(seeds: int) -> None:
    orderable = 0
    for seed in range(seeds):
        (step,) = run_passes(random_dag(seed, plain=True)[0], "reorder-exprs")
        flow = Flow(step.before.ops[1].body)
        exists = has_good_order(Sharing(flow, written_positions(flow)[0]))
        assert exists == (not messages(step, "declined")), seed
        orderable += exists
    print(f"reorder-exprs agrees with brute force on {seeds} graphs, {orderable} with an order")


def _map(result: str, *inputs: str, type: str = WHOLE, into: str = "%e", at: int = 0) -> str:
    op = "negf" if len(inputs) == 1 else "addf"
    ins = f"{', '.join(inputs)} : {', '.join([type] * len(inputs))}"
    position = f" {{irwb.compute_at = {at}}}" if at else ""
    return f"{result} = linalg.map {{ arith.{op} }} ins({ins}) outs({into} : {type}){position}\n"


def nest(n: int) -> str:
    """A producer, a loop and a consumer."""
    return f"""{_map(f"%p{n}", "%x")}
    %r{n} = scf.forall (%i) = (0) to (64) step (8) shared_outs(%o = %e) -> {WHOLE} {{
      %s = tensor.extract_slice %p{n}[%i] [8] [1] : {WHOLE} to {TILE}
      %t = tensor.extract_slice %v{n}[%i] [8] [1] : {WHOLE} to {TILE}
      {_map("%m", "%s", "%t", type=TILE, into="%t")}
      scf.forall.in_parallel {{
        tensor.parallel_insert_slice %m into %o[%i] [8] [1] : {TILE} into {WHOLE}
      }}
    }}
    {_map(f"%v{n + 1}", f"%r{n}")}"""


def blocked(n: int) -> str:
    """Three ops in a bad order."""
    inlined, blocker = _map(f"%a{n}", f"%v{n}", at=1), _map(f"%b{n}", f"%v{n}")
    return inlined + blocker + _map(f"%v{n + 1}", f"%a{n}", f"%b{n}")


def link(n: int) -> str:
    return _map(f"%v{n + 1}", f"%v{n}", "%x")


def scaling() -> None:
    for pipeline, piece in (
        ("fuse-nested-slices", nest),
        ("reorder-exprs,lower-compute-at", blocked),
        ("reorder-exprs{inline=true},lower-compute-at", link),
    ):
        for count in (300, 3000):
            snapshot = parse(
                f"func.func @f(%x: {WHOLE}, %v0: {WHOLE}) -> {WHOLE} {{\n"
                f"%e = tensor.empty() : {WHOLE}\n{''.join(map(piece, range(count)))}"
                f"return %v{count} : {WHOLE}\n}}"
            )
            for stage in parse_pipeline(pipeline):
                start = time.process_time()
                snapshot = apply(stage.transform, snapshot).after
                seconds = time.process_time() - start
                print(f"{stage.text:28} {count:5} x {piece.__name__:8} {seconds:6.2f} s")


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    sweep(count)
    compare_with_brute_force(count)
    scaling()
