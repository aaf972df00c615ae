#include <hip/hip_runtime.h>

constexpr unsigned count = 256;

__device__ unsigned inbox[count];
__device__ unsigned outbox[count];
__constant__ unsigned masks[count];

namespace tally {
__device__ long long calls = 1000;
}

__global__ void forward() {
    outbox[threadIdx.x] = inbox[threadIdx.x] ^ masks[threadIdx.x];
    if (threadIdx.x == 0)
        tally::calls++;
}
