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
