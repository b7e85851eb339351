"""MLIR as data: loading, the op graph, editing, diffing and the reference interpreter."""
