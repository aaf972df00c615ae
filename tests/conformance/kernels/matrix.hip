#include <hip/hip_runtime.h>

__device__ float scale = 1;

extern "C" __global__ void multiply(const float *a, const float *b, float *product, unsigned n) {
    unsigned column = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= n || column >= n)
        return;
    float sum = 0;
    for (unsigned k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    product[row * n + column] = scale * sum;
}
