static __device__ void spin(unsigned long long ticks) {
    /* Unsigned, so that the wait ends if the block resumes under another unit's clock. */
    unsigned long long start = clock64();
    while ((unsigned long long)clock64() - start < ticks) {
    }
}

/* One small block that lasts `ticks` of the device's clock, and counts that it ran. */
extern "C" __global__ void job(unsigned long long ticks, unsigned *runs) {
    if (threadIdx.x != 0)
        return;
    spin(ticks);
    *runs += 1;
}

/* Jobs whose result depends on their order and on each one's length. */
#define TASK(n)                                                                                    \
    extern "C" __global__ void task##n(unsigned long long ticks, unsigned *word) {                 \
        if (threadIdx.x != 0)                                                                      \
            return;                                                                                \
        spin(ticks);                                                                               \
        *word = *word * (2 * n + 3) + (unsigned)ticks;                                             \
    }
TASK(0)
TASK(1)
TASK(2)
TASK(3)

/* A fixed amount of arithmetic, which takes longer on less of the device. hog.c repeats it. */
extern "C" __global__ void hog(unsigned long long rounds, unsigned *sums) {
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x, value = index;
    for (unsigned i = 0; i < (unsigned)rounds; i++) {
        value = value * 1664525u + 1013904223u;
        value ^= value >> 15;
    }
    sums[index] += value;
}

/* Adds `number` to the total by way of a buffer that must be there. */
extern "C" __global__ void relay(unsigned long long number, unsigned *total, unsigned *scratch) {
    if (threadIdx.x != 0)
        return;
    *(volatile unsigned *)scratch = (unsigned)number;
    *total += *(volatile unsigned *)scratch;
}

/* Small kernels whose result depends on their order and on each argument. */
#define MIX(n)                                                                                     \
    extern "C" __global__ void mix##n(unsigned long long number, unsigned *words) {                \
        unsigned index = blockIdx.x * blockDim.x + threadIdx.x;                                    \
        words[index] = words[index] * (2 * n + 3) + (unsigned)number + index;                      \
    }
MIX(0)
MIX(1)
MIX(2)
MIX(3)
MIX(4)
MIX(5)
MIX(6)
MIX(7)

/* C += A B, for square matrices that lie one after another. A block computes one tile. */
extern "C" __global__ void product(unsigned long long order, float *matrices) {
    constexpr unsigned tile = 16;
    __shared__ float a[tile][tile], b[tile][tile];
    unsigned n = (unsigned)order, x = threadIdx.x % tile, y = threadIdx.x / tile;
    unsigned column = blockIdx.x % (n / tile) * tile + x, row = blockIdx.x / (n / tile) * tile + y;
    float sum = 0;
    for (unsigned first = 0; first < n; first += tile) {
        a[y][x] = matrices[row * n + first + x];
        b[y][x] = matrices[(n + first + y) * n + column];
        __syncthreads();
        for (unsigned k = 0; k < tile; k++)
            sum += a[y][k] * b[k][x];
        __syncthreads();
    }
    matrices[(2 * n + row) * n + column] += sum;
}
