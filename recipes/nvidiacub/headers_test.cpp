#include <cstdio>

// nvcc would supply these.
#define __host__
#define __device__

#include <cub/util_macro.cuh>
#include <cub/version.cuh>

static_assert(CUB_QUOTIENT_CEILING(10, 4) == 3, "ten items fill three groups of four");

int main() { std::printf("%d.%d.%d\n", CUB_MAJOR_VERSION, CUB_MINOR_VERSION, CUB_SUBMINOR_VERSION); }
