/* Runs a kernel once on the data of its slots. */
#pragma once

#include "launch/binding.h"

/* Adds the events that time the kernel, and that `run_kernel` destroys. */
bool run_prepare(gpud_connection *connection, gpud_launch_options *options);

/* Waits for the kernel, and tells how long it took. */
bool run_kernel(gpud_connection *connection, gpud_kernel kernel, const gpud_launch_options *options,
                const struct binding *binding, double *milliseconds);
