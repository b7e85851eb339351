"""What the reference refuses as too large or too long. Past a limit, a program is unchecked."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ir.errors import Fault, Unsupported


def _physical_memory() -> int:
    try:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, ValueError):  # Windows does not tell.
        return 16 * 2**30


MAX_BYTES = _physical_memory() // 2
"""For one tensor or buffer."""
MAX_RANK = 64
MAX_POINTS = 2**35
"""Of one linalg op. A matmul or convolution may have `CONTRACTION_FACTOR` times as many."""
CONTRACTION_FACTOR = 128
MAX_OPS = 10_000_000
"""Executed in one run. An op on a whole array counts once."""
MAX_ITERATIONS = 500_000
MAX_LOOP_SECONDS = 30
"""Both for a loop whose length is not known when it starts."""
MAX_CALL_DEPTH = 100


def check_shape(shape: Sequence[int], dtype: np.dtype[Any]) -> None:
    if min(shape, default=0) < 0:
        raise Fault(f"the shape {spell_shape(shape)} has a negative size")
    if len(shape) > MAX_RANK:
        raise Unsupported(f"rank {len(shape)} is over the limit of {MAX_RANK}")
    if (size := math.prod(shape) * dtype.itemsize) > MAX_BYTES:
        raise Unsupported(
            f"{spell_shape(shape)} elements take {size / 2**30:,.1f} GiB; the limit is "
            f"{MAX_BYTES / 2**30:.1f} GiB, half of this machine's memory"
        )


def check_points(sizes: Sequence[int], limit: int = MAX_POINTS) -> None:
    if math.prod(sizes) > limit:
        raise Unsupported(f"{spell_shape(sizes)} iterations are over the limit of {limit:,}")


def open_ended() -> Iterator[int]:
    """Count the turns of a loop that might never end."""
    deadline = time.monotonic() + MAX_LOOP_SECONDS
    for turn in range(MAX_ITERATIONS):
        if time.monotonic() > deadline:
            raise Unsupported(f"the loop did not end within the limit of {MAX_LOOP_SECONDS} s")
        yield turn
    raise Unsupported(f"the loop did not end within the limit of {MAX_ITERATIONS:,} iterations")


def spell_shape(shape: Sequence[int | None]) -> str:
    return "x".join("?" if size is None else str(size) for size in shape) or "scalar"
