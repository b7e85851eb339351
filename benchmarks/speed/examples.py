"""What `irwb bench` shows for the shipped examples, before and after their transforms."""

from benchmarks.speed.harness import print_table
from benchmarks.speed.kernels import checked_steps
from gpu.units import size
from workbench.trace import Trace

_PIPELINES = {
    "var_mean": "fuse-var-mean",
    "nested_slices": "fuse-nested-slices",
    "softmax_order": "reorder-exprs,lower-compute-at",
    "momentum_step": "mark-aliases",
}


def measure(settings):
    print_table([_row(*example) for example in settings.chosen(_PIPELINES).items()])


def _row(name, pipeline):
    _, before, after = checked_steps(Trace.open(f"tutorials/examples/{name}.mlir", pipeline))
    return {
        "Example": f"`{name}`",
        "Pipeline": f"`{pipeline}`",
        "Before, ms": before.median_ms,
        "After, ms": after.median_ms,
        "Speed-up": before.median_ms / after.median_ms,
        "Kernels": f"{len(before.kernels)} → {len(after.kernels)}",
        "Moved": f"{size(before.bytes_moved)} → {size(after.bytes_moved)}",
        "Peak": f"{size(before.peak_bytes)} → {size(after.peak_bytes)}",
    }
