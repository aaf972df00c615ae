#include "client/hip/stream/event.h"

#include "client/hip/core/fork.h"
#include "client/hip/core/handle.h"
#include "client/hip/stream/hold.h"
#include "proto/hip/stream.h"

#include <pthread.h>
#include <stdlib.h>

/* An event for each device, to order streams with. A wait takes the record that it finds, so one
 * event serves for all. */
static struct {
    pthread_mutex_t lock;
    struct event events[DEVICE_LIMIT];
} scratch = {PTHREAD_MUTEX_INITIALIZER};
RENEW_AFTER_FORK(scratch.lock, PTHREAD_MUTEX_DEFAULT)

hipError_t event_create_id(struct device *device, unsigned flags, gpud_event *id) {
    TRY(device_connect(device));
    gpud_event_options options = {sizeof options,
                                  flags & hipEventDisableTiming ? GPUD_EVENT_NO_TIMING : 0};
    return device_check(device, gpud_event_create(device->connection, &options, id));
}

hipError_t event_adopt(struct device *device, gpud_event id, unsigned flags, hipEvent_t *handle) {
    struct event *event = malloc(sizeof *event);
    if (event) {
        *event = (struct event){device, id, device->generation, .flags = flags};
        event->handle = handle_create(HANDLE_EVENT, event);
    }
    if (!event || !event->handle) {
        free(event);
        gpud_event_destroy(device->connection, id);
        return hipErrorOutOfMemory;
    }
    *handle = event->handle;
    return hipSuccess;
}

/* An event outlives its connection, as one that was never recorded. */
static hipError_t renew(struct event *event) {
    struct device *device = event->device;
    if (event->id && event->generation == device->generation)
        return device->lost;
    TRY(event_create_id(device, event->flags, &event->id));
    event->generation = device->generation;
    event->recorded = false;
    return hipSuccess;
}

hipError_t event_get(hipEvent_t handle, struct event **event) {
    *event = handle_find(HANDLE_EVENT, handle);
    return *event ? renew(*event) : hipErrorInvalidHandle;
}

static _Atomic uint64_t clock_time;

uint64_t stream_clock_advance(void) {
    return ++clock_time;
}

/* Another process may act as soon as the call returns, so the daemon must have seen it by then. */
static hipError_t settle(const struct event *event, gpud_status status) {
    TRY(device_check(event->device, status));
    if (event->flags & hipEventInterprocess)
        gpud_event_query(event->device->connection, event->id);
    return hipSuccess;
}

hipError_t event_record(struct event *event, struct stream *stream) {
    if (event->device != stream->device)
        return hipErrorInvalidHandle;
    device_before_work(stream->device);
    uint64_t time = clock_time;
    TRY(settle(event, gpud_event_record(stream->device->connection, event->id, stream->id)));
    event->point.time = 0;
    event->recorded = true;
    event->point.stream = stream->number;
    event->point.time = event->flags & hipEventInterprocess ? 0 : time;
    return hipSuccess;
}

static pthread_mutex_t awaited_lock = PTHREAD_MUTEX_INITIALIZER;
HOLD_ACROSS_FORK(awaited_lock)

/* A time of 0, as in a program that uses no pool, would tell nothing. */
static void stream_note_awaited(struct stream *stream, uint64_t other, uint64_t time) {
    if (time == 0)
        return;
    pthread_mutex_lock(&awaited_lock);
    stream->awaited = (struct stream_point){other, time};
    pthread_mutex_unlock(&awaited_lock);
}

struct stream_point stream_awaited(const struct stream *stream) {
    pthread_mutex_lock(&awaited_lock);
    struct stream_point point = stream->awaited;
    pthread_mutex_unlock(&awaited_lock);
    return point;
}

hipError_t event_wait(struct event *event, struct stream *stream) {
    if (!event->recorded && !(event->flags & hipEventInterprocess))
        return hipSuccess;
    if (event->device != stream->device) {
        TRY(hold_for_event(stream, event->device, event->id));
        return settle(event, GPUD_OK);
    }
    uint64_t other = event->point.stream, time = event->point.time;
    TRY(settle(event,
               gpud_stream_wait_event(stream->device->connection, stream->id, event->id, 0)));
    stream_note_awaited(stream, other, time);
    return hipSuccess;
}

hipError_t stream_wait_stream(struct stream *stream, struct stream *other) {
    if (stream == other)
        return hipSuccess;
    pthread_mutex_lock(&scratch.lock);
    struct event *event = &scratch.events[other->device->index];
    event->device = other->device;
    event->flags = hipEventDisableTiming;
    hipError_t error = renew(event);
    if (error == hipSuccess)
        error = event_record(event, other);
    if (error == hipSuccess)
        error = event_wait(event, stream);
    pthread_mutex_unlock(&scratch.lock);
    return error;
}

static hipError_t submit(const struct stream_op *op, struct stream *stream) {
    struct event *event;
    TRY(event_get(((const struct event_op *)op)->event, &event));
    return op->type->kind == STREAM_OP_EVENT_RECORD ? event_record(event, stream)
                                                    : event_wait(event, stream);
}

static struct stream_op *clone_op(const struct stream_op *op) {
    return stream_op_clone_flat(op, sizeof(struct event_op));
}

struct event_op event_op_record(hipEvent_t event) {
    static const struct stream_op_type type = {STREAM_OP_EVENT_RECORD, submit, clone_op,
                                               stream_op_free_flat};
    return (struct event_op){{&type}, event};
}

struct event_op event_op_wait(hipEvent_t event) {
    static const struct stream_op_type type = {STREAM_OP_EVENT_WAIT, submit, clone_op,
                                               stream_op_free_flat};
    return (struct event_op){{&type}, event};
}
