"""One handler for each op. Importing this package registers them all."""

from gpu.lower.ops import (
    bitcasts,
    branches,
    calls,
    gathers,
    indices,
    layouts,
    linalg,
    loops,
    memrefs,
    open_loops,
    scalars,
    softmax,
    state,
    tensors,
)

__all__ = [
    "bitcasts",
    "branches",
    "calls",
    "gathers",
    "indices",
    "layouts",
    "linalg",
    "loops",
    "memrefs",
    "open_loops",
    "scalars",
    "softmax",
    "state",
    "tensors",
]
