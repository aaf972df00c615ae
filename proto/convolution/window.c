#include "proto/convolution/window.h"

#include <string.h>

static const char *const padding_modes[] = {"explicit", "same", "valid"};
static const char *const pooling_modes[] = {"max", "average", "average_padded"};
static const uint64_t zeros[SPATIAL_LIMIT], ones[SPATIAL_LIMIT] = {1, 1, 1};

const char *padding_mode_name(enum padding_mode mode) {
    return (size_t)mode < COUNT_OF(padding_modes) ? padding_modes[mode] : NULL;
}

const char *pooling_mode_name(enum operation operation) {
    return (size_t)operation < COUNT_OF(pooling_modes) ? pooling_modes[operation] : NULL;
}

/* No name is the first. */
static bool read_mode(const char *name, const char *const names[3], const char *what,
                      unsigned *mode, struct error *error) {
    for (*mode = 0; *mode < 3; ++*mode)
        if (!name || strcmp(name, names[*mode]) == 0)
            return true;
    return fail(error, STATUS_INVALID_ARGUMENT, "the %s mode is '%.64s', and not %s, %s or %s",
                what, name, names[0], names[1], names[2]);
}

static bool read_list(uint64_t *to, size_t count, const uint64_t *items, const uint64_t *defaults,
                      size_t dimensions, const char *what, struct error *error) {
    if (count != 0 && count != dimensions)
        return fail(error, STATUS_INVALID_ARGUMENT, "the %s has %zu values for %zu dimensions",
                    what, count, dimensions);
    for (size_t i = 0; i < dimensions; i++)
        to[i] = count && items[i] ? items[i] : defaults[i];
    return true;
}

/* Reads the list of that name from `wire` into `window`. */
#define READ_LIST(name, defaults)                                                                  \
    read_list(window->name, wire->name.count, wire->name.items, defaults, window->dimensions,      \
              #name, error)

static bool check_dimensions(const struct window *window, struct error *error) {
    return window->dimensions == 2 || window->dimensions == 3 ||
           fail(error, STATUS_INVALID_ARGUMENT, "a %s has 2 or 3 dimensions, not %zu",
                window->operation == OPERATION_CONVOLUTION ? "convolution" : "pooling",
                window->dimensions);
}

static bool read_padding_mode(struct window *window, const char *name, struct error *error) {
    unsigned mode;
    if (!read_mode(name, padding_modes, "padding", &mode, error))
        return false;
    window->padding_mode = mode;
    return mode == PADDING_EXPLICIT || memcmp(window->padding, zeros, sizeof zeros) == 0 ||
           fail(error, STATUS_INVALID_ARGUMENT,
                "the padding mode '%s' chooses the padding, so it must not be given as %s", name,
                lengths_text(window->padding, window->dimensions).text);
}

bool window_from_convolution(struct window *window, const wire_convolution *wire,
                             struct error *error) {
    *window = (struct window){OPERATION_CONVOLUTION, wire->dimensions,
                              .groups = MAX(wire->groups, 1), .allow_tf32 = wire->allow_tf32};
    return check_dimensions(window, error) && READ_LIST(padding, zeros) &&
           READ_LIST(stride, ones) && READ_LIST(dilation, ones) &&
           read_padding_mode(window, wire->padding_mode, error);
}

bool window_from_pooling(struct window *window, const wire_pooling *wire, struct error *error) {
    *window = (struct window){.dimensions = wire->window.count, .dilation = {1, 1, 1}, .groups = 1};
    unsigned mode;
    if (!check_dimensions(window, error) ||
        !read_mode(wire->mode, pooling_modes, "pooling", &mode, error))
        return false;
    window->operation = mode;
    memcpy(window->lengths, wire->window.items, window->dimensions * sizeof(uint64_t));
    if (!READ_LIST(padding, zeros) || !READ_LIST(stride, window->lengths))
        return false;
    for (size_t i = 0; i < window->dimensions; i++)
        if (window->padding[i] >= window->lengths[i])
            return fail(error, STATUS_INVALID_ARGUMENT,
                        "the window is %s, but must be longer than the padding, which is %s",
                        lengths_text(window->lengths, window->dimensions).text,
                        lengths_text(window->padding, window->dimensions).text);
    return read_padding_mode(window, wire->padding_mode, error);
}

wire_convolution window_to_convolution(const struct window *window) {
    size_t count = window->dimensions;
    return (wire_convolution){.dimensions = count,
                              .padding_mode = padding_mode_name(window->padding_mode),
                              .padding = {count, window->padding},
                              .stride = {count, window->stride},
                              .dilation = {count, window->dilation},
                              .groups = window->groups,
                              .allow_tf32 = window->allow_tf32};
}

wire_pooling window_to_pooling(const struct window *window) {
    size_t count = window->dimensions;
    return (wire_pooling){.mode = pooling_mode_name(window->operation),
                          .window = {count, window->lengths},
                          .padding_mode = padding_mode_name(window->padding_mode),
                          .padding = {count, window->padding},
                          .stride = {count, window->stride}};
}
