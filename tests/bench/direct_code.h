/* The kernels as the direct side compiles them. */
#pragma once

#include "daemon/device/device.h"
#include "tests/bench/side.h"

/* One block of memory, which free() releases. */
struct direct_code {
    char symbols[KERNEL_COUNT][128];
    size_t size;
    _Alignas(max_align_t) char image[];
};

struct direct_code *direct_code_compile(const struct device_spec *spec, const char *kernels);

/* The first worker compiles kernels.hip, and leaves the code in `folder` for the later ones. */
struct direct_code *direct_code_get(const struct device_spec *spec, const char *folder);
