"""Turn PyTorch C++/CUDA extensions into a private conda channel."""
