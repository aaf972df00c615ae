/* One way to run a convolution. A process uses one side, which ends it on any error. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* As a float and as a half, a run of these is a small positive number. */
#define FILL_BYTE 0x2c

/* Images and filters are square. The padding keeps the size, but for the stride. */
struct layer {
    const char *name;
    int batch, channels, side, filters, window, stride;
    bool is_half; /* f16 in NHWC, or else f32 in NCHW without TF32 */
};

static inline int layer_output_side(const struct layer *layer) {
    return (layer->side - 1) / layer->stride + 1;
}

struct side {
    const char *name;
    void (*open)(void);
    /* Makes the descriptors. */
    void (*describe)(const struct layer *layer);
    void (*find)(void);
    /* Readies the fastest algorithm and its operands, and returns its name. */
    const char *(*prepare)(void);
    /* Queues that many forwards, and waits for them. */
    void (*run)(unsigned count);
    void (*release)(void);
};

extern const struct side gpud_side, cudnn_side;
