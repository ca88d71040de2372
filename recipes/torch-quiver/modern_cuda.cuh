// What the source got from older CUDA toolkits without asking.
#pragma once

#include <cuda_runtime.h>
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/pair.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/transform.h>
#include <thrust/unique.h>

// CUDA 13 took the compute mode out of cudaDeviceProp.
inline int current_compute_mode() {
  int device = 0;
  int mode = cudaComputeModeProhibited;
  if (cudaGetDevice(&device) == cudaSuccess) {
    cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, device);
  }
  return mode;
}
