// Written against the PyTorch of 2019 on purpose.
#include <ATen/ATen.h>
#include <THC/THC.h>

#include <THC/THCAtomics.cuh>
#include <THC/THCDeviceUtils.cuh>

template <typename T>
__global__ void add_up(const T* scores, T* total, int count) {
  for (int block = 0; block < THCCeilDiv(count, 32); ++block) {
    if (block * 32 + threadIdx.x < count) atomicAdd(total, scores[block * 32 + threadIdx.x]);
  }
}

void total_score(const at::Tensor& scores) {
  THCState* state = at::globalContext().lazyInitCUDA();
  THArgCheck(scores.dim() == 1, 1, "expected 1 dimension, got %d", static_cast<int>(scores.dim()));
  void* total = THCudaMalloc(state, sizeof(double));
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(scores.type(), "total_score", [&] {
    add_up<<<1, 32, 0, THCState_getCurrentStream(state)>>>(
        scores.data<scalar_t>(), static_cast<scalar_t*>(total), scores.numel());
  });
  THCudaCheck(cudaGetLastError());
  THCudaFree(state, total);
}
