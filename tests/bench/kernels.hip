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
