/* One small block that lasts `ticks` of the device's clock, and counts that it ran. */
extern "C" __global__ void job(unsigned long long ticks, unsigned *runs) {
    if (threadIdx.x != 0)
        return;
    /* Unsigned, so that the wait ends if the block resumes under another unit's clock. */
    unsigned long long start = clock64();
    while ((unsigned long long)clock64() - start < ticks) {
    }
    *runs += 1;
}

/* A fixed amount of arithmetic, which takes longer on less of the device. hog.c repeats it. */
extern "C" __global__ void hog(unsigned long long rounds, unsigned *sums) {
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x, value = index;
    for (unsigned i = 0; i < (unsigned)rounds; i++) {
        value = value * 1664525u + 1013904223u;
        value ^= value >> 15;
    }
    sums[index] += value;
}
