#include <hip/hip_runtime.h>

// Each kernel writes a number of its own.

extern "C" __global__ void plain(int *out) {
    *out = 1;
}

__global__ void mangled(int *out) {
    *out = 2;
}

namespace outer {
__global__ void mangled(int *out) {
    *out = 3;
}

namespace inner {
__global__ void deep(int *out) {
    *out = 4;
}
} // namespace inner
} // namespace outer

__global__ void overloaded(int *out) {
    *out = 5;
}

__global__ void overloaded(unsigned *out) {
    *out = 6;
}

template <typename T, int N> __global__ void sized(int *out) {
    *out = 100 * N + sizeof(T);
}

template <typename T> __global__ void typed(T value, T *out) {
    *out = value + value;
}
