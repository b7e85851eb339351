"""Kernels from IR, as CUDA or host C, and the means to launch and time them."""
