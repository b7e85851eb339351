"""The public Python API of irwb."""
