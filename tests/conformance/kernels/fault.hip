#include <hip/hip_runtime.h>

__global__ void store_through(volatile int *pointer) {
    *pointer = 1;
}
