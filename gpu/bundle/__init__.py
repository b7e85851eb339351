"""The half of a bundle that travels: its file format and its runner. Only NumPy and CuPy."""
