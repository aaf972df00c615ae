#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Images and filters are square. The padding keeps the size, but for the stride. */
struct layer {
    const char *name;
    int batch, channels, side, filters, window, stride;
    bool is_half; /* f16 in NHWC, or else f32 in NCHW without TF32 */
};

static inline int layer_output_side(const struct layer *layer) {
    return (layer->side - 1) / layer->stride + 1;
}

/* Random numbers of the layer's type, the same in every process. The caller frees them. */
void *layer_new_data(const struct layer *layer, size_t size);
