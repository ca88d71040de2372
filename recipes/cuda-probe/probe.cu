// Runs a CUB reduction on each GPU of this node, and says what stands in the way if it cannot.
#include <cstdio>
#include <cstring>

#include <cub/device/device_reduce.cuh>

namespace {

enum Exit { kAgree = 0, kDisagree = 1, kUsage = 2, kNoGpu = 3 };
constexpr int kCount = 1 << 20;

const char kHelp[] =
    "Usage: cuda-probe\n"
    "Sums the squares below 2^20 on each GPU with CUB, and compares with the CPU's sum.\n"
    "Exit status: 0 all agree; 1 a GPU or the driver does not fit; 2 bad usage; 3 no driver or no GPU.\n";

__global__ void fill_with_squares(long long* values) {
  const long long index = blockIdx.x * blockDim.x + threadIdx.x;
  values[index] = index * index;
}

cudaError_t sum_on_gpu(long long* sum) {
  long long* values = nullptr;
  void* scratch = nullptr;
  size_t scratch_bytes = 0;
  cudaError_t status = cudaMalloc(&values, (kCount + 1) * sizeof *values);
  if (!status) {
    fill_with_squares<<<kCount / 256, 256>>>(values);
    status = cudaGetLastError();
  }
  if (!status) status = cub::DeviceReduce::Sum(nullptr, scratch_bytes, values, values + kCount, kCount);
  if (!status) status = cudaMalloc(&scratch, scratch_bytes);
  if (!status) status = cub::DeviceReduce::Sum(scratch, scratch_bytes, values, values + kCount, kCount);
  if (!status) status = cudaMemcpy(sum, values + kCount, sizeof *sum, cudaMemcpyDeviceToHost);
  cudaFree(scratch);
  cudaFree(values);
  return status;
}

const char* advice(cudaError_t status) {
  switch (static_cast<int>(status)) {
    case 35:   // cudaErrorInsufficientDriver
    case 222:  // cudaErrorUnsupportedPtxVersion, which CUDA 10 has no name for
      return "the driver is older than this stack's CUDA: update it, or use a stack with an older CUDA";
    case 98:   // cudaErrorInvalidDeviceFunction
    case 209:  // cudaErrorNoKernelImageForDevice
      return "no code was built for this GPU: add its architecture to the stack's cuda_arch_list";
    case 803:  // cudaErrorSystemDriverMismatch
      return "the driver's library and its kernel module differ: reload the module, or reboot the node";
    default:
      return "see the node's kernel log, and nvidia-smi";
  }
}

bool report(cudaError_t status) {
  if (status) std::printf("error %d: %s; %s\n", status, cudaGetErrorString(status), advice(status));
  return status == cudaSuccess;
}

bool agrees(int device, long long expected) {
  cudaDeviceProp gpu;
  if (!report(cudaSetDevice(device)) || !report(cudaGetDeviceProperties(&gpu, device))) return false;
  std::printf("GPU %d: %s, architecture %d.%d\n", device, gpu.name, gpu.major, gpu.minor);
  long long sum = 0;
  if (!report(sum_on_gpu(&sum))) return false;
  std::printf("GPU %d sum: %lld (%s)\n", device, sum, sum == expected ? "right" : "WRONG");
  return sum == expected;
}

}  // namespace

int main(int count, char** arguments) {
  if (count > 1) {
    const bool asked = !std::strcmp(arguments[1], "--help") || !std::strcmp(arguments[1], "-h");
    std::fputs(kHelp, asked ? stdout : stderr);
    return asked ? kAgree : kUsage;
  }
  std::printf("built with: CUDA %d.%d, for architectures %s\n", CUDART_VERSION / 1000,
              CUDART_VERSION % 1000 / 10, ARCHITECTURES);
  long long expected = 0;
  for (long long index = 0; index < kCount; ++index) expected += index * index;
  std::printf("CPU sum: %lld\n", expected);

  int driver = 0, devices = 0;
  cudaDriverGetVersion(&driver);
  const cudaError_t status = cudaGetDeviceCount(&devices);
  if (!driver) {
    std::printf("no NVIDIA driver is installed (CUDA status %d)\n", status);
    return kNoGpu;
  }
  std::printf("driver: for CUDA up to %d.%d\n", driver / 1000, driver % 1000 / 10);
  if (status == cudaErrorNoDevice) {
    std::puts("no GPU is visible to this process");
    return kNoGpu;
  }
  bool all_agree = report(status);
  for (int device = 0; !status && device < devices; ++device) all_agree &= agrees(device, expected);
  std::puts(all_agree ? "GPU, driver and binaries agree" : "they do NOT agree");
  return all_agree ? kAgree : kDisagree;
}
