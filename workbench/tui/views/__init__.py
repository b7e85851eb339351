"""The six views of a step, one per file."""
