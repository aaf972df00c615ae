#include "client/lib/api/arguments.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What one message can hold, in which a buffer is three values. */
#define NODE_VALUE_LIMIT (FRAME_VALUE_LIMIT / 4)

gpud_arg gpud_arg_int(int64_t value) {
    return (gpud_arg){GPUD_ARG_INT, .integer = value};
}

gpud_arg gpud_arg_uint(uint64_t value) {
    return (gpud_arg){GPUD_ARG_UINT, .integer = (int64_t)value};
}

gpud_arg gpud_arg_real(double value) {
    return (gpud_arg){GPUD_ARG_REAL, .real = value};
}

gpud_arg gpud_arg_buffer(gpud_buffer buffer, uint64_t offset) {
    return (gpud_arg){GPUD_ARG_BUFFER, .ref = {buffer, offset}};
}

gpud_arg gpud_arg_bytes(const void *data, uint64_t size) {
    return (gpud_arg){GPUD_ARG_BYTES, .data = data, .size = size};
}

gpud_arg gpud_arg_in(const void *data, uint64_t size) {
    return (gpud_arg){GPUD_ARG_IN, .data = data, .size = size};
}

gpud_arg gpud_arg_out(void *data, uint64_t size) {
    return (gpud_arg){GPUD_ARG_OUT, .data = data, .size = size};
}

gpud_arg gpud_arg_in_out(void *data, uint64_t size) {
    return (gpud_arg){GPUD_ARG_IN_OUT, .data = data, .size = size};
}

static wire_any unsigned_value(uint64_t value) {
    return (wire_any){MSGPACK_OBJECT_POSITIVE_INTEGER, {.u64 = value}};
}

static wire_any pointer_value(gpud_connection *connection, gpud_ref place, wire_any pair[2]) {
    if (!place.buffer && !place.offset)
        return (wire_any){MSGPACK_OBJECT_NIL};
    wire_ref resolved = connection_resolve(connection, place);
    pair[0] = unsigned_value(resolved.buffer);
    pair[1] = unsigned_value(resolved.offset);
    return (wire_any){MSGPACK_OBJECT_ARRAY, {.array = {2, pair}}};
}

static wire_any text_value(const char *text) {
    return (wire_any){MSGPACK_OBJECT_STR, {.str = {(uint32_t)strlen(text), text}}};
}

static wire_any bytes_value(const gpud_arg *arg) {
    return (wire_any){MSGPACK_OBJECT_BIN, {.bin = {(uint32_t)arg->size, arg->data}}};
}

static wire_any array_value(const gpud_arg *arg, msgpack_object_kv fields[2]) {
    fields[0] = argument_goes_in(arg)
                    ? (msgpack_object_kv){text_value("data"), bytes_value(arg)}
                    : (msgpack_object_kv){text_value("size"), unsigned_value(arg->size)};
    fields[1] = (msgpack_object_kv){text_value("out"),
                                    {MSGPACK_OBJECT_BOOLEAN, {.boolean = argument_comes_out(arg)}}};
    return (wire_any){MSGPACK_OBJECT_MAP, {.map = {2, fields}}};
}

static bool argument_to_wire(gpud_connection *connection, const gpud_arg *arg, wire_any *value,
                             union argument_parts *parts, struct error *error) {
    switch (arg->kind) {
    case GPUD_ARG_NULL:
        *value = (wire_any){MSGPACK_OBJECT_NIL};
        return true;
    case GPUD_ARG_INT:
    case GPUD_ARG_UINT:
        *value = unsigned_value((uint64_t)arg->integer);
        if (arg->kind == GPUD_ARG_INT && arg->integer < 0)
            value->type = MSGPACK_OBJECT_NEGATIVE_INTEGER;
        return true;
    case GPUD_ARG_REAL:
        *value = (wire_any){MSGPACK_OBJECT_FLOAT64, {.f64 = arg->real}};
        return true;
    case GPUD_ARG_BUFFER:
        *value = pointer_value(connection, arg->ref, parts->place);
        return true;
    case GPUD_ARG_BYTES:
        if (arg->size > ARGUMENTS_SIZE_LIMIT)
            return fail(error, STATUS_INVALID_LAUNCH,
                        "it has %" PRIu64 " bytes, but a kernel takes at most %zu", arg->size,
                        ARGUMENTS_SIZE_LIMIT);
        *value = bytes_value(arg);
        return arg->size == 0 || api_require(arg->data, "data", error);
    case GPUD_ARG_IN:
    case GPUD_ARG_OUT:
    case GPUD_ARG_IN_OUT:
        *value = array_value(arg, parts->array);
        return arg->size == 0 || api_require(arg->data, "data", error);
    default:
        return fail(error, STATUS_INVALID_ARGUMENT, "%d is no gpud_arg_kind", (int)arg->kind);
    }
}

