/* Waits for events, for several streams and for everything. Replies keep their order, so each of
 * these ends only after the downloads that it covers have landed. */
#include "client/lib/connection.h"

static bool read_options(gpud_wait_options *known, const gpud_wait_options *given,
                         struct error *error) {
    return api_read_options(known, sizeof *known, given, error) &&
           api_check_flags(known->flags, GPUD_WAIT_POLL | GPUD_WAIT_ANY, error);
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
    wire_uint position = 0;
    gpud_status status = connection_request(connection, method_streams_wait(), &params, &position);
    if (status == GPUD_OK && index)
        *index = position;
    return status;
}

gpud_status gpud_wait_all(gpud_connection *connection, const gpud_wait_options *options) {
    SCOPED_ERROR(error);
    gpud_wait_options known;
    if (!read_options(&known, options, &error))
        return api_status(false, &error);
    struct wait_all_params params = {known.timeout_microseconds, known.flags & GPUD_WAIT_POLL};
    return connection_request(connection, method_wait_all(), &params, NULL);
}

gpud_status gpud_event_wait(gpud_connection *connection, gpud_event event,
                            const gpud_wait_options *options) {
    SCOPED_ERROR(error);
    gpud_wait_options known;
    if (!read_options(&known, options, &error))
        return api_status(false, &error);
    struct event_wait_params params = {event, known.value, known.timeout_microseconds,
                                       known.flags & GPUD_WAIT_POLL};
    return connection_request(connection, method_event_wait(), &params, NULL);
}

gpud_status gpud_event_query(gpud_connection *connection, gpud_event event) {
    struct event_wait_params params = {event, .poll = true};
    return connection_request(connection, method_event_wait(), &params, NULL);
}

gpud_status gpud_stream_wait_event(gpud_connection *connection, gpud_stream stream,
                                   gpud_event event, uint64_t value) {
    struct stream_wait_event_params params = {stream, event, value};
    return connection_notify(connection, method_stream_wait_event(), &params);
}
