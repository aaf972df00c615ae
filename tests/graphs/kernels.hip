// Kernels of unlike signatures and resources, whose steps do not commute.
#include <hip/hip_runtime.h>

struct Step {
    unsigned char shift;
    unsigned long long addend;
};

__global__ void advance(unsigned *values, unsigned addend) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = values[i] * 31 + addend;
}

// More bytes of arguments than a graph's node remembers.
struct Table {
    unsigned words[40];
};

__global__ void advance_by_last(unsigned *values, Table table) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = values[i] * 31 + table.words[39];
}

__global__ void mix(unsigned short factor, const unsigned *from, Step step, unsigned *values) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = values[i] * factor + (from[i] >> step.shift) + (unsigned)(step.addend >> 20);
}

__global__ void mirror(unsigned *values) {
    extern __shared__ unsigned block[];
    values += blockIdx.x * blockDim.x;
    block[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    values[threadIdx.x] = block[blockDim.x - 1 - threadIdx.x];
}
