/* The descriptors that the flags stand for. */
#pragma once

#include "conv/flags.h"

struct operand {
    gpud_tensor *descriptor;
    const gpud_tensor_info *info;
};

struct layer {
    gpud_convolution *descriptor;
    const gpud_convolution_info *info; /* its padding is explicit */
    struct operand input, weights, output;
};

/* `layer` starts as zeros, and is to be closed even after a failure. */
bool layer_open(struct layer *layer, const struct conv_flags *flags, gpud_type type);
void layer_close(struct layer *layer);

/* The products that one element of the output sums. */
static inline uint64_t layer_terms(const struct layer *layer) {
    return layer->weights.info->element_count / layer->weights.info->lengths[0];
}
