#include <hip/hip_runtime.h>

struct Range {
    short first;
    long long count;
};

struct Job {
    char tag;
    double scale;
    Range range;
    unsigned char weights[3];
    const float *input;
    bool negate;
};

// The chars on both sides show whether the struct lands at its own alignment.
__global__ void run_job(char before, Job job, char after, double *output) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= job.range.count)
        return;
    double value = job.input[job.range.first + i] * job.scale * job.weights[i % 3];
    output[i] = (job.negate ? -value : value) + job.tag + 100 * before + 10000 * after;
}

__global__ void widen(signed char i8, unsigned long long u64, unsigned char u8, short i16,
                      double f64, unsigned short u16, int i32, bool flag, long long i64,
                      unsigned u32, float f32, long long *integers, double *reals) {
    integers[0] = i8;
    integers[1] = u8;
    integers[2] = i16;
    integers[3] = u16;
    integers[4] = i32;
    integers[5] = u32;
    integers[6] = i64;
    integers[7] = (long long)u64;
    integers[8] = flag;
    reals[0] = f32;
    reals[1] = f64;
}

__global__ void spread(char first, float4 vector, float *output) {
    output[0] = first;
    output[1] = vector.x;
    output[2] = vector.y;
    output[3] = vector.z;
    output[4] = vector.w;
}

__global__ void locate(const void *pointer, unsigned long long *address) {
    *address = (unsigned long long)pointer;
}

struct Table {
    unsigned words[1000];
};

__global__ void unpack(Table table, unsigned *output) {
    for (unsigned i = threadIdx.x; i < 1000; i += blockDim.x)
        output[i] = table.words[i];
}

struct Pair {
    long number;
    char letter;
};

// The chars lie apart: AMD's emulator miscomputes the instruction that would merge their stores.
struct Mixed {
    char first;
    double real;
    long number;
    float vector[4];
    char letter;
};

__global__ void mix(char first, double real, Pair pair, float4 vector, Mixed *output) {
    output->first = first;
    output->real = real;
    output->number = pair.number;
    output->letter = pair.letter;
    output->vector[0] = vector.x;
    output->vector[1] = vector.y;
    output->vector[2] = vector.z;
    output->vector[3] = vector.w;
}

__global__ void gather(const unsigned *const *table, unsigned *output) {
    output[threadIdx.x] = *table[threadIdx.x];
}
