/* The CUDA driver's structs, under names that can stand beside cuda.h. */
#pragma once

#include <stddef.h>

/* CUDA_MEMCPY2D. */
struct cuda_copy_2d {
    struct {
        size_t x, y;
        int memory_type;
        const void *host, *device, *array;
        size_t pitch;
    } from, to;
    size_t width, height;
};

/* CUDA_KERNEL_NODE_PARAMS_v1, which the symbols without a suffix take. */
struct cuda_kernel_node {
    void *function;
    unsigned grid[3], block[3];
    unsigned shared_bytes;
    void **arguments, **extra;
};
