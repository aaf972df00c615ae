#include "client/lib/connection.h"

#include <inttypes.h>
#include <stdlib.h>

/* Only a launch with more arguments allocates. */
#define STACK_ARGUMENTS 64
/* An argument's own value, and the two of a buffer's [id, offset]. */
#define VALUES_PER_ARGUMENT 3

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

static bool argument_to_wire(gpud_connection *connection, const gpud_arg *arg, wire_any *value,
                             wire_any pair[2], struct error *error) {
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
        *value = pointer_value(connection, arg->ref, pair);
        return true;
    case GPUD_ARG_BYTES:
        if (arg->size > ARGUMENTS_SIZE_LIMIT)
            return fail(error, STATUS_INVALID_LAUNCH,
                        "it has %" PRIu64 " bytes, but a kernel takes at most %zu", arg->size,
                        ARGUMENTS_SIZE_LIMIT);
        *value = (wire_any){MSGPACK_OBJECT_BIN, {.bin = {(uint32_t)arg->size, arg->data}}};
        return arg->size == 0 || api_require(arg->data, "data", error);
    default:
        return fail(error, STATUS_INVALID_ARGUMENT, "%d is no gpud_arg_kind", (int)arg->kind);
    }
}

static bool arguments_to_wire(gpud_connection *connection, const gpud_arg *args, size_t count,
                              wire_any *values, struct error *error) {
    for (size_t i = 0; i < count; i++)
        if (!argument_to_wire(connection, &args[i], &values[i], &values[count + 2 * i], error))
            return fail_within(error, "launch: argument %zu: ", i + 1);
    return true;
}

static wire_dim3 dim3_to_wire(gpud_dim3 size) {
    bool absent = !size.x && !size.y && !size.z;
    return absent ? (wire_dim3){0} : (wire_dim3){size.x, MAX(size.y, 1), MAX(size.z, 1)};
}

static bool launch(gpud_connection *connection, gpud_kernel kernel,
                   const gpud_launch_options *options, const gpud_arg *args, size_t count,
                   struct error *error) {
    if (count > ARGUMENTS_SIZE_LIMIT)
        return fail(error, STATUS_INVALID_LAUNCH, "launch: no kernel takes %zu arguments", count);
    wire_any on_stack[STACK_ARGUMENTS * VALUES_PER_ARGUMENT];
    wire_any *values =
        count <= STACK_ARGUMENTS ? on_stack : calloc(count * VALUES_PER_ARGUMENT, sizeof *values);
    if (!values)
        return fail_no_memory(error);

    struct launch_params params = {
        .stream = options->stream,
        .kernel = kernel,
        .args = {count, values},
        .grid = dim3_to_wire(options->grid),
        .threads = dim3_to_wire(options->threads),
        .block = dim3_to_wire(options->block),
        .shared_bytes = options->shared_bytes,
        .start = options->start,
        .stop = options->stop,
    };
    bool ok = arguments_to_wire(connection, args, count, values, error) &&
              channel_notify(&connection->channel, method_launch(), &params, error);
    if (values != on_stack)
        free(values);
    return ok;
}

gpud_status gpud_launch(gpud_connection *connection, gpud_kernel kernel,
                        const gpud_launch_options *options, const gpud_arg *args, size_t count) {
    SCOPED_ERROR(error);
    gpud_launch_options known;
    bool ok = connection_check(connection, &error) &&
              api_read_options(&known, sizeof known, options, &error) &&
              (count == 0 || api_require(args, "args", &error)) &&
              launch(connection, kernel, &known, args, count, &error);
    return api_status(ok, &error);
}
