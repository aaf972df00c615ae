#include <hip/hip_runtime.h>

__device__ unsigned total = 7;
__constant__ unsigned factor = 1;

// Runs until the host opens it, or for `patience` ticks.
__global__ void gate(volatile unsigned *words, long long patience) {
    long long start = clock64();
    words[0] = 1;
    while (!words[1] && clock64() - start < patience) {
    }
    words[2] = !words[1];
}

__global__ void advance(unsigned *values, unsigned count, unsigned addend) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] = values[i] * 31 + addend;
}

__global__ void tally(unsigned addend, unsigned *result) {
    *result = total += factor * addend;
}

__global__ void store(volatile unsigned *base, long long index) {
    base[index] = 1;
}

// Reads through a pointer that lies in memory.
__global__ void follow(const unsigned **pointer, unsigned *result) {
    *result = **pointer;
}
