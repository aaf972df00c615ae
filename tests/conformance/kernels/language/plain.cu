#include <cuda_runtime.h>
#include <device_launch_parameters.h>
#include <math_constants.h>

#ifdef __CUDACC__
#define PORTABLE __host__ __device__
#else
#define PORTABLE
#endif

#if __CUDA_ARCH__ < 600
#error "the source's own atomicAdd for doubles would be here"
#endif

struct Totals {
    double sum;
    float least;
    unsigned finished_blocks;
    long long largest;
};

inline PORTABLE float2 operator*(float2 a, float2 b) {
    return make_float2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

inline PORTABLE void operator+=(float2 &a, float2 b) {
    a.x += b.x, a.y += b.y;
}

/* The block that finishes last adds up what the others have left behind their fences. */
__global__ void total(const int *__restrict__ values, volatile int *partial, Totals *totals) {
    __shared__ int block_sum;
    if (threadIdx.x == 0)
        block_sum = 0;
    __syncthreads();

    const uint3 block = blockIdx;
    int value = __ldg(&values[block.x * dim3(blockDim).x + threadIdx.x]);
    float2 turned = {1};
    turned += make_float2(0, value) * make_float2(0, -1);
    atomicMin(&totals->least, fminf(turned.x, CUDART_INF_F));
    atomicMax(&totals->largest, (long long)value);
    for (int step = 16; step > 0; step /= 2)
        value += __shfl_down_sync(0xffffffff, value, step);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&block_sum, value);
    __syncthreads();

    if (threadIdx.x > 0)
        return;
    partial[blockIdx.x] = block_sum;
    __threadfence();
    if (atomicInc(&totals->finished_blocks, gridDim.x) == gridDim.x - 1) {
        __threadfence();
        for (unsigned i = 0; i < gridDim.x; i++)
            atomicAdd(&totals->sum, (double)partial[i]);
    }
}
