/* A window and tensors that are known to fit each other. */
#pragma once

#include "proto/convolution/window.h"

/* The padded input's lengths are at most INT64_MAX, so no position in it overflows. */
struct output_shape {
    size_t rank;
    uint64_t lengths[RANK_LIMIT];
    uint64_t padding_before[SPATIAL_LIMIT], padding_after[SPATIAL_LIMIT];
};

struct problem {
    struct window window;                 /* with its lengths, for a convolution too */
    struct tensor input, weights, output; /* a pooling's weights are all zeros */
    struct output_shape shape;
};

/* `weights` is NULL for a pooling. */
bool output_shape_find(struct output_shape *shape, const struct window *window,
                       const struct tensor *input, const struct tensor *weights,
                       struct error *error);

bool problem_from_convolution(struct problem *problem, const wire_convolution_problem *wire,
                              struct error *error);
bool problem_from_pooling(struct problem *problem, const struct pooling_plan_params *wire,
                          struct error *error);
/* Its tensors get three dimensions and the output's batch, with a stride of 0 where they had none.
 */
bool problem_from_matmul(struct problem *problem, const wire_tensor *a, const wire_tensor *b,
                         const wire_tensor *c, struct error *error);
/* Reads what the next one has made. */
bool problem_from_wire(struct problem *problem, const wire_convolution_problem *wire,
                       bool is_matmul, struct error *error);
/* Points into `problem`. Equal problems come out equal, however they were spelled. */
wire_convolution_problem problem_to_wire(const struct problem *problem);

static inline bool problem_is_convolution(const struct problem *problem) {
    return problem->window.operation == OPERATION_CONVOLUTION;
}

static inline bool problem_is_matmul(const struct problem *problem) {
    return problem->window.operation == OPERATION_MATMUL;
}

/* "a convolution", for example. */
const char *problem_name(const struct problem *problem);
