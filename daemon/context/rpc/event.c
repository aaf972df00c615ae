/* Methods of events. */
#include "daemon/context/rpc/handlers.h"

#include "daemon/context/graph/capture.h"
#include "daemon/context/rpc/wait.h"
#include "daemon/context/rpc/work.h"
#include "daemon/context/sched/order.h"
#include "daemon/context/sched/scheduler.h"

#include <inttypes.h>

static struct event *find_event(const struct call *call, uint64_t id, struct error *error) {
    return table_get(&call->client->objects, id, &event_type, error);
}

static void release_marker(struct marker **marker) {
    marker_release(*marker);
}

HANDLER(event_create) {
    struct event *event = event_new(!params->no_timing, error);
    return event && table_add(&call->client->objects, params->id, &event->object, error);
}

HANDLER(event_destroy) {
    return table_remove_id(&call->client->objects, params->event, &event_type, error);
}

HANDLER(event_record) {
    struct stream *stream = client_stream(call->client, params->stream, error);
    struct event *event = stream ? find_event(call, params->event, error) : NULL;
    return event && work_record(stream, event, error);
}

HANDLER(event_wait) {
    struct event *event = find_event(call, params->event, error);
    if (!event || !capture_forbid_event(&call->client->captures, event, error))
        return false;
    if (params->poll)
        scheduler_catch_up();
    CLEANUP(release_marker) struct marker *marker = event_marker(event, params->value, error);
    if (marker && params->poll && !marker->done)
        return fail(error, STATUS_NOT_READY, "event %" PRIu64 " has not finished", params->event);
    struct wait *wait = marker ? wait_new(call->client, 1, WAIT_ANY, error) : NULL;
    if (!wait)
        return false;
    wait_add_marker(wait, marker);
    return wait_start(wait, call, params->timeout_us);
}

HANDLER(stream_wait_event) {
    struct client *client = call->client;
    struct stream *stream = client_stream(client, params->stream, error);
    struct event *event = stream ? find_event(call, params->event, error) : NULL;
    if (!event)
        return false;
    if (capture_owns_event(&client->captures, event))
        return capture_wait(&client->captures, stream, event, error);

    CLEANUP(release_marker) struct marker *marker = event_marker(event, params->value, error);
    if (!marker)
        return false;
    if (marker->done && !marker->failure)
        return true;
    if (!capture_forbid(stream, "waiting for work outside the capture", error) ||
        !order_before_work(stream, error) || !marker_push_await(stream, marker, error))
        return false;
    order_after_work(stream);
    return true;
}

static bool find_stamp(const struct call *call, uint64_t id, hipEvent_t *stamp,
                       struct error *error) {
    const struct event *event = find_event(call, id, error);
    return event &&
           (event_stamp(event, stamp, error) || fail_within(error, "event %" PRIu64 " ", id));
}

HANDLER(event_elapsed) {
    scheduler_catch_up();
    hipEvent_t start, stop;
    float milliseconds;
    return find_stamp(call, params->start, &start, error) &&
           find_stamp(call, params->stop, &stop, error) &&
           hip_check(hip.hipEventElapsedTime(&milliseconds, start, stop), "cannot read the events",
                     error) &&
           call_reply(call, &(wire_real){milliseconds});
}
