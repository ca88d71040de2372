// Reads integers, and prints their sum and maximum as CUB finds them on the GPU.
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <cub/block/block_reduce.cuh>

constexpr int kThreads = 256;

__global__ void reduce(const int* values, int count, int* results) {
  using Reduce = cub::BlockReduce<int, kThreads>;
  __shared__ typename Reduce::TempStorage for_sum, for_maximum;
  const int index = blockIdx.x * kThreads + threadIdx.x;
  const int sum = Reduce(for_sum).Sum(index < count ? values[index] : 0);
  const int maximum = Reduce(for_maximum).Reduce(index < count ? values[index] : INT_MIN, cub::Max());
  if (threadIdx.x == 0) {
    atomicAdd(&results[0], sum);
    atomicMax(&results[1], maximum);
  }
}

static void must(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    std::exit(1);
  }
}

int main() {
  // The two results come first, so that one buffer holds everything.
  std::vector<int> data = {0, INT_MIN};
  for (int value; std::scanf("%d", &value) == 1;) data.push_back(value);
  const int count = static_cast<int>(data.size()) - 2;
  int* device = nullptr;
  must(cudaMalloc(&device, data.size() * sizeof(int)));
  must(cudaMemcpy(device, data.data(), data.size() * sizeof(int), cudaMemcpyHostToDevice));
  reduce<<<(count + kThreads - 1) / kThreads, kThreads>>>(device + 2, count, device);
  must(cudaGetLastError());
  must(cudaMemcpy(data.data(), device, 2 * sizeof(int), cudaMemcpyDeviceToHost));
  std::printf("%d %d\n", data[0], data[1]);
}
