#include <hip/hip_runtime.h>

constexpr int tile = 16;

__global__ void matrix_product(const float *a, const float *b, float *c, int rows, int inner,
                               int columns) {
    __shared__ float a_tile[tile][tile];
    __shared__ float b_tile[tile][tile];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * tile + y, column = blockIdx.x * tile + x;
    float sum = 0;
    for (int base = 0; base < inner; base += tile) {
        a_tile[y][x] = row < rows && base + x < inner ? a[row * inner + base + x] : 0;
        b_tile[y][x] = column < columns && base + y < inner ? b[(base + y) * columns + column] : 0;
        __syncthreads();
        for (int k = 0; k < tile; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    if (row < rows && column < columns)
        c[row * columns + column] = sum;
}

__device__ unsigned wave_sum(unsigned value) {
    for (int distance = warpSize / 2; distance > 0; distance /= 2)
        value += __shfl_down(value, distance);
    return value;
}

__global__ void reduce(const unsigned *values, unsigned count, unsigned *total) {
    __shared__ unsigned partial[32];
    unsigned lane = threadIdx.x % warpSize, wave = threadIdx.x / warpSize;
    unsigned sum = 0;
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        sum += values[i];
    sum = wave_sum(sum);
    if (lane == 0)
        partial[wave] = sum;
    __syncthreads();
    if (wave == 0) {
        sum = wave_sum(lane < blockDim.x / warpSize ? partial[lane] : 0);
        if (lane == 0)
            atomicAdd(total, sum);
    }
}

__global__ void histogram(const unsigned char *data, unsigned count, unsigned *bins) {
    __shared__ unsigned local[256];
    for (unsigned i = threadIdx.x; i < 256; i += blockDim.x)
        local[i] = 0;
    __syncthreads();
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        atomicAdd(&local[data[i]], 1u);
    __syncthreads();
    for (unsigned i = threadIdx.x; i < 256; i += blockDim.x)
        atomicAdd(&bins[i], local[i]);
}

struct Summary {
    unsigned long long sum;
    int least, most;
    unsigned parity, swapped_sum;
    float count;
};

__global__ void summarize(const int *values, unsigned count, Summary *summary) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    int value = values[i];
    atomicAdd(&summary->sum, (unsigned long long)(unsigned)value);
    atomicMin(&summary->least, value);
    atomicMax(&summary->most, value);
    atomicXor(&summary->parity, (unsigned)value);
    atomicAdd(&summary->count, 1.0f);
    if (i >= 64)
        return;
    unsigned seen = 0, expected;
    do {
        expected = seen;
        seen = atomicCAS(&summary->swapped_sum, expected, expected + (unsigned)value);
    } while (seen != expected);
}
