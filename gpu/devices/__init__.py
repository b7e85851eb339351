"""The places where kernels run: the host's cores, or a GPU through CuPy."""
