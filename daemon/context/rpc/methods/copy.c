/* Methods that move data. */
#include "daemon/context/rpc/handlers.h"

#include "daemon/context/session/capture.h"
#include "daemon/context/session/copy.h"
#include "daemon/context/session/enqueue.h"
#include "daemon/context/session/transfer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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

static bool check_direction(const char *stated, bool to_host, bool from_host, struct error *error) {
    const char actual[] = {from_host ? 'h' : 'd', '2', to_host ? 'h' : 'd', '\0'};
    return !stated || strcmp(stated, actual) == 0 ||
           fail(error, STATUS_INVALID_ARGUMENT,
                "the direction is stated as %.16s, but it is %s: from %s to %s memory", stated,
                actual, from_host ? "host" : "device", to_host ? "host" : "device");
}

/* A graph would have to read or write the client's memory each time that it runs. */
static bool forbid_capture(struct stream *stream, struct error *error) {
    return capture_forbid(stream, "a copy of pageable memory (use a host buffer)", error);
}

HANDLER(write) {
    struct stream *stream = session_stream(call->session, params->stream, error);
    struct buffer_range to;
    return stream && forbid_capture(stream, error) &&
           buffer_range_find(session_lookup(call->session), params->to, params->data.size, &to,
                             error) &&
           /* libgpud tries a download's range with an empty write. */
           (params->data.size == 0 || buffer_range_check_writable(&to, error)) &&
           check_direction(params->direction, to.host, true, error) &&
           check_payload(params->data.size, error) &&
           upload_push(stream->queue, &to, params->data.data, params->data.size, error);
}

static void on_read(void *owner, struct queue *queue, const void *data, size_t size,
                    struct failure *failure) {
    struct reading *reading = owner;
    call_finish(&reading->call, &(wire_bytes){data, size}, failure ? &failure->error : NULL);
    if (failure && !reading->keep_error)
        queue_report(queue, failure);
    free(reading);
}

static void snapshot_reading(struct snapshot *snapshot, void **owner) {
    if (snapshot->is_restoring)
        *owner = snapshot_allocate(snapshot, sizeof(struct reading));
    struct reading *reading = *owner;
    call_snapshot(snapshot, &reading->call);
    SNAPSHOT(snapshot, reading->keep_error);
}

static const struct download_ops reading_ops = {on_read, snapshot_reading};
SNAPSHOT_CONSTANT(reading_ops);

static bool start_read(struct call *call, const struct read_params *params, struct stream *stream,
                       struct error *error) {
    struct buffer_range from;
    if (!forbid_capture(stream, error) ||
        !buffer_range_find(session_lookup(call->session), params->from, params->size, &from,
                           error) ||
        !check_direction(params->direction, true, from.host, error) ||
        !check_payload(params->size, error))
        return false;
    struct reading *reading = malloc(sizeof *reading);
    if (!reading)
        return fail_no_memory(error);
    if (!download_push(stream->queue, &from, params->size, &reading_ops, reading, error)) {
        free(reading);
        return false;
    }
    reading->keep_error = params->keep_error;
    return call_park(&reading->call, call, false);
}

HANDLER(read) {
    struct stream *stream = session_stream(call->session, params->stream, error);
    if (stream && start_read(call, params, stream, error))
        return true;
    if (params->keep_error) {
        /* Such a read is queued work like any other, so its stream gets the error too. */
        struct call queued = {call->connection, call->session, .method = call->method};
        SCOPED_ERROR(named);
        error_set(&named, error->status, "read: %s", error_text(error));
        call_fail(&queued, stream, &named);
    }
    return false;
}

static bool find_rows(struct lookup lookup, wire_ref ref, const struct copy_extent *extent,
                      size_t pitch, struct buffer_range *range, struct error *error) {
    size_t span;
    if (pitch < extent->size)
        return fail(error, STATUS_INVALID_ARGUMENT, "a pitch of %zu is less than a row's %zu bytes",
                    pitch, extent->size);
    if (__builtin_mul_overflow(extent->rows - 1, pitch, &span) ||
        __builtin_add_overflow(span, extent->size, &span))
        return fail(error, STATUS_OUT_OF_RANGE, "%zu rows reach past the end of buffer %" PRIu64,
                    extent->rows, ref.buffer);
    return buffer_range_find(lookup, ref, span, range, error);
}

/* Rows of one pitch may lie between each other, as two columns of an image do. */
static bool overlaps(const struct buffer_range *to, const struct buffer_range *from,
                     const struct copy_extent *extent) {
    bool to_first = to->address < from->address;
    size_t distance =
        (size_t)(to_first ? from->address - to->address : to->address - from->address);
    size_t pitch = to_first ? extent->to_pitch : extent->from_pitch;
    if (distance >= (extent->rows - 1) * pitch + extent->size)
        return false;
    return extent->to_pitch != extent->from_pitch || distance % pitch < extent->size ||
           pitch - distance % pitch < extent->size;
}

HANDLER(copy) {
    struct stream *stream = session_stream(call->session, params->stream, error);
    struct copy_extent extent = {params->size, MAX(params->rows, 1),
                                 params->to_pitch ? params->to_pitch : params->size,
                                 params->from_pitch ? params->from_pitch : params->size};
    struct buffer_range to, from;
    if (!stream ||
        !find_rows(stream_lookup(stream), params->to, &extent, extent.to_pitch, &to, error) ||
        !find_rows(stream_lookup(stream), params->from, &extent, extent.from_pitch, &from, error) ||
        !buffer_range_check_writable(&to, error) ||
        !check_direction(params->direction, to.host, from.host, error))
        return false;
    if (params->size == 0)
        return true;
    if (overlaps(&to, &from, &extent))
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "the source and the destination overlap in buffer %" PRIu64, params->to.buffer);
    return stream_enqueue(stream, copy_op_new(&to, &from, extent, error), error);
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

    struct stream *stream = session_stream(call->session, params->stream, error);
    struct buffer_range to;
    if (!stream || !buffer_range_find(stream_lookup(stream), params->to, size, &to, error) ||
        !buffer_range_check_writable(&to, error))
        return false;
    if (size == 0)
        return true;
    return stream_enqueue(
        stream, fill_op_new(&to, (uint32_t)params->value, width, params->count, error), error);
}
