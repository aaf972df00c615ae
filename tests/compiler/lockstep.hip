/* The kernels of test_lockstep.py. */
#define KERNEL extern "C" __global__ void
#define OUT_OF_LINE __device__ __attribute__((noinline))

__device__ void reduce(volatile int *values) {
    if (threadIdx.x < 32)
        for (int step = 32; step > 0; step /= 2)
            values[threadIdx.x] += values[(threadIdx.x + step) % 64];
}

KERNEL reduce_shared(int *values) {
    __shared__ int copy[64];
    copy[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    reduce(copy);
    if (threadIdx.x == 0)
        *values = copy[0];
}

KERNEL reduce_global(int *values) {
    reduce(values);
}

KERNEL rotate_shared(int *values, int rounds) {
    __shared__ int ring[32];
    ring[threadIdx.x] = values[threadIdx.x];
    for (int round = 0; round < rounds; round++)
        ring[(threadIdx.x + 1) % 32] = ring[threadIdx.x];
    values[threadIdx.x] = ring[threadIdx.x];
}

KERNEL reverse_in_place(int *__restrict__ values) {
    values[threadIdx.x] = values[31 - threadIdx.x];
}

OUT_OF_LINE void scan(int *values) {
    for (unsigned step = 1; step < 32; step *= 2)
        if (threadIdx.x >= step)
            values[threadIdx.x] += values[threadIdx.x - step];
}

KERNEL scan_in_helper(int *values) {
    scan(values);
}

KERNEL sum_in_growing_strides(int *values) {
    for (unsigned step = 1; step < 64; step *= 2) {
        unsigned own = 2 * step * threadIdx.x;
        if (own < 64)
            values[own] += values[own + step];
    }
}

KERNEL take_from_next_pair(int *values) {
    values[2 * threadIdx.x] += 1;
    values[2 * threadIdx.x + 1] = values[2 * threadIdx.x + 2];
}

KERNEL overwrite_one(int *values) {
    int old = values[threadIdx.x];
    values[threadIdx.x] = 0;
    if (threadIdx.x == 0)
        values[7] = old;
}

KERNEL add_two(int *values) {
    values[threadIdx.x] += 2;
}

KERNEL jump_about(int *values) {
    int left = values[threadIdx.x], inside = 0;
    goto test;
done:
    values[threadIdx.x] = 100 * inside + __popcll(__ballot(1));
    return;
again:
    inside += __popcll(__ballot(1));
test:
    if (left-- > 0)
        goto again;
    goto done;
}

KERNEL take_two_tickets(int *values) {
    values[1 + threadIdx.x] = atomicAdd(values, 1);
    values[33 + threadIdx.x] = atomicAdd(values, 1);
}

OUT_OF_LINE int look(int *word) {
    return atomicOr(word, 0);
}

/* One lane waits, and the others must stay with it. */
KERNEL waves_take_turns(int *out, int way) {
    __shared__ int turn;
    int wave = threadIdx.x / warpSize, mine = 3 - wave;
    if (threadIdx.x == 0)
        turn = 0;
    __syncthreads();
    if (threadIdx.x % warpSize == 0) {
        while (way == 0 && atomicAdd(&turn, 0) != mine) {
        }
        while (way == 1 && *(volatile int *)&turn != mine)
            __nanosleep(100);
        while (way == 2 && turn != mine)
            __threadfence_block();
        while (way == 3 && look(&turn) != mine)
            clock64();
        while (way == 4 && turn != mine)
            asm volatile("" ::: "memory");
        out[mine] = wave;
        atomicExch(&turn, mine + 1);
    }
    out[4 + wave] = __popcll(__ballot(1));
}

KERNEL chain_blocks(volatile int *values) {
    __shared__ int place;
    if (threadIdx.x == 0)
        place = blockIdx.x;
    __syncthreads();
    if (threadIdx.x != 40)
        return;
    while (values[0] != place) {
    }
    __threadfence();
    values[place + 1] += place ? values[place] : 0;
    __threadfence();
    values[0] = place + 1;
}

template <class Real> __device__ void convert_all(long long *out, Real x) {
    *out++ = (signed char)x;
    *out++ = (unsigned char)x;
    *out++ = (short)x;
    *out++ = (unsigned short)x;
    *out++ = (int)x;
    *out++ = (unsigned)x;
    *out++ = (long long)x;
    *out++ = (unsigned long long)x;
}

KERNEL convert(long long *out, float single, double wide) {
    convert_all(out, single);
    convert_all(out + 8, wide);
}

KERNEL reals(float *x) {
    float a = x[0], b = x[1], nan = x[2], zero = x[3], negative_zero = x[4];
    x[0] = a * a + b;
    x[1] = fminf(b, nan);
    x[2] = fmaxf(nan, b);
    x[3] = fminf(zero, negative_zero);
    x[4] = fminf(negative_zero, zero);
    x[5] = fmaxf(zero, negative_zero);
    x[6] = fmaxf(negative_zero, zero);
}

/* `ones` keeps the compiler from answering by the declaration. */
__device__ int misalignment(const void *pointer, int ones, int alignment) {
    return (size_t)pointer & ones & (alignment - 1);
}

__device__ char before;
__device__ __align__(256) char variable[3];

KERNEL misalignments(int *out, int ones) {
    __shared__ char odd[3];
    __shared__ __align__(512) char fixed[3];
    extern __shared__ __align__(1024) char dynamic[];
    __align__(128) char local[3];
    odd[threadIdx.x] = before;
    __syncthreads();
    out[0] = misalignment(fixed, ones, 512);
    out[1] = misalignment(dynamic, ones, 1024);
    out[2] = misalignment(local, ones, 128);
    out[3] = misalignment(variable, ones, 256);
    out[4] = odd[2];
}

#if !defined(__HIP_PLATFORM_AMD__) && !defined(__HIP_PLATFORM_NVIDIA__)

__device__ int to_int(float x) {
    return (int)x;
}

KERNEL convert_otherwise(long long *out, float large) {
    typedef float Reals __attribute__((vector_size(16)));
    typedef int Integers __attribute__((vector_size(16)));
    Integers four =
        __builtin_convertvector((Reals{large, -large, __builtin_nanf(""), 0}), Integers);
    float known = 1e20f;
    *out++ = (int)1e10f;
    *out++ = (unsigned)-1.5;
    *out++ = (long long)1e30;
    *out++ = (unsigned char)300.0f;
    *out++ = to_int(-1e10f);
    *out++ = (int)known;
    *out++ = four[0];
    *out++ = four[1];
    *out++ = four[2];
    *out++ = (short)(_Float16)(large / 2e5f);
    *out++ = (int)(_Float16)large;
    *out++ = (unsigned)(_Float16)-large;
}

KERNEL divide_and_shift(int *out, int zero, int minus_one, int least) {
    int known = 33, nothing = 0;
    *out++ = 7 / zero;
    *out++ = 7 % zero;
    *out++ = least / minus_one;
    *out++ = least % minus_one;
    *out++ = 1 << (33 + zero);
    *out++ = 1 << known;
    *out++ = 2u >> known;
    *out++ = 7 / nothing;
}

struct __align__(512) Wide {
    char bytes[512];
};
__device__ __align__(65536) char far_variable[3];

KERNEL large_misalignments(int *out, int ones, const Wide wide) {
    __shared__ __align__(16384) char fixed[3];
    __align__(8192) char local[3];
    __syncthreads();
    out[0] = misalignment(fixed, ones, 16384);
    out[1] = misalignment(local, ones, 8192);
    out[2] = misalignment(far_variable, ones, 65536);
    out[3] = misalignment(&wide, ones, 512);
}

#endif
