__global__ void halve(float* areas) { areas[threadIdx.x] /= 2; }
