"""Sweep the loop transforms over random programs.

Run from the repository's root: `python -m benchmarks.loop_transforms [SEEDS]`.
"""

import sys
from collections import Counter
from collections.abc import Callable

from passes.compute_at.flow import Flow
from passes.compute_at.sharing import Sharing, written_positions
from tests.passes.loops.checking import assert_same_values, messages, run_passes
from tests.passes.loops.random_dags import has_good_order, random_dag
from tests.passes.loops.random_nests import random_nest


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


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    sweep(count)
    compare_with_brute_force(count)
