#include "daemon/context/objects/event.h"

#include "daemon/context/sched/order.h"

#include <stdlib.h>

static void destroy(struct object *object) {
    struct event *event = (struct event *)object;
    marker_release(event->latest);
    free(event);
}

const struct object_type event_type = {"event", destroy};

struct event *event_new(bool timed, struct error *error) {
    struct event *event = malloc(sizeof *event);
    if (event)
        *event = (struct event){.object = object_new(&event_type), .timed = timed};
    else
        error_set_no_memory(error);
    return event;
}

bool event_record(struct event *event, struct stream *stream, struct error *error) {
    if (!order_before_work(stream, error))
        return false;
    struct marker *marker = marker_push(stream, event->timed ? MARKER_TIMED : MARKER_PLAIN, error);
    if (!marker)
        return false;
    order_after_work(stream);
    marker_release(event->latest);
    event->latest = marker;
    return true;
}

static bool check_stamp(const struct event *event, const char *role, struct error *error) {
    if (!event->timed)
        return fail(error, STATUS_INVALID_ARGUMENT, "the %s event was created without timing",
                    role);
    if (!event->latest)
        return fail(error, STATUS_INVALID_ARGUMENT, "the %s event was never recorded", role);
    if (!event->latest->done)
        return fail(error, STATUS_NOT_READY, "the %s event has not finished", role);
    if (event->latest->failure)
        return fail(error, STATUS_CANCELLED, "the %s event was cancelled by an error: %s", role,
                    error_text(&event->latest->failure->error));
    /* The work is done, so this only lets the runtime catch up with the fence. */
    return hip_check(hip.hipEventSynchronize(event->latest->stamp), "cannot read an event", error);
}

bool event_elapsed(const struct event *start, const struct event *stop, double *milliseconds,
                   struct error *error) {
    float elapsed;
    if (!check_stamp(start, "start", error) || !check_stamp(stop, "stop", error) ||
        !hip_check(hip.hipEventElapsedTime(&elapsed, start->latest->stamp, stop->latest->stamp),
                   "cannot read the events", error))
        return false;
    *milliseconds = elapsed;
    return true;
}
