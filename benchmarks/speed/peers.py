"""The timed programs as other libraries write them, and the race between those and our kernels.

This runs on the host and in a bundle, so it imports no MLIR. A library that is not installed, or
cannot run a case, is left out and named.
"""

import statistics
import sys
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.speed.harness import take_turns, timed
from gpu.memory_system import cache_evictor
from gpu.plan import Upload
from gpu.replay import Replay

REPEATS = 9
CALLS_PER_GPU_SAMPLE = 20
"""Queued together, so that the time Python takes to launch them is hidden."""
_TOLERANCE = {"f32": 1e-2, "bf16": 5e-2}
"""Loose: it shows that a peer computes the same thing, not that it does so accurately."""


def var_mean(xp, x, *, axes):
    if xp.__name__ == "torch":
        return xp.var_mean(x, tuple(axes), correction=0)
    return x.var(tuple(axes)), x.mean(tuple(axes))


def softmax(xp, x):
    if xp.__name__ == "torch":
        return (xp.softmax(x, 1),)
    terms = xp.exp(x - x.max(1, keepdims=True))
    return (terms / terms.sum(1, keepdims=True),)


def blend(xp, x, y):
    return (xp.abs(x - y) * x + y,)


def gated(xp, x, y):
    return (xp.exp(x - y) * x + y,)


_FORMULAS = {formula.__name__: formula for formula in (var_mean, softmax, blend, gated)}


@dataclass(frozen=True)
class Formula:
    """One of the functions above, as data that a bundle can store."""

    name: str
    element: str
    options: dict

    def using(self, xp):
        function, options = _FORMULAS[self.name], self.options
        return lambda *inputs: function(xp, *inputs, **options)


# Each library gives a call, a way to wait for its results, and a way to fetch one.


def _torch(formula, inputs, on_gpu, *, compiled):
    import torch

    type = {"f32": torch.float32, "bf16": torch.bfloat16}[formula.element]
    data = [torch.tensor(x, dtype=type, device="cuda" if on_gpu else "cpu") for x in inputs]
    torch.compiler.reset()
    function = formula.using(torch)
    function = torch.compile(function, dynamic=False) if compiled else function
    return (
        partial(function, *data),
        lambda _: on_gpu and torch.cuda.synchronize(),
        lambda result: result.float().cpu().numpy(),
    )


def _jax(formula, inputs, on_gpu):
    import jax

    device = jax.devices("gpu" if on_gpu else "cpu")[0]
    type = {"f32": "float32", "bf16": "bfloat16"}[formula.element]
    data = [jax.device_put(x, device).astype(type) for x in inputs]
    return partial(jax.jit(formula.using(jax.numpy)), *data), jax.block_until_ready, np.asarray


def _arrays(formula, inputs, on_gpu):
    if formula.element != "f32":
        raise NotImplementedError(f"it has no {formula.element}")
    if not on_gpu:
        return partial(formula.using(np), *inputs), lambda _: None, np.asarray
    import cupy

    call = partial(formula.using(cupy), *map(cupy.asarray, inputs))
    return call, lambda _: cupy.cuda.Device().synchronize(), cupy.asnumpy


def race(formula, before, after, device, *, on_gpu, more=()):
    """Milliseconds for two checked steps of ours, and for each library on the same inputs."""
    evict, uploads = cache_evictor(device), {}
    ours, plain = (Replay(step.plan, device, uploads) for step in (after, before))
    samplers = {"ours": lambda: sum(ours.run(evict)), "before": lambda: sum(plain.run(evict))}
    ours.run(evict)
    expected = [_as_f32(output) for output in ours.outputs()]
    given = {a.input: a.data for a in after.plan.actions if isinstance(a, Upload)}
    inputs = [_as_f32(given[position]) for position in sorted(set(given) - {None})]
    libraries = {
        "JAX": _jax,
        "torch.compile": partial(_torch, compiled=True),
        **dict(more),
        "torch eager": partial(_torch, compiled=False),
        "CuPy" if on_gpu else "NumPy": _arrays,
    }
    for name, prepare in libraries.items():
        try:
            call, wait, fetch = prepare(formula, inputs, on_gpu)
            outputs = [fetch(result).astype(np.float32) for result in call()]
        except Exception as error:
            print(f"{name} is left out: {type(error).__name__}: {error}"[:200], file=sys.stderr)
            continue
        if not all(map(partial(_is_close, _TOLERANCE[formula.element]), outputs, expected)):
            print(f"{name} gives other values than the checked ones", file=sys.stderr)
        samplers[name] = partial(_sample, call, wait, CALLS_PER_GPU_SAMPLE if on_gpu else 1)
    return take_turns(samplers, REPEATS)


def lead(times):
    """How many times as long the fastest peer takes as we do; NaN if there is none."""
    peers = [ms for name, ms in times.items() if name not in ("ours", "before")]
    return min(peers, default=np.nan) / times["ours"]


def mean_lead(races):
    return statistics.geometric_mean(map(lead, races))


def _sample(call, wait, calls):
    return timed(lambda: wait([call() for _ in range(calls)]))[0] * 1e3 / calls


def _as_f32(array):
    """The only other type here is bf16, which a bundle holds as its bits."""
    if array.dtype == np.float32:
        return array
    return np.asarray(array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)


def _is_close(tolerance, actual, expected):
    return np.allclose(actual, expected, tolerance, tolerance * np.abs(expected).mean())
