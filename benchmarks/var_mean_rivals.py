"""var_mean as other libraries compute it, and the table that sets ours beside them.

`var_mean_peers.py` uses this on the host. In a bundle that it wrote, this file is `peers.py`, and
running it measures the GPU. A library that is not installed is left out, and named.
"""

import math
import statistics
import sys
import time
from pathlib import Path

import numpy as np

# Each is a shape, the reduced axes and an element type.
LAYOUTS = {
    "batch norm, NHWC": ((128, 24, 48, 384), (0, 1, 2), "f32"),
    "layer norm": ((32768, 1024), (1,), "f32"),
    "batch norm, NCHW": ((48, 256, 56, 56), (0, 2, 3), "f32"),
    "NCHW, 7x7 images": ((256, 2048, 7, 7), (0, 2, 3), "f32"),
    "one long vector": ((40_000_000,), (0,), "f32"),
    "tiny rows": ((2_000_000, 16), (1,), "f32"),
    "odd sizes": ((1009, 173, 193), (0, 1), "f32"),
    "bf16": ((128, 24, 48, 384), (0, 1, 2), "bf16"),
}
CALLS_PER_GPU_SAMPLE = 20
"""Queued together, so that the time Python takes to launch them is hidden."""


def torch_call(x, axes, element, on_gpu, compiled):
    import torch

    def var_mean(data):
        return torch.var_mean(data, axes, correction=0)

    type = {"f32": torch.float32, "bf16": torch.bfloat16}[element]
    data = torch.from_numpy(x).to("cuda" if on_gpu else "cpu", type)
    torch.compiler.reset()
    function = torch.compile(var_mean, dynamic=False) if compiled else var_mean
    return lambda: function(data), lambda _: on_gpu and torch.cuda.synchronize()


def jax_call(x, axes, element, on_gpu):
    import jax

    data = jax.device_put(x, jax.devices("gpu" if on_gpu else "cpu")[0])
    data = data.astype({"f32": "float32", "bf16": "bfloat16"}[element])
    function = jax.jit(lambda data: (data.var(axes), data.mean(axes)))
    return lambda: function(data), jax.block_until_ready


def array_call(x, axes, element, on_gpu):
    if element != "f32":
        raise NotImplementedError(f"no {element}")
    if not on_gpu:
        return lambda: (x.var(axes), x.mean(axes)), lambda _: None
    import cupy

    data = cupy.asarray(x)
    return lambda: (data.var(axes), data.mean(axes)), lambda _: cupy.cuda.Device().synchronize()


def rivals(x, axes, element, on_gpu, more=()):
    """For each library that can run, a function that takes one sample in milliseconds."""
    makers = {
        "JAX": lambda: jax_call(x, axes, element, on_gpu),
        "torch.compile": lambda: torch_call(x, axes, element, on_gpu, compiled=True),
        "torch eager": lambda: torch_call(x, axes, element, on_gpu, compiled=False),
        "CuPy" if on_gpu else "NumPy": lambda: array_call(x, axes, element, on_gpu),
        **dict(more),
    }
    samplers = {}
    for name, make in makers.items():
        try:
            sampler = _sampler(*make(), CALLS_PER_GPU_SAMPLE if on_gpu else 1)
            sampler()
        except Exception as error:
            print(f"{name} is left out: {type(error).__name__}: {error}", file=sys.stderr)
        else:
            samplers[name] = sampler
    return samplers


def _sampler(call, wait, calls):
    def sample():
        start = time.perf_counter()
        wait([call() for _ in range(calls)])
        return (time.perf_counter() - start) * 1e3 / calls

    return sample


def take_turns(samplers, repeats):
    """Median milliseconds. The pause lets one library's threads fall asleep before the next."""
    samples = {name: [] for name in samplers}
    for _ in range(repeats):
        for name, sample in samplers.items():
            time.sleep(0.02)
            samples[name].append(sample())
    return {name: statistics.median(times) for name, times in samples.items()}


def print_table(rows):
    """`rows` holds, for each layout, the milliseconds of `fused`, `two passes` and each peer."""
    columns = list(dict.fromkeys(name for times in rows.values() for name in times))
    print("| layout |", " | ".join(columns), "| fastest peer / fused |")
    print("|---" * (len(columns) + 2) + "|")
    ratios = []
    for layout, times in rows.items():
        peers = [ms for name, ms in times.items() if name not in ("fused", "two passes")]
        ratios.append(min(peers, default=math.nan) / times["fused"])
        cells = [f"{times[name]:.3g}" if name in times else "-" for name in columns]
        print(f"| {layout} |", " | ".join(cells), f"| {ratios[-1]:.2f} |")
    mean = math.exp(statistics.fmean(map(math.log, ratios)))
    print(f"\nMilliseconds. Geometric mean of the last column: {mean:.2f}")


def measure_bundle(folder):
    sys.path.insert(0, str(folder / "runtime"))
    from gpu.bundle.runner import read_manifest, time_program
    from gpu.bundle.store import Reader
    from gpu.devices.cuda import CudaDevice
    from gpu.memory_system import measure_bandwidth

    device, rows = CudaDevice(), {}
    copy_rate = measure_bandwidth(device).copy
    print(f"{device.description} copies {copy_rate:.0f} GB/s")
    for program in read_manifest(folder)["programs"]:
        layout = program["path"]
        shape, axes, element = LAYOUTS[layout]
        before, after = time_program(Reader(folder), program, device)
        if before.problem or after.problem:
            sys.exit(f"{layout}: {before.problem or after.problem}")
        print(f"{layout}: fused runs at {after.gb_per_second / copy_rate:.0%} of that")
        x = np.random.default_rng(0).standard_normal(shape, np.float32)
        peers = take_turns(rivals(x, axes, element, on_gpu=True), repeats=9)
        rows[layout] = {"fused": after.median_ms, "two passes": before.median_ms, **peers}
    print_table(rows)


if __name__ == "__main__":
    import os

    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    measure_bundle(Path(__file__).resolve().parent)
