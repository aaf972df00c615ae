/* What a convolution and a pooling both are: a window that slides over the input. */
#pragma once

#include "proto/convolution/tensor.h"

/* The numbers of these two are gpud.h's; the protocol sends the names. */
enum padding_mode {
    PADDING_EXPLICIT,
    PADDING_SAME,
    PADDING_VALID,
};

enum operation {
    OPERATION_MAX,
    OPERATION_AVERAGE,
    OPERATION_AVERAGE_PADDED,
    OPERATION_CONVOLUTION,
    OPERATION_MATMUL, /* of whose window nothing else is set */
};

struct window {
    enum operation operation;
    size_t dimensions;
    enum padding_mode padding_mode;
    uint64_t lengths[SPATIAL_LIMIT]; /* a pooling's; a convolution's are those of its weights */
    uint64_t padding[SPATIAL_LIMIT], stride[SPATIAL_LIMIT], dilation[SPATIAL_LIMIT];
    uint64_t groups;
    bool allow_tf32;
};

/* NULL for an unknown number. */
const char *padding_mode_name(enum padding_mode mode);
const char *pooling_mode_name(enum operation operation);

/* These fill in the defaults. */
bool window_from_convolution(struct window *window, const wire_convolution *wire,
                             struct error *error);
bool window_from_pooling(struct window *window, const wire_pooling *wire, struct error *error);

/* These point into `window`. */
wire_convolution window_to_convolution(const struct window *window);
wire_pooling window_to_pooling(const struct window *window);
