#include <hip/hip_runtime.h>

// Holds its stream until the host opens it. It gives up in the end, so that a failing test does.
__global__ void gate(volatile unsigned *entered, volatile unsigned *open,
                     volatile unsigned *expired, unsigned long long polls) {
    const long long patience = 20000000000LL;
    long long start = clock64();
    *entered = 1;
    __threadfence_system();
    while (!*open) {
        if (polls-- == 0 || clock64() - start > patience) {
            *expired = 1;
            return;
        }
    }
}

// Steps do not commute, so the result shows their order.
__global__ void advance(unsigned *values, unsigned count, unsigned addend) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] = values[i] * 31 + addend;
}

__global__ void copy_words(unsigned *to, const unsigned *from, unsigned count) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        to[i] = from[i];
}

// Each thread adds one to its own cell, and the first reports the launch's shape.
__global__ void visit(unsigned *cells, unsigned *shape) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
    unsigned cell = (z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x;
    atomicAdd(&cells[cell], 1u);
    if (cell == 0) {
        shape[0] = gridDim.x;
        shape[1] = gridDim.y;
        shape[2] = gridDim.z;
        shape[3] = blockDim.x;
        shape[4] = blockDim.y;
        shape[5] = blockDim.z;
    }
}

__global__ void nothing() {
}
