/* Copies and fills. The daemon cannot reach ordinary memory, so that travels in messages. */
#include "client/lib/stream.h"

#include <inttypes.h>
#include <string.h>

static bool check_ordinary(wire_ref place, uint64_t size, const char *role, struct error *error) {
    if (place.offset == 0 && size > 0)
        return fail(error, STATUS_INVALID_ARGUMENT, "copy: the %s is NULL", role);
    return size <= UINTPTR_MAX - place.offset ||
           fail(error, STATUS_OUT_OF_RANGE,
                "copy: %" PRIu64 " bytes at the %s 0x%" PRIx64 " reach past the end of memory",
                size, role, place.offset);
}

/* Makes one side of a copy ready, if it is ordinary memory. */
static bool prepare_ordinary(gpud_connection *connection, wire_ref place, uint64_t size,
                             const char *role, struct error *error) {
    return place.buffer || (check_ordinary(place, size, role, error) &&
                            downloads_settle(&connection->downloads, &connection->channel,
                                             place.offset, size, error));
}

/* The daemon sees only chunks, and would carry out those before the first bad one. So a copy of
 * several is checked here, and a bad one becomes a copy of the whole range onto itself, which the
 * daemon refuses in its own words, on the stream. */
static void refer_bad_range_to_daemon(gpud_connection *connection, struct copy_params *copy) {
    if (copy->size <= CHUNK_SIZE || !copy->to.buffer == !copy->from.buffer)
        return;
    wire_ref place = copy->to.buffer ? copy->to : copy->from;
    SCOPED_ERROR(ignored);
    wire_buffer buffer = {0};
    struct buffer_info_params params = {place.buffer};
    struct call call = {method_buffer_info(), &params, .result = &buffer};
    if (!connection_call(connection, call, &ignored) || place.offset > buffer.size ||
        copy->size > buffer.size - place.offset)
        copy->to = copy->from = place;
}

static bool upload(struct channel *channel, const struct copy_params *copy, struct error *error) {
    uint64_t sent = 0;
    do {
        struct write_params params = {
            .stream = copy->stream,
            .to = {copy->to.buffer, copy->to.offset + sent},
            .data = {(const void *)(copy->from.offset + sent), MIN(CHUNK_SIZE, copy->size - sent)},
        };
        if (!channel_notify(channel, method_write(), &params, error))
            return false;
        sent += params.data.size;
    } while (sent < copy->size);
    return true;
}

static bool download(gpud_connection *connection, const struct copy_params *copy, bool blocking,
                     struct error *error) {
    struct read_params range = {copy->stream, copy->from, copy->size};
    if (downloads_add(&connection->downloads, &connection->channel, (void *)copy->to.offset, range,
                      blocking, error))
        return true;
    /* A wait clears the error, and may know an earlier one. If another thread has taken it, the
     * read's own stays. */
    if (blocking)
        stream_wait(connection, copy->stream, error);
    return false;
}

static bool copy_ordinary(const struct copy_params *copy, struct error *error) {
    uint64_t to = copy->to.offset, from = copy->from.offset;
    if (MAX(to, from) - MIN(to, from) < copy->size)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "copy: the %" PRIu64 " bytes at 0x%" PRIx64 " and at 0x%" PRIx64 " overlap",
                    copy->size, to, from);
    if (copy->size > 0)
        memcpy((void *)to, (const void *)from, copy->size);
    return true;
}

static bool copy_run(gpud_connection *connection, struct copy_params *copy, bool blocking,
                     struct error *error) {
    refer_bad_range_to_daemon(connection, copy);
    if (!prepare_ordinary(connection, copy->to, copy->size, "destination", error) ||
        !prepare_ordinary(connection, copy->from, copy->size, "source", error))
        return false;

    bool queued;
    if (copy->to.buffer && copy->from.buffer)
        queued = channel_notify(&connection->channel, method_copy(), copy, error);
    else if (copy->to.buffer)
        queued = upload(&connection->channel, copy, error);
    else if (copy->from.buffer)
        return download(connection, copy, blocking, error);
    else
        queued = copy_ordinary(copy, error);
    return queued && (!blocking || stream_wait(connection, copy->stream, error));
}

static gpud_status copy_places(gpud_connection *connection, gpud_ref to, gpud_ref from,
                               uint64_t size, gpud_stream stream, bool blocking) {
    SCOPED_ERROR(error);
    if (!connection_check(connection, &error))
        return api_status(false, &error);
    struct copy_params copy = {stream, connection_resolve(connection, to),
                               connection_resolve(connection, from), size};
    return api_status(copy_run(connection, &copy, blocking, &error), &error);
}

gpud_status gpud_copy(gpud_connection *connection, gpud_ref to, gpud_ref from, uint64_t size) {
    return copy_places(connection, to, from, size, GPUD_DEFAULT_STREAM, true);
}

gpud_status gpud_copy_async(gpud_connection *connection, gpud_ref to, gpud_ref from, uint64_t size,
                            gpud_stream stream) {
    return copy_places(connection, to, from, size, stream, false);
}

/* In a gpud_ref, buffer 0 would turn the offset into an address. */
static gpud_status refuse_buffer_zero(const char *call) {
    SCOPED_ERROR(error);
    return api_status(fail(&error, STATUS_INVALID_ID, "%s: there is no buffer 0", call), &error);
}

gpud_status gpud_write(gpud_connection *connection, gpud_buffer to, uint64_t offset,
                       const void *from, uint64_t size) {
    return to ? gpud_copy(connection, gpud_at(to, offset), gpud_host(from), size)
              : refuse_buffer_zero("write");
}

gpud_status gpud_read(gpud_connection *connection, void *to, gpud_buffer from, uint64_t offset,
                      uint64_t size) {
    return from ? gpud_copy(connection, gpud_host(to), gpud_at(from, offset), size)
                : refuse_buffer_zero("read");
}

gpud_status gpud_fill_async(gpud_connection *connection, gpud_ref to, uint32_t value, unsigned bits,
                            uint64_t count, gpud_stream stream) {
    SCOPED_ERROR(error);
    /* The daemon checks every other width, but would read this one as its default. */
    if (!connection_check(connection, &error) ||
        !(bits || fail(&error, STATUS_INVALID_ARGUMENT, "fill: bits must be 8, 16 or 32, not 0")))
        return api_status(false, &error);
    struct fill_params params = {stream, connection_resolve(connection, to), value, count, bits};
    return connection_notify(connection, method_fill(), &params);
}

gpud_status gpud_fill(gpud_connection *connection, gpud_ref to, uint32_t value, unsigned bits,
                      uint64_t count) {
    gpud_status status = gpud_fill_async(connection, to, value, bits, count, GPUD_DEFAULT_STREAM);
    return status == GPUD_OK ? gpud_stream_wait(connection, GPUD_DEFAULT_STREAM) : status;
}
