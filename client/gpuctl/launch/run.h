/* Runs a kernel once on the data of its slots. */
#pragma once

#include "launch/binding.h"

/* `shape` gives the sizes. Waits for the kernel, and tells how long it took. */
bool run_kernel(gpud_connection *connection, gpud_kernel kernel, const gpud_launch_options *shape,
                const struct binding *binding, double *milliseconds);
