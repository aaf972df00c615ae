/* A tensor's descriptor, checked and with all that follows from it worked out. */
#pragma once

#include "proto/protocol.h"
#include "proto/scalar.h"

#define RANK_LIMIT 5
#define SPATIAL_LIMIT 3

/* The numbers are gpud.h's `gpud_layout`; the protocol sends the names. */
enum layout {
    LAYOUT_ROW_MAJOR,
    LAYOUT_NCHW,
    LAYOUT_NHWC,
    LAYOUT_CHWN,
    LAYOUT_NCDHW,
    LAYOUT_NDHWC,
    LAYOUT_STRIDED,
};

/* Its size in bytes is at most INT64_MAX, so no offset into it overflows. */
struct tensor {
    enum scalar type;
    enum layout layout;
    size_t rank;
    uint64_t lengths[RANK_LIMIT], strides[RANK_LIMIT];
    uint64_t vector_length;
    uint64_t element_count, element_space, size;
    bool may_overlap; /* two of its elements may be one place */
};

/* NULL for what is no order of axes. */
const char *layout_name(enum layout layout);

bool tensor_from_wire(struct tensor *tensor, const wire_tensor *wire, struct error *error);
/* Points into `tensor`. */
wire_tensor tensor_to_wire(const struct tensor *tensor);

static inline bool tensor_is_packed(const struct tensor *tensor) {
    return !tensor->may_overlap && tensor->element_space == tensor->element_count;
}

/* A tensor with a length of 1 can have several layouts. `strides` gets that layout's own. */
bool tensor_has_layout(const struct tensor *tensor, enum layout layout,
                       uint64_t strides[RANK_LIMIT]);

struct lengths_text {
    char text[RANK_LIMIT * sizeof "x18446744073709551615"];
};

/* "2x3x32x32" */
struct lengths_text lengths_text(const uint64_t *lengths, size_t count);
