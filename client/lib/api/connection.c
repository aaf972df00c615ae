/* Opens and closes connections, and makes the calls that the other files share. */
#include "client/lib/api/connection.h"

#include "client/lib/api/environment.h"
#include "proto/codec.h"
#include "util/run.h"
#include "util/text.h"

#define KNOWN_FLAGS                                                                                \
    (GPUD_CONNECT_ISOLATE | GPUD_CONNECT_NO_RING | GPUD_CONNECT_CHECK | GPUD_CONNECT_RUN)

wire_ref connection_resolve(gpud_connection *connection, gpud_ref place) {
    wire_ref resolved = {place.buffer, place.offset};
    if (place.buffer)
        return resolved;
    connection_lock(connection);
    const struct mapping *mapping = mappings_find_address(&connection->mappings, place.offset);
    if (mapping)
        resolved = (wire_ref){mapping->buffer, place.offset - (uintptr_t)mapping->start};
    connection_unlock(connection);
    return resolved;
}

bool connection_call(gpud_connection *connection, struct call call, struct error *error) {
    return connection_check(connection, error) &&
           channel_call(&connection->transport.channel, call, error);
}

bool connection_create(gpud_connection *connection, struct call call, uint64_t *created,
                       struct error *error) {
    call.new_id = (uint64_t *)call.params;
    if (!connection_call(connection, call, error))
        return false;
    *created = *call.new_id;
    return true;
}

gpud_status connection_request(gpud_connection *connection, const struct method *method,
                               const void *params, void *result) {
    SCOPED_ERROR(error);
    bool ok = connection_call(connection, (struct call){method, params, .result = result}, &error);
    return api_status(ok, &error);
}

gpud_status connection_notify(gpud_connection *connection, const struct method *method,
                              const void *params) {
    SCOPED_ERROR(error);
    bool ok = connection_check(connection, &error) &&
              channel_notify(&connection->transport.channel, method, params, &error);
    return api_status(ok, &error);
}

static struct hello_params hello_from_options(const gpud_connect_options *options) {
    const char *profile = environment_get("GPUD_PROFILE");
    return (struct hello_params){
        .device = options->device,
        .context = options->context,
        .isolate = options->flags & GPUD_CONNECT_ISOLATE,
        .check = options->flags & GPUD_CONNECT_CHECK,
        .name = text_is_set(options->name) ? options->name : NULL,
        .priority = options->priority,
        .weight = options->weight,
        .reserve_units = options->reserve_units,
        .kernel_timeout_us = options->kernel_timeout_microseconds,
        .grace_us = options->grace_microseconds,
        .job = environment_get("SLURM_JOB_ID"),
        .runtime_output = options->flags & GPUD_CONNECT_RUN,
        .memory_limit = options->memory_limit,
        .profile = profile ? strtoull(profile, NULL, 10) : 0,
    };
}

static bool connection_new(const struct route *route, gpud_connection **result,
                           struct error *error) {
    gpud_connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return fail_no_memory(error);
    connection->zone = msgpack_zone_new(KIB);
    if (!(connection->zone || fail_no_memory(error)) ||
        !wire_clone(&method_hello()->params, &route->hello, &connection->hello, connection->zone,
                    error)) {
        msgpack_zone_free(connection->zone);
        free(connection);
        return false;
    }
    copier_init(&connection->copier, &connection->transport);
    callbacks_init(&connection->callbacks);
    pthread_mutex_init(&connection->import_lock, NULL);
    if (!transport_open(&connection->transport, route, error)) {
        gpud_disconnect(connection);
        return false;
    }
    *result = connection;
    return true;
}

gpud_status gpud_connect(const gpud_connect_options *options, gpud_connection **connection) {
    SCOPED_ERROR(error);
    gpud_connect_options known;
    if (!api_require(connection, "connection", &error) ||
        !api_read_options(&known, sizeof known, options, &error) ||
        !api_check_flags(known.flags, KNOWN_FLAGS, &error) ||
        !environment_fill_options(&known, &error))
        return api_status(false, &error);
    SCOPED_TEXT run_context = NULL;
    if (!known.context && known.flags & GPUD_CONNECT_RUN) {
        if (!(run_context = run_name_context()))
            return api_status(fail_no_memory(&error), &error);
        known.context = run_context;
    }
    struct route route = {
        .socket = known.socket,
        .hello = hello_from_options(&known),
        .uses_ring = !(known.flags & GPUD_CONNECT_NO_RING),
        .can_recover = !(known.flags & GPUD_CONNECT_RUN),
    };
    return api_status(connection_new(&route, connection, &error), &error);
}

gpud_status gpud_reconnect(gpud_connection **connection) {
    SCOPED_ERROR(error);
    if (!api_require(connection, "connection", &error) ||
        !api_require(*connection, "*connection", &error))
        return api_status(false, &error);
    gpud_connection *old = *connection;
    struct route route = {&old->transport.endpoint, .hello = old->hello,
                          .uses_ring = old->transport.channel.rings,
                          .can_recover = !old->hello.runtime_output};
    if (!connection_new(&route, connection, &error))
        return api_status(false, &error);
    /* The caller will now make its buffers and names anew. */
    if (old->transport.channel.is_interrupted && !old->transport.channel.forked)
        transport_hang_up(&old->transport);
    gpud_disconnect(old);
    return GPUD_OK;
}

void gpud_disconnect(gpud_connection *connection) {
    if (!connection)
        return;
    if (connection->has_shared)
        transport_say_goodbye(&connection->transport);
    transport_close(&connection->transport);
    if (!connection->transport.channel.torn) {
        copier_clear(&connection->copier);
        callbacks_clear(&connection->callbacks);
        mappings_clear(&connection->mappings);
        modules_clear(&connection->modules);
    }
    msgpack_zone_free(connection->zone);
    free(connection);
}
