// Used once PyTorch drops its own header of this name.
#pragma once
#include <THC/THC.h>

#include <ATen/cuda/DeviceUtils.cuh>
