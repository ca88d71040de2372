# It has kernels even on a stack whose PyTorch has no CUDA.
always_cuda: true
