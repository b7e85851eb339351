"""Our matmul and convolution kernels beside NumPy's BLAS, in one run.

    python benchmarks/matmul_blas.py

For a convolution, BLAS is given the matrix of windows ready-made; building it is not timed.
"""

import time

import numpy as np
from var_mean_rivals import take_turns

from gpu.memory_system import cache_evictor
from gpu.replay import Replay
from ir.parse import parse
from ir.types import tensor_type
from workbench.bench import Bench
from workbench.trace import Trace

REPEATS = 15


def matmul(m, n, k):
    return f"matmul {m}x{k} by {k}x{n}", "linalg.matmul", [(m, k), (k, n), (m, n)], (m, n, k)


def convolution(channels, filters, side, window, stride=1):
    padded = (side - 1) * stride + window
    shapes = [(1, channels, padded, padded), (filters, channels, window, window)]
    return (
        f"conv {window}x{window}, {channels} to {filters} channels, {side}x{side}",
        f"linalg.conv_2d_nchw_fchw {{strides = dense<{stride}> : tensor<2xi64>}}",
        [*shapes, (1, filters, side, side)],
        (filters, side * side, channels * window * window),
    )


CASES = [
    matmul(1024, 1024, 1024),
    matmul(128, 3072, 768),
    matmul(509, 331, 1021),
    matmul(1, 1000, 512),
    convolution(3, 64, 112, 7, stride=2),
    convolution(64, 64, 56, 3),
    convolution(512, 512, 7, 3),
]


def measure(op, shapes, sizes):
    a, b, c = (tensor_type(shape, "f32") for shape in shapes)
    text = f"""func.func @f(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %r = {op} ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      return %r : {c}
    }}"""
    bench = Bench(Trace(parse(text)), "cpu")
    checked = bench.step(0)
    assert not checked.problem, checked.problem
    replay, evict = Replay(checked.plan, bench.device), cache_evictor(bench.device)
    m, n, k = sizes
    left, right, out = (np.ones(shape, np.float32) for shape in ((m, k), (k, n), (m, n)))

    def blas():
        evict()
        time.sleep(0.001)
        start = time.perf_counter()
        np.matmul(left, right, out=out)
        return (time.perf_counter() - start) * 1e3

    # One after the other: BLAS's threads spin for a long while after each call.
    time.sleep(0.3)
    ours = take_turns({"ours": lambda: sum(replay.run(evict))}, REPEATS)["ours"]
    return ours, take_turns({"blas": blas}, REPEATS)["blas"]


if __name__ == "__main__":
    print("| op | ours, ms | BLAS, ms | ours / BLAS |\n|---|---|---|---|")
    for title, *case in CASES:
        ours, blas = measure(*case)
        print(f"| {title} | {ours:.3g} | {blas:.3g} | {ours / blas:.2f} |", flush=True)
