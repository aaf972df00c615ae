/* A convolution on the host, in float64. Every array here is in its packed tensor's own order. */
#pragma once

#include "conv/layer.h"

/* Adds to `output`, which starts as zeros. */
void reference_convolve(const struct layer *layer, const double *input, const double *weights,
                        double *output);

/* The largest difference, as a part of the largest expected element. It is infinite for a NaN. The
 * operands lie evenly between -1 and 1. */
double reference_error(const struct layer *layer, const double *expected, const float *actual);
/* What a correct algorithm's error stays under. */
double reference_tolerance(const struct layer *layer);
