"""One handler for each op. Importing this package registers them all."""

from gpu.lower.ops import (
    branches,
    calls,
    indices,
    layouts,
    linalg,
    loops,
    memrefs,
    scalars,
    softmax,
    state,
    tensors,
)

__all__ = [
    "branches",
    "calls",
    "indices",
    "layouts",
    "linalg",
    "loops",
    "memrefs",
    "scalars",
    "softmax",
    "state",
    "tensors",
]
