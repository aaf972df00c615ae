#include "proto/convolution/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define CHANNEL_AXIS 1

static const struct {
    const char *name;
    size_t rank;              /* 0 for any */
    size_t order[RANK_LIMIT]; /* the axes, outermost first */
} layouts[] = {
    [LAYOUT_ROW_MAJOR] = {NULL, 0, {0, 1, 2, 3, 4}}, [LAYOUT_NCHW] = {"NCHW", 4, {0, 1, 2, 3}},
    [LAYOUT_NHWC] = {"NHWC", 4, {0, 2, 3, 1}},       [LAYOUT_CHWN] = {"CHWN", 4, {1, 2, 3, 0}},
    [LAYOUT_NCDHW] = {"NCDHW", 5, {0, 1, 2, 3, 4}},  [LAYOUT_NDHWC] = {"NDHWC", 5, {0, 2, 3, 4, 1}},
};

const char *layout_name(enum layout layout) {
    return (size_t)layout < COUNT_OF(layouts) ? layouts[layout].name : NULL;
}

struct lengths_text lengths_text(const uint64_t *lengths, size_t count) {
    struct lengths_text result = {""};
    for (size_t i = 0, used = 0; i < count; i++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRIu64,
                                 i ? "x" : "", lengths[i]);
    return result;
}

/* How many steps of its stride an axis has. */
static uint64_t steps(const struct tensor *tensor, size_t axis) {
    return tensor->lengths[axis] / (axis == CHANNEL_AXIS ? tensor->vector_length : 1);
}

static void pack(const struct tensor *tensor, enum layout layout, uint64_t strides[RANK_LIMIT]) {
    uint64_t stride = tensor->vector_length;
    for (size_t i = tensor->rank; i-- > 0;) {
        size_t axis = layouts[layout].order[i];
        strides[axis] = stride;
        stride *= steps(tensor, axis);
    }
}

bool tensor_has_layout(const struct tensor *tensor, enum layout layout,
                       uint64_t strides[RANK_LIMIT]) {
    if (layouts[layout].rank && layouts[layout].rank != tensor->rank)
        return false;
    pack(tensor, layout, strides);
    for (size_t axis = 0; axis < tensor->rank; axis++)
        if (steps(tensor, axis) > 1 && strides[axis] != tensor->strides[axis])
            return false;
    return true;
}

static enum layout recognise_layout(const struct tensor *tensor) {
    uint64_t strides[RANK_LIMIT];
    for (enum layout layout = LAYOUT_NCHW; layout < LAYOUT_STRIDED; layout++)
        if (tensor_has_layout(tensor, layout, strides))
            return layout;
    return tensor_has_layout(tensor, LAYOUT_ROW_MAJOR, strides) ? LAYOUT_ROW_MAJOR : LAYOUT_STRIDED;
}

static bool read_lengths(struct tensor *tensor, const wire_tensor *wire, struct error *error) {
    tensor->rank = wire->lengths.count;
    if (tensor->rank < 1 || tensor->rank > RANK_LIMIT)
        return fail(error, STATUS_INVALID_ARGUMENT, "a tensor has 1 to %d dimensions, not %zu",
                    RANK_LIMIT, tensor->rank);
    memcpy(tensor->lengths, wire->lengths.items, tensor->rank * sizeof(uint64_t));
    uint64_t most = INT64_MAX / scalar_size(tensor->type);
    tensor->element_count = 1;
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        if (tensor->lengths[axis] == 0)
            return fail(error, STATUS_INVALID_ARGUMENT,
                        "the lengths are %s, but each must be at least 1",
                        lengths_text(tensor->lengths, tensor->rank).text);
        if (tensor->lengths[axis] > most / tensor->element_count)
            return fail(error, STATUS_OUT_OF_RANGE,
                        "the lengths %s overflow: a tensor of %s has at most %" PRIu64 " elements",
                        lengths_text(tensor->lengths, tensor->rank).text, wire->type, most);
        tensor->element_count *= tensor->lengths[axis];
    }
    return true;
}

