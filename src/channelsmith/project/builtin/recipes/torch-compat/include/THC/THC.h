// The part of THC that extensions used, on top of ATen. PyTorch 1.11 removed the original.
#pragma once

#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/Exceptions.h>
#include <c10/cuda/CUDACachingAllocator.h>

// atomicAdd for at::Half and the other types that CUDA has none for.
#ifdef __CUDACC__
#include <ATen/cuda/Atomic.cuh>
#endif

// Old code only ever hands the state on, so it holds nothing.
struct THCState;

#define THCudaCheck(status) AT_CUDA_CHECK(status)
#define THError(...) AT_ERROR(torch_compat::formatted(__VA_ARGS__))
#define THAssert(condition) TORCH_INTERNAL_ASSERT(condition)
#define THArgCheck(condition, position, ...) \
  TORCH_CHECK(condition, "argument ", position, ": ", torch_compat::formatted(__VA_ARGS__))

namespace torch_compat {
template <typename... Values>
std::string formatted(const char* format, Values... values) {
  char text[2048];
  // The extra argument keeps -Wformat-security quiet when there are no values.
  snprintf(text, sizeof text, format, values..., 0);
  return text;
}
}  // namespace torch_compat

template <typename T>
C10_HOST_DEVICE inline T THCCeilDiv(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <typename T>
C10_HOST_DEVICE inline T THCRoundUp(T value, T multiple) {
  return THCCeilDiv(value, multiple) * multiple;
}

inline void* THCudaMalloc(THCState*, size_t bytes) { return c10::cuda::CUDACachingAllocator::raw_alloc(bytes); }

inline void THCudaFree(THCState*, void* memory) { c10::cuda::CUDACachingAllocator::raw_delete(memory); }

inline cudaStream_t THCState_getCurrentStream(THCState*) { return at::cuda::getCurrentCUDAStream(); }

// `at::globalContext().lazyInitCUDA()` used to return the state. Asking hasCUDA() keeps the expression valid;
// CUDA is already initialised by the time that an op is given a CUDA tensor.
#define lazyInitCUDA() hasCUDA() ? static_cast<THCState*>(nullptr) : static_cast<THCState*>(nullptr)
#define getTHCState() lazyInitCUDA()
