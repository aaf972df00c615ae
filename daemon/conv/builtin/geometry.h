/* What the host tells kernels.hip, which includes this too. Two dimensions are three with a depth
 * of 1. */
#pragma once

#include <stdint.h>

enum {
    BLOCK_THREADS = 256,
    TILE_LENGTH = 64 /* in output channels, and in output positions */
};

enum element {
    ELEMENT_FLOAT,
    ELEMENT_HALF,
    ELEMENT_BFLOAT16,
};

struct strides {
    int64_t outer, channel, spatial[3];
    int64_t vector_shift; /* the logarithm of the vector length */
};

struct axis {
    int64_t input, output, window; /* lengths */
    int64_t padding, stride, dilation;
};

/* A matrix product has `axes[0].output` rows, `group_outputs` columns and `group_inputs` terms. Its
 * strides are `outer` for the batch, `channel` for rows and `spatial[2]` for columns. */
struct geometry {
    struct strides input, weights, output;
    struct axis axes[3];
    int64_t batch, groups;
    int64_t group_inputs, group_outputs; /* channels; a pooling has one group */
    int32_t element;
    int32_t takes_maximum, counts_padding; /* for a pooling */
};
