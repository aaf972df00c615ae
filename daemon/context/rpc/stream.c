/* Methods of streams and events. */
#include "daemon/context/rpc/handlers.h"

#include "daemon/context/objects/event.h"
#include "daemon/context/rpc/wait.h"
#include "daemon/context/sched/order.h"
#include "daemon/context/sched/scheduler.h"

/* Gives a new object its id. */
static bool add(struct call *call, uint64_t id, struct object *object, struct error *error) {
    struct handle *handle = table_reserve(&call->client->objects, id, error);
    if (handle)
        handle->object = object;
    else
        object_release(object);
    return handle != NULL;
}

HANDLER(stream_create) {
    enum priority priority = params->priority < 0   ? PRIORITY_HIGH
                             : params->priority > 0 ? PRIORITY_LOW
                                                    : PRIORITY_NORMAL;
    struct stream *stream =
        stream_new(&call->client->tenant, priority, !params->non_blocking, error);
    return stream && add(call, params->id, &stream->object, error);
}

HANDLER(stream_destroy) {
    if (params->stream == DEFAULT_STREAM)
        return fail(error, STATUS_INVALID_ID, "stream 0 is the default stream, which stays");
    return table_remove_id(&call->client->objects, params->stream, &stream_type, error);
}

static bool has_work_left(const struct stream *stream) {
    if (stream == stream->tenant->default_stream)
        list_for_each(other, &stream->tenant->active_streams, struct stream, in_active)
            if (other->ordinary && !stream_is_idle(other))
                return true;
    return !stream_is_idle(stream);
}

HANDLER(stream_wait) {
    struct stream *stream = client_stream(call->client, params->stream, error);
    if (!stream)
        return false;
    if (params->poll) {
        scheduler_catch_up();
        if (has_work_left(stream))
            return fail(error, STATUS_NOT_READY, "the stream has work left");
    }
    struct marker *marker =
        order_before_wait(stream, error) ? marker_push(stream, MARKER_PLAIN, error) : NULL;
    bool ok = marker && wait_start(call, marker, stream, params->timeout_us, error);
    marker_release(marker);
    return ok;
}

HANDLER(event_create) {
    struct event *event = event_new(!params->no_timing, error);
    return event && add(call, params->id, &event->object, error);
}

HANDLER(event_destroy) {
    return table_remove_id(&call->client->objects, params->event, &event_type, error);
}

HANDLER(event_record) {
    struct stream *stream = client_stream(call->client, params->stream, error);
    struct event *event =
        stream ? table_get(&call->client->objects, params->event, &event_type, error) : NULL;
    return event && event_record(event, stream, error);
}

HANDLER(event_elapsed) {
    const struct table *objects = &call->client->objects;
    struct event *start = table_get(objects, params->start, &event_type, error);
    struct event *stop = start ? table_get(objects, params->stop, &event_type, error) : NULL;
    scheduler_catch_up();
    double milliseconds;
    return stop && event_elapsed(start, stop, &milliseconds, error) &&
           call_reply(call, &milliseconds);
}
