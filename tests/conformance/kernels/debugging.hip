#include <hip/hip_runtime.h>

__global__ void print_formats(int i, unsigned long long u, double real) {
    printf("%d|%12d|%-12d|%08x|%llu|%lld|%c|100%%\n", i, i, i, i, u, (long long)u, 'g');
    printf("%f|%10.3f|%e|%g|%+.1f\n", real, real, real, real, (float)real);
    printf("%s|%8s|%-8s|%.3s|%*d\n", i % 2 ? "odd" : "even", "right", "left", "shortened", 6, 42);
    printf("no newline");
}

__global__ void print_positions(unsigned tag) {
    printf("<%u:%04u>\n", tag, blockIdx.x * blockDim.x + threadIdx.x);
}

__global__ void insist(int answer) {
    printf("the answer is %d\n", answer);
    assert(answer == 42);
}

// Changes `count` bytes from `first` on, whatever they held.
__global__ void invert(const char *bystander, char *target, long long first, int count) {
    for (int i = 0; i < count; i++)
        target[first + i] = ~target[first + i];
}
