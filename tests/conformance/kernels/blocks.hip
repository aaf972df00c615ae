#include <hip/hip_runtime.h>

// Each block reverses its own `count` words through dynamic shared memory.
__global__ void reverse(unsigned *values, unsigned count) {
    extern __shared__ unsigned staged[];
    values += blockIdx.x * count;
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x)
        staged[i] = values[i];
    __syncthreads();
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x)
        values[i] = staged[count - 1 - i];
}

// The same, with each word masked by one that the block keeps in static shared memory.
__global__ void __launch_bounds__(64) reverse_masked(unsigned *values, unsigned count) {
    __shared__ unsigned masks[64];
    extern __shared__ unsigned staged[];
    values += blockIdx.x * count;
    masks[threadIdx.x] = ~values[threadIdx.x];
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x)
        staged[i] = values[i];
    __syncthreads();
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x)
        values[i] = staged[count - 1 - i] ^ masks[63 - i % 64];
}

// Only the first `staying` threads reach the barrier.
__global__ void leave_early(unsigned *values, unsigned staying) {
    __shared__ unsigned kept[256];
    if (threadIdx.x >= staying)
        return;
    values += blockIdx.x * blockDim.x;
    kept[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    values[threadIdx.x] = kept[staying - 1 - threadIdx.x];
}

struct Votes {
    unsigned long long ballot;
    int any, all, block_count, wave_size;
};

__global__ void vote(const unsigned char *ayes, Votes *votes) {
    int aye = ayes[threadIdx.x];
    Votes &mine = votes[threadIdx.x];
    mine.ballot = __ballot(aye);
    mine.any = __any(aye) != 0;
    mine.all = __all(aye) != 0;
    mine.block_count = __syncthreads_count(aye);
    mine.wave_size = warpSize;
}

struct Shuffles {
    double indexed, up, down, crossed;
};

// Doubles, as they take two registers.
__global__ void shuffle(const double *values, Shuffles *results, int distance, int width) {
    double value = values[threadIdx.x];
    Shuffles &mine = results[threadIdx.x];
    mine.indexed = __shfl(value, distance, width);
    mine.up = __shfl_up(value, distance, width);
    mine.down = __shfl_down(value, distance, width);
    mine.crossed = __shfl_xor(value, distance, width);
}

// Groups of eight lanes shuffle a different number of times, on different paths.
__global__ void shuffle_apart(unsigned *values) {
    unsigned value = values[threadIdx.x];
    unsigned group = threadIdx.x / 8;
    if (group % 2 == 0) {
        value += __shfl_xor(value, 1);
        value += __shfl_xor(value, 2);
        value += __shfl_xor(value, 4);
    } else {
        value = __shfl_xor(value, 7);
    }
    __syncthreads();
    values[threadIdx.x] = __shfl_xor(value, 8);
}
