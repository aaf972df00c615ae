/* Tensors with data, convolutions and poolings, and what they should come to in float64. All last
 * until the test ends. Shapes and strides are worked out here, apart from the library's. */
#pragma once

#include "suite.h"

#define LENGTHS(...) (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__}))
#define TENSOR(...) (&(gpud_tensor_options){sizeof(gpud_tensor_options), __VA_ARGS__})
#define CONVOLUTION(...)                                                                           \
    (&(gpud_convolution_options){sizeof(gpud_convolution_options), __VA_ARGS__})
#define POOLING(...) (&(gpud_pooling_options){sizeof(gpud_pooling_options), __VA_ARGS__})
#define FIND(flags) (&(gpud_find_options){sizeof(gpud_find_options), flags})
#define PLAN(...) (&(gpud_plan_options){sizeof(gpud_plan_options), __VA_ARGS__})

gpud_tensor *new_tensor(gpud_type type, const uint64_t *lengths, size_t rank,
                        const gpud_tensor_options *options);
gpud_convolution *new_convolution(size_t dimensions, const gpud_convolution_options *options);
gpud_pooling *new_pooling(gpud_pooling_mode mode, const uint64_t *window, size_t dimensions,
                          const gpud_pooling_options *options);

/* GPUD_LAYOUT_STRIDED is a random order with random gaps. */
struct arrangement {
    gpud_layout layout;
    uint64_t vector_length; /* halved until it divides the channels */
};

struct operand {
    gpud_tensor *tensor;
    gpud_type type;
    size_t rank;
    uint64_t lengths[GPUD_MAX_RANK], strides[GPUD_MAX_RANK], vector_length;
    uint64_t count, space;
    double *values; /* as they lie in memory, with a NaN in each gap */
    gpud_ref place;
};

/* The caller sets the first group; a stride, dilation or count of groups of 0 is 1. */
struct layer {
    gpud_type type;
    size_t dimensions;
    uint64_t batch, channels, lengths[3], window[3], padding[3], stride[3];
    gpud_padding_mode padding_mode;
    uint64_t filters, groups, dilation[3]; /* with no filters it is a pooling */
    gpud_pooling_mode pooling_mode;
    struct arrangement arrangements[3]; /* of the input, the weights and the output */

    gpud_convolution *convolution;
    gpud_pooling *pooling;
    struct operand input, weights, output;
    uint64_t padding_before[3];
};

#define PROBLEM(layer)                                                                             \
    (layer)->convolution, (layer)->input.tensor, (layer)->weights.tensor, (layer)->output.tensor

/* Makes the descriptors and the buffers, and fills those. */
void layer_build(struct layer *layer);
/* New random operands, and an output of NaNs. */
void layer_refill(struct layer *layer);
const gpud_ranking_info *layer_find(const struct layer *layer, uint64_t limit, uint64_t flags);
/* `algorithm` may be NULL. */
gpud_plan layer_plan(const struct layer *layer, const char *algorithm);
void layer_forward(const struct layer *layer, gpud_plan plan, gpud_stream stream);
/* Holds the output against the reference, and its gaps against what they held. */
void layer_check(const struct layer *layer, gpud_plan plan);
