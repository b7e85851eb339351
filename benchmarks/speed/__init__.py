"""One module for each row of `python -m benchmarks`, and what they share."""
