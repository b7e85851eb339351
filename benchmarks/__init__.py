"""Sweeps, and the measurements of docs/performance.md: `python -m benchmarks --help`."""
