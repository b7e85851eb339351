"""The rows of `python -m benchmarks`, and what they share."""
