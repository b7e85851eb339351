"""From loops over strided memory to the text of CUDA and host C kernels."""
