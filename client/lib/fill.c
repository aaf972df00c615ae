#include "client/lib/connection.h"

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
