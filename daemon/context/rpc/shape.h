/* Works out and checks a launch's grid and block. */
#pragma once

#include "daemon/context/ops/launch.h"

struct shape_request {
    wire_dim3 grid, threads, block; /* all zero when absent */
    uint64_t shared_bytes;
};

bool shape_resolve(const struct shape_request *request, const wire_kernel *kernel,
                   const wire_device *device, struct launch_shape *shape, struct error *error);
