/* Methods that move data. */
#include "daemon/context/rpc/handlers.h"

#include "daemon/context/ops/copy.h"
#include "daemon/context/ops/transfer.h"
#include "daemon/context/sched/order.h"

#include <inttypes.h>
#include <stdlib.h>

struct reading {
    struct call call;
    bool keep_error;
};

static bool check_payload(uint64_t size, struct error *error) {
    return size <= PAYLOAD_LIMIT ||
           fail(error, STATUS_OVER_LIMIT,
                "%" PRIu64 " bytes are more than the %zu MiB of one message; send it in parts",
                size, PAYLOAD_LIMIT / MIB);
}

HANDLER(write) {
    struct stream *stream = client_stream(call->client, params->stream, error);
    struct place to;
    return stream &&
           place_find(&call->client->objects, params->to, params->data.size, &to, error) &&
           check_payload(params->data.size, error) &&
           upload_push(stream, &to, params->data.data, params->data.size, error);
}

static void on_read(void *owner, struct stream *stream, const void *data, size_t size,
                    struct failure *failure) {
    struct reading *reading = owner;
    call_finish(&reading->call, &(wire_bytes){data, size}, failure ? &failure->error : NULL);
    if (failure && !reading->keep_error)
        stream_report(stream, failure);
    free(reading);
}

static bool start_read(struct call *call, const struct read_params *params, struct stream *stream,
                       struct error *error) {
    struct place from;
    if (!place_find(&call->client->objects, params->from, params->size, &from, error) ||
        !check_payload(params->size, error))
        return false;
    struct reading *reading = malloc(sizeof *reading);
    if (!reading)
        return fail_no_memory(error);
    if (!download_push(stream, &from, params->size, on_read, reading, error)) {
        free(reading);
        return false;
    }
    reading->keep_error = params->keep_error;
    return call_park(&reading->call, call, false);
}

HANDLER(read) {
    struct stream *stream = client_stream(call->client, params->stream, error);
    if (stream && start_read(call, params, stream, error))
        return true;
    if (params->keep_error) {
        /* Such a read is queued work like any other, so its stream gets the error too. */
        struct call queued = {.client = call->client, .method = call->method};
        SCOPED_ERROR(named);
        error_set(&named, error->status, "read: %s", error_text(error));
        call_fail(&queued, stream, &named);
    }
    return false;
}

HANDLER(copy) {
    const struct table *objects = &call->client->objects;
    struct stream *stream = client_stream(call->client, params->stream, error);
    struct place to, from;
    if (!stream || !place_find(objects, params->to, params->size, &to, error) ||
        !place_find(objects, params->from, params->size, &from, error))
        return false;
    if (params->size == 0)
        return true;
    if (to.address < from.address + params->size && from.address < to.address + params->size)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "the source and the destination overlap in buffer %" PRIu64, params->to.buffer);
    struct op *op =
        copy_op_new(&to, &from, (struct copy_extent){.size = params->size, .rows = 1}, error);
    return op && order_push(stream, op, error);
}

HANDLER(fill) {
    uint64_t bits = params->bits ? params->bits : 8, width = bits / 8, size;
    if (bits != 8 && bits != 16 && bits != 32)
        return fail(error, STATUS_INVALID_ARGUMENT, "'bits' must be 8, 16 or 32, not %" PRIu64,
                    bits);
    if (params->value >> bits)
        return fail(error, STATUS_INVALID_ARGUMENT, "%" PRIu64 " does not fit %" PRIu64 " bits",
                    params->value, bits);
    if (params->to.offset % width)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "offset %" PRIu64 " is not a multiple of the value's %" PRIu64 " bytes",
                    params->to.offset, width);
    if (__builtin_mul_overflow(params->count, width, &size))
        return fail(error, STATUS_OUT_OF_RANGE,
                    "%" PRIu64 " values reach past the end of buffer %" PRIu64, params->count,
                    params->to.buffer);

    struct stream *stream = client_stream(call->client, params->stream, error);
    struct place to;
    if (!stream || !place_find(&call->client->objects, params->to, size, &to, error))
        return false;
    if (size == 0)
        return true;
    struct op *op = fill_op_new(&to, (uint32_t)params->value, width, params->count, error);
    return op && order_push(stream, op, error);
}
