// Used once PyTorch drops its own header of this name.
#pragma once
#include <ATen/cuda/Atomic.cuh>
