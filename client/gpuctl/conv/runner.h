/* Runs a layer on random data. What it makes in the daemon goes with the connection. */
#pragma once

#include "conv/layer.h"

struct runner {
    gpud_connection *connection;
    const struct layer *layer;
    gpud_buffer input, weights, output;
    /* To verify: the reference's output, and room for the device's as it is and as floats. */
    double *expected;
    void *stored;
    float *actual;
};

bool runner_open(struct runner *runner, gpud_connection *connection, const struct layer *layer,
                 bool verifies);
/* The error is that of reference_error(). */
bool runner_verify(const struct runner *runner, const char *algorithm, double *error);
/* The average of that many runs in a row. */
bool runner_time(const struct runner *runner, const char *algorithm, uint64_t runs,
                 double *milliseconds);
