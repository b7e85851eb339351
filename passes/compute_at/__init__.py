"""`irwb.compute_at = N` on a linalg op says that it shares its first N loops with its consumers."""

from passes.compute_at.lower import LowerComputeAt
from passes.compute_at.reorder import ReorderExprs

__all__ = ["LowerComputeAt", "ReorderExprs"]