static bool check_list(const gpud_arg *args, size_t count, struct error *error) {
    if (count > 0 && !api_require(args, "args", error))
        return false;
    return count <= ARGUMENTS_SIZE_LIMIT ||
           fail(error, STATUS_INVALID_LAUNCH, "no kernel takes %zu arguments", count);
}

static bool reserve(struct arguments *arguments, size_t count, struct error *error) {
    if (count <= STACK_ARGUMENTS)
        return true;
    arguments->values = reallocarray(NULL, count, sizeof *arguments->values);
    arguments->parts = reallocarray(NULL, count, sizeof *arguments->parts);
    return (arguments->values && arguments->parts) || fail_no_memory(error);
}

/* Into the values from `first` on. */
static bool convert(struct arguments *arguments, size_t first, gpud_connection *connection,
                    const gpud_arg *args, size_t count, enum array_policy policy,
                    struct error *error) {
    for (size_t i = 0; i < count; i++) {
        if (policy == ARRAYS_REFUSED && argument_is_array(&args[i]))
            return fail(error, STATUS_INVALID_ARGUMENT,
                        "argument %zu is an array, which only gpud_run takes; pass a buffer",
                        i + 1);
        if (!argument_to_wire(connection, &args[i], &arguments->values[first + i],
                              &arguments->parts[first + i], error))
            return fail_within(error, "argument %zu: ", i + 1);
    }
    return true;
}

bool arguments_convert(struct arguments *arguments, gpud_connection *connection,
                       const gpud_arg *args, size_t count, enum array_policy policy,
                       struct error *error) {
    return check_list(args, count, error) && reserve(arguments, count, error) &&
           convert(arguments, 0, connection, args, count, policy, error);
}

bool arguments_convert_nodes(struct arguments *arguments, gpud_connection *connection,
                             const gpud_node_args *nodes, size_t count, struct error *error) {
    if (count > 0 && !api_require(nodes, "nodes", error))
        return false;
    size_t total = count;
    for (size_t i = 0; i < count && total <= NODE_VALUE_LIMIT; i++) {
        if (!check_list(nodes[i].args, nodes[i].count, error))
            return fail_within(error, "node %zu: ", i);
        total += nodes[i].count;
    }
    if (total > NODE_VALUE_LIMIT)
        return fail(error, STATUS_OVER_LIMIT, "nodes and arguments together may be at most %zu",
                    NODE_VALUE_LIMIT);
    if (!reserve(arguments, total, error))
        return false;
    for (size_t i = 0, first = count; i < count; first += nodes[i++].count) {
        arguments->values[i] =
            (wire_any){nodes[i].args ? MSGPACK_OBJECT_ARRAY : MSGPACK_OBJECT_NIL,
                       {.array = {(uint32_t)nodes[i].count, arguments->values + first}}};
        if (!convert(arguments, first, connection, nodes[i].args, nodes[i].count, ARRAYS_REFUSED,
                     error))
            return fail_within(error, "node %zu: ", i);
    }
    return true;
}

void arguments_clear(struct arguments *arguments) {
    if (arguments->values == arguments->stack_values)
        return;
    free(arguments->values);
    free(arguments->parts);
}
