"""Our matmul and convolution kernels beside NumPy's BLAS.

For a convolution, BLAS is given the matrix of windows ready-made; building it is not timed.
"""

import time
from random import Random

import numpy as np

from benchmarks.speed.harness import median_of, print_table, require, target, timed
from benchmarks.speed.kernels import checked_steps
from gpu.memory_system import cache_evictor
from gpu.replay import Replay
from ir.parse import parse
from ir.types import tensor_type
from workbench.trace import Trace

_REPEATS = 15


def matmul(m, n, k):
    return f"matmul {m}x{k} by {k}x{n}", ("linalg.matmul", [(m, k), (k, n), (m, n)], (m, n, k))


def convolution(channels, filters, side, window, stride=1):
    padded = (side - 1) * stride + window
    shapes = [(1, channels, padded, padded), (filters, channels, window, window)]
    return f"conv {window}x{window}, {channels} to {filters} channels, {side}x{side}", (
        f"linalg.conv_2d_nchw_fchw {{strides = dense<{stride}> : tensor<2xi64>}}",
        [*shapes, (1, filters, side, side)],
        (filters, side * side, channels * window * window),
    )


def measure(settings):
    rng = Random(settings.seed)
    drawn = [
        matmul(*(rng.randint(100, 1500) for _ in range(3))),
        convolution(rng.randint(16, 256), rng.randint(16, 256), rng.randint(10, 60), 3),
    ]
    cases = [
        matmul(1024, 1024, 1024),
        matmul(128, 3072, 768),
        matmul(1, 1000, 512),
        convolution(3, 64, 112, 7, stride=2),
        convolution(64, 64, 56, 3),
        convolution(512, 512, 7, 3),
        *((f"random: {name}", case) for name, case in drawn),
    ]
    print_table([_row(name, *case) for name, case in settings.chosen(dict(cases)).items()])


def _row(name, op, shapes, sizes):
    a, b, c = (tensor_type(shape, "f32") for shape in shapes)
    text = f"""func.func @f(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %r = {op} ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      return %r : {c}
    }}"""
    bench, step, _ = checked_steps(Trace(parse(text, name)))
    replay, evict = Replay(step.plan, bench.device), cache_evictor(bench.device)
    m, n, k = sizes
    left, right, out = (np.ones(shape, np.float32) for shape in ((m, k), (k, n), (m, n)))

    def blas():
        evict()
        time.sleep(0.001)
        return timed(lambda: np.matmul(left, right, out=out))[0] * 1e3

    # One after the other: BLAS's threads spin for a long while after each call.
    time.sleep(0.3)
    ours = median_of(lambda: sum(replay.run(evict)), _REPEATS)
    theirs = median_of(blas, _REPEATS)
    require((out == k).all(), f"{name}: BLAS is wrong")
    return {
        "Case": name,
        "Ours, ms": ours,
        "BLAS, ms": theirs,
        "Ours / BLAS": ours / theirs,
        "Target": target("3x", ours <= 3 * theirs),
    }
