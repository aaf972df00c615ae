#include "daemon/context/rpc/dispatch.h"

#include "daemon/context/rpc/handlers.h"

#include <stdlib.h>
#include <string.h>

static bool run_handler(struct call *call, const union protocol_params *params,
                        struct error *error) {
    const struct method *method = call->method;
    if (!call->wants_reply && method->role != ROLE_STREAM)
        return fail(error, STATUS_INVALID_ARGUMENT, "must be sent as a request, with an id");

    const struct failure *interruption = call->session->sched.interruption;
    if (interruption && call->wants_reply && method != method_recover()) {
        call_fail(call, NULL, &interruption->error);
        return true;
    }
    switch (method->index) {
#define CALL_HANDLER(name)                                                                         \
    case METHOD_##name:                                                                            \
        return handle_##name(call, &params->name, error);
#define RECORD(name, description, fields)
#define METHOD(name, role, result, description, fields) SERVED_##role(CALL_HANDLER, name)
#include "proto/protocol.def"
#undef RECORD
#undef METHOD
    default:
        return fail(error, STATUS_UNSUPPORTED, "%s",
                    method->role == ROLE_CONTROL ? "needs a control connection"
                                                 : "is only ever sent by the daemon");
    }
}

/* NULL unless the call names a stream that exists. */
static struct stream *stream_of(const struct call *call, const union protocol_params *params) {
    if (!call->method || call->method->role != ROLE_STREAM)
        return NULL;
    SCOPED_ERROR(unknown);
    uint64_t id;
    memcpy(&id, params, sizeof id);
    return session_stream(call->session, id, &unknown);
}

void dispatch(struct connection *connection, const msgpack_object *frame, msgpack_zone *zone,
              wire_bytes request, int fd) {
    struct message message;
    if (!message_parse(frame, &message, &connection->channel.error) ||
        message.type == MESSAGE_DOORBELL)
        return;
    if (message.type == MESSAGE_RESPONSE) {
        error_set(&connection->channel.error, STATUS_PROTOCOL_ERROR,
                  "the daemon asked for no response");
        return;
    }

    SCOPED_ERROR(error);
    union protocol_params params;
    struct call call = {.connection = connection,
                        .session = &connection->session,
                        .id = message.id,
                        .wants_reply = message.type == MESSAGE_REQUEST,
                        .zone = zone,
                        .request = request,
                        .fd = fd};
    bool ok = message_decode_call(&message, &protocol, &call.method, &params, zone, &error) &&
              (run_handler(&call, &params, &error) ||
               fail_within(&error, "%s: ", call.method->params.name));
    if (!ok)
        call_fail(&call, stream_of(&call, &params), &error);
    else if (!call.answered)
        call_reply(&call, NULL);
    calls_keep_request(connection);
}

void dispatch_repeats(struct connection *connection) {
    struct handle_table *handles = &connection->session.handles;
    uint64_t last_id = handles->last_id;
    struct list repeats = LIST_INITIALIZER(repeats);
    list_splice(&repeats, &connection->repeats);
    connection->repeat_count = 0;
    for (struct repeat *repeat; (repeat = list_pop(&repeats, struct repeat, in_connection));) {
        SCOPED_ZONE(zone);
        msgpack_object frame;
        /* Its new id was checked the first time. */
        handles->last_id = 0;
        if ((zone || fail_no_memory(&connection->channel.error)) &&
            frame_unpack(repeat->request, repeat->size, zone, &frame, &connection->channel.error))
            dispatch(connection, &frame, zone, (wire_bytes){repeat->request, repeat->size},
                     repeat->fd);
        repeat_free(repeat);
    }
    handles->last_id = last_id;
}
