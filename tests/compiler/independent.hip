/* The kernels of test_lockstep.py whose lanes wait for each other, as only NVIDIA's can. They have
 * a file of their own, since one vote without a mask puts a whole source into lockstep there. */
#define KERNEL extern "C" __global__ void
#define OUT_OF_LINE __device__ __attribute__((noinline))

OUT_OF_LINE void acquire(int *lock) {
    while (atomicExch(lock, 1)) {
    }
}

KERNEL count_under_lock(int *words, int way) {
    volatile int *seen = words;
    int ticket = atomicAdd(words + 3, 1);
    if (way == 0)
        while (atomicCAS(words, 0, 1)) {
        }
    else if (way == 1)
        acquire(words);
    else
        while (seen[1] != ticket) {
        }
    __threadfence();
    seen[2] += 1;
    __threadfence();
    atomicExch(words + (way == 2), way == 2 ? ticket + 1 : 0);
}

/* Whichever branch goes first waits for the other. */
KERNEL hand_over(volatile int *flags) {
    if (threadIdx.x == 0) {
        flags[0] = 1;
        while (!flags[1]) {
        }
        flags[2] = 1;
    } else {
        while (!flags[0]) {
        }
        flags[1] = 1;
        while (!flags[2]) {
        }
    }
}

KERNEL meet_across_branches(int *values) {
    __shared__ int copy[32];
    int lane = threadIdx.x, value = values[lane];
    if (lane % 2) {
        copy[lane] = value;
        __syncwarp();
        values[lane] = copy[lane - 1] + __shfl_sync(0xffffffff, value, lane ^ 3);
    } else {
        copy[lane] = value;
        __threadfence_block();
        __syncwarp();
        values[lane] = __shfl_sync(0xffffffff, value, lane ^ 3) + copy[lane + 1];
    }
}
