/* Waits and polls. Replies keep their order, so each of these ends only after the downloads that it
 * covers have landed. */
#include "client/lib/api/connection.h"

static bool read_options(gpud_wait_options *known, const gpud_wait_options *given,
                         struct error *error) {
    return api_read_options(known, sizeof *known, given, error) &&
           api_check_flags(known->flags, GPUD_WAIT_POLL | GPUD_WAIT_ANY, error);
}

static bool wait_timed(gpud_connection *connection, struct timed_wait *wait, struct error *error) {
    if (!api_require(connection, "connection", error))
        return false;
    if (timed_wait_run(&connection->transport.late_waits, wait, error))
        return true;
    /* After a fault only the context's next process would answer, but the answer is known. */
    if (error->status == STATUS_TIMED_OUT || error->status == STATUS_NOT_READY)
        channel_check_interruption(&connection->transport.channel, error);
    return false;
}

static gpud_status run(gpud_connection *connection, struct timed_wait *wait) {
    SCOPED_ERROR(error);
    return api_status(wait_timed(connection, wait, &error), &error);
}

gpud_status gpud_stream_wait(gpud_connection *connection, gpud_stream stream) {
    SCOPED_ERROR(error);
    bool ok = connection_check(connection, &error) &&
              transport_wait_stream(&connection->transport, stream, &error);
    return api_status(ok, &error);
}

gpud_status gpud_stream_wait_for(gpud_connection *connection, gpud_stream stream,
                                 uint64_t microseconds) {
    SCOPED_ERROR(error);
    /* To the protocol, a timeout of 0 is none. */
    struct stream_wait_params params = {stream, microseconds, .poll = microseconds == 0};
    struct timed_wait wait = {
        method_stream_wait(), &params, {&stream, 1}, microseconds, params.poll};
    bool ok = wait_timed(connection, &wait, &error);
    if (error.status == STATUS_NOT_READY)
        error.status = STATUS_TIMED_OUT;
    return api_status(ok, &error);
}

gpud_status gpud_stream_query(gpud_connection *connection, gpud_stream stream) {
    struct stream_wait_params params = {stream, .poll = true};
    struct timed_wait wait = {method_stream_wait(), &params, {&stream, 1}, .poll = true};
    return run(connection, &wait);
}

gpud_status gpud_streams_wait(gpud_connection *connection, const gpud_stream *streams, size_t count,
                              const gpud_wait_options *options, size_t *index) {
    SCOPED_ERROR(error);
    gpud_wait_options known;
    if (!read_options(&known, options, &error) ||
        (count > 0 && !api_require(streams, "streams", &error)))
        return api_status(false, &error);
    struct streams_wait_params params = {
        .streams = {count, streams},
        .any = known.flags & GPUD_WAIT_ANY,
        .timeout_us = known.timeout_microseconds,
        .poll = known.flags & GPUD_WAIT_POLL,
    };
    struct timed_wait wait = {
        method_streams_wait(), &params, {streams, count}, params.timeout_us, params.poll};
    gpud_status status = run(connection, &wait);
    if (status == GPUD_OK && index)
        *index = wait.position;
    return status;
}

gpud_status gpud_wait_all(gpud_connection *connection, const gpud_wait_options *options) {
    SCOPED_ERROR(error);
    gpud_wait_options known;
    if (!read_options(&known, options, &error))
        return api_status(false, &error);
    struct wait_all_params params = {known.timeout_microseconds, known.flags & GPUD_WAIT_POLL};
    struct timed_wait wait = {
        method_wait_all(), &params, {.all = true}, params.timeout_us, params.poll};
    return run(connection, &wait);
}

gpud_status gpud_event_wait(gpud_connection *connection, gpud_event event,
                            const gpud_wait_options *options) {
    SCOPED_ERROR(error);
    gpud_wait_options known;
    if (!read_options(&known, options, &error))
        return api_status(false, &error);
    struct event_wait_params params = {event, known.value, known.timeout_microseconds,
                                       known.flags & GPUD_WAIT_POLL};
    struct timed_wait wait = {method_event_wait(), &params, {0}, params.timeout_us, params.poll};
    return run(connection, &wait);
}

gpud_status gpud_event_query(gpud_connection *connection, gpud_event event) {
    struct event_wait_params params = {event, .poll = true};
    return run(connection, &(struct timed_wait){method_event_wait(), &params, .poll = true});
}

gpud_status gpud_stream_wait_event(gpud_connection *connection, gpud_stream stream,
                                   gpud_event event, uint64_t value) {
    struct stream_wait_event_params params = {stream, event, value};
    return connection_notify(connection, method_stream_wait_event(), &params);
}