static bool read_vector_length(struct tensor *tensor, uint64_t length, struct error *error) {
    uint64_t channels = tensor->rank > CHANNEL_AXIS ? tensor->lengths[CHANNEL_AXIS] : 1;
    length = tensor->vector_length = MAX(length, 1);
    return ((length & (length - 1)) == 0 && channels % length == 0) ||
           fail(error, STATUS_INVALID_ARGUMENT,
                "the vector length %" PRIu64 " must be a power of two that divides the %" PRIu64
                " channels",
                length, channels);
}

static bool read_layout(struct tensor *tensor, const char *name, struct error *error) {
    enum layout layout = name ? LAYOUT_NCHW : LAYOUT_ROW_MAJOR;
    while (name && layout < LAYOUT_STRIDED && strcmp(name, layouts[layout].name) != 0)
        layout++;
    if (layout == LAYOUT_STRIDED)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "the layout is '%.64s', and not NCHW, NHWC, CHWN, NCDHW or NDHWC", name);
    if (name && layouts[layout].rank != tensor->rank)
        return fail(error, STATUS_INVALID_ARGUMENT, "%s has %zu dimensions, but the lengths are %s",
                    name, layouts[layout].rank, lengths_text(tensor->lengths, tensor->rank).text);
    pack(tensor, layout, tensor->strides);
    tensor->layout = name ? layout : recognise_layout(tensor);
    return true;
}

static bool read_strides(struct tensor *tensor, const wire_tensor *wire, struct error *error) {
    if (wire->layout)
        return fail(error, STATUS_INVALID_ARGUMENT, "give a layout or strides, not both");
    if (wire->strides.count != tensor->rank)
        return fail(error, STATUS_INVALID_ARGUMENT, "there are %zu lengths, but %zu strides",
                    tensor->rank, wire->strides.count);
    memcpy(tensor->strides, wire->strides.items, tensor->rank * sizeof(uint64_t));
    tensor->layout = recognise_layout(tensor);
    return true;
}

static bool measure(struct tensor *tensor, struct error *error) {
    uint64_t most = INT64_MAX / scalar_size(tensor->type);
    tensor->element_space = tensor->vector_length;
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        uint64_t last = steps(tensor, axis) - 1;
        if (last > 0 && tensor->strides[axis] > (most - tensor->element_space) / last)
            return fail(error, STATUS_OUT_OF_RANGE,
                        "the lengths %s with the strides %s overflow: a tensor of %s spans at most "
                        "%" PRIu64 " elements",
                        lengths_text(tensor->lengths, tensor->rank).text,
                        lengths_text(tensor->strides, tensor->rank).text, scalar_name(tensor->type),
                        most);
        tensor->element_space += last * tensor->strides[axis];
    }
    tensor->size = tensor->element_space * scalar_size(tensor->type);
    return true;
}

/* Elements are sure to be apart when each stride steps over all that the lesser ones span. */
static bool may_overlap(const struct tensor *tensor) {
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        uint64_t span = tensor->vector_length;
        for (size_t other = 0; other < tensor->rank; other++)
            if (other != axis && tensor->strides[other] <= tensor->strides[axis])
                span += (steps(tensor, other) - 1) * tensor->strides[other];
        if (steps(tensor, axis) > 1 && tensor->strides[axis] < span)
            return true;
    }
    return false;
}

bool tensor_from_wire(struct tensor *tensor, const wire_tensor *wire, struct error *error) {
    *tensor = (struct tensor){.type = scalar_from_name(wire->type)};
    if (tensor->type != SCALAR_F32 && tensor->type != SCALAR_F16 && tensor->type != SCALAR_BF16)
        return fail(error, STATUS_INVALID_ARGUMENT, "a tensor holds f32, f16 or bf16, not '%.64s'",
                    wire->type);
    if (!read_lengths(tensor, wire, error) ||
        !read_vector_length(tensor, wire->vector_length, error) ||
        !(wire->strides.count ? read_strides(tensor, wire, error)
                              : read_layout(tensor, wire->layout, error)) ||
        !measure(tensor, error))
        return false;
    tensor->may_overlap = may_overlap(tensor);
    return true;
}

wire_tensor tensor_to_wire(const struct tensor *tensor) {
    return (wire_tensor){.type = scalar_name(tensor->type),
                         .lengths = {tensor->rank, tensor->lengths},
                         .strides = {tensor->rank, tensor->strides},
                         .vector_length = tensor->vector_length};
}
