/* A caller's gpud_arg array as the protocol's values. */
#pragma once

#include "client/lib/api/connection.h"

/* Only a launch with more arguments allocates. */
#define STACK_ARGUMENTS 32

/* What one value points to. */
union argument_parts {
    wire_any place[2];
    msgpack_object_kv array[2];
};

struct arguments {
    wire_any *values;
    union argument_parts *parts;
    wire_any stack_values[STACK_ARGUMENTS];
    union argument_parts stack_parts[STACK_ARGUMENTS];
};

void arguments_clear(struct arguments *arguments);

/* Zeroing all of it would cost every launch. */
#define SCOPED_ARGUMENTS(name)                                                                     \
    CLEANUP(arguments_clear) struct arguments name;                                                \
    (name).values = (name).stack_values;                                                           \
    (name).parts = (name).stack_parts

enum array_policy {
    ARRAYS_REFUSED,
    ARRAYS_ALLOWED,
};

bool arguments_convert(struct arguments *arguments, gpud_connection *connection,
                       const gpud_arg *args, size_t count, enum array_policy policy,
                       struct error *error);
/* The first `count` values become the nodes' lists of arguments. */
bool arguments_convert_nodes(struct arguments *arguments, gpud_connection *connection,
                             const gpud_node_args *nodes, size_t count, struct error *error);

static inline bool argument_goes_in(const gpud_arg *arg) {
    return arg->kind == GPUD_ARG_IN || arg->kind == GPUD_ARG_IN_OUT;
}

static inline bool argument_comes_out(const gpud_arg *arg) {
    return arg->kind == GPUD_ARG_OUT || arg->kind == GPUD_ARG_IN_OUT;
}

static inline bool argument_is_array(const gpud_arg *arg) {
    return argument_goes_in(arg) || argument_comes_out(arg);
}
