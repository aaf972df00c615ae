#include "daemon/context/sched/marker.h"

#include "daemon/context/sched/scheduler.h"
#include "util/clock.h"

#include <stdlib.h>

struct signal_op {
    struct op op;
    struct queue *queue;
    struct marker *marker;
};

struct await_op {
    struct op op;
    struct queue *queue;
    struct watcher watcher;
};

struct marker *marker_new(enum marker_kind kind, struct error *error) {
    struct marker *marker = malloc(sizeof *marker);
    if (!marker) {
        error_set_no_memory(error);
        return NULL;
    }
    *marker = (struct marker){.references = 1, .kind = kind};
    list_init(&marker->watchers);
    return marker;
}

struct marker *marker_retain(struct marker *marker) {
    marker->references++;
    return marker;
}

void marker_release(struct marker *marker) {
    if (!marker || --marker->references > 0)
        return;
    if (marker->stamp)
        hip.hipEventDestroy(marker->stamp);
    failure_release(marker->failure);
    free(marker);
}

void marker_complete(struct marker *marker, struct failure *failure) {
    marker->done = true;
    if (marker->kind == MARKER_TIMED)
        marker->done_at = clock_now();
    if (failure && !(failure->reported && marker->kind == MARKER_IMPLICIT))
        marker->failure = failure_retain(failure);
    for (struct watcher *watcher;
         (watcher = list_pop(&marker->watchers, struct watcher, in_marker));)
        watcher->on_done(watcher);
}

void watcher_start(struct watcher *watcher, struct marker *marker,
                   void (*on_done)(struct watcher *watcher)) {
    watcher->marker = marker_retain(marker);
    watcher->on_done = on_done;
    list_append(&marker->watchers, &watcher->in_marker);
}

void watcher_stop(struct watcher *watcher) {
    list_remove(&watcher->in_marker);
    marker_release(watcher->marker);
}

static enum op_step submit_signal(struct op *op, struct queue *queue) {
    struct marker *marker = ((struct signal_op *)op)->marker;
    if (marker->kind != MARKER_TIMED)
        return OP_PASSED;
    hipError_t result = hip.hipEventCreateWithFlags(&marker->stamp, hipEventDefault);
    if (result == hipSuccess)
        result = hip.hipEventRecord(marker->stamp, queue->hw->handle);
    return queue_submitted(queue, op, result);
}

static void finish_signal(struct op *op, struct queue *queue, struct failure *failure) {
    (void)queue;
    struct marker *marker = ((struct signal_op *)op)->marker;
    marker->signal = NULL;
    marker_complete(marker, failure);
    marker_release(marker);
}

void marker_withdraw(struct marker *marker) {
    /* The ops of an aborted queue are being walked. */
    if (marker->signal && !(marker->signal->queue->client->interruption))
        scheduler_withdraw(marker->signal->queue, &marker->signal->op);
}

static void snapshot_signal(struct snapshot *snapshot, struct op *op, struct queue *queue) {
    struct signal_op *signal = (struct signal_op *)op;
    marker_snapshot(snapshot, &signal->marker);
    signal->queue = queue;
    signal->marker->signal = signal;
}

static const struct op_type signal_type = {submit_signal, finish_signal, .awaited = true,
                                           .snapshot = snapshot_signal};
static const struct op_type timed_signal_type = {submit_signal, finish_signal, .awaited = true,
                                                 .uses_hw_stream = true,
                                                 .snapshot = snapshot_signal};
SNAPSHOT_CONSTANT(signal_type);
SNAPSHOT_CONSTANT(timed_signal_type);

struct marker *marker_push(struct queue *queue, enum marker_kind kind, struct error *error) {
    struct marker *marker = marker_new(kind, error);
    struct signal_op *op =
        marker ? queue_new_op(queue, kind == MARKER_TIMED ? &timed_signal_type : &signal_type,
                              sizeof *op, "an event", error)
               : NULL;
    if (!op) {
        marker_release(marker);
        return NULL;
    }
    op->queue = queue;
    op->marker = marker_retain(marker);
    marker->signal = op;
    queue_push(queue, &op->op);
    return marker;
}

static enum op_step submit_await(struct op *op, struct queue *queue) {
    const struct marker *marker = ((struct await_op *)op)->watcher.marker;
    if (!marker->done)
        return OP_NEEDS_WAKE;
    queue->failure = failure_retain(marker->failure);
    return marker->failure ? OP_FAILED : OP_PASSED;
}

static void finish_await(struct op *op, struct queue *queue, struct failure *failure) {
    (void)queue, (void)failure;
    watcher_stop(&((struct await_op *)op)->watcher);
}

static void wake_awaiting(struct watcher *watcher) {
    scheduler_wake(CONTAINER_OF(watcher, struct await_op, watcher)->queue);
}

const struct marker *marker_awaited_by(const struct queue *queue) {
    const struct op *op = list_first(&queue->pending, struct op, in_queue);
    return op && op->type->submit == submit_await ? ((const struct await_op *)op)->watcher.marker
                                                  : NULL;
}

static void snapshot_await(struct snapshot *snapshot, struct op *op, struct queue *queue) {
    struct await_op *await = (struct await_op *)op;
    await->queue = queue;
    watcher_snapshot(snapshot, &await->watcher, wake_awaiting);
}

static const struct op_type await_type = {submit_await, finish_await, .snapshot = snapshot_await};
SNAPSHOT_CONSTANT(await_type);

bool marker_push_await(struct queue *queue, struct marker *marker, struct error *error) {
    struct await_op *op = queue_new_op(queue, &await_type, sizeof *op, "a wait", error);
    if (!op)
        return false;
    op->queue = queue;
    watcher_start(&op->watcher, marker, wake_awaiting);
    queue_push(queue, &op->op);
    return true;
}

static void release(void *marker) {
    marker_release(marker);
}

void marker_snapshot(struct snapshot *snapshot, struct marker **marker) {
    SCOPED_ERROR(error);
    if (snapshot_ref(snapshot, marker)) {
        if (snapshot->is_restoring)
            *marker = snapshot_add(snapshot, marker_new(MARKER_PLAIN, &error), release);
        SNAPSHOT(snapshot, (*marker)->kind);
        SNAPSHOT(snapshot, (*marker)->done);
        SNAPSHOT(snapshot, (*marker)->done_at);
        failure_snapshot(snapshot, &(*marker)->failure);
    }
    if (snapshot->is_restoring && *marker)
        marker_retain(*marker);
}

void watcher_snapshot(struct snapshot *snapshot, struct watcher *watcher,
                      void (*on_done)(struct watcher *watcher)) {
    marker_snapshot(snapshot, &watcher->marker);
    if (!snapshot->is_restoring)
        return;
    watcher->on_done = on_done;
    list_append(&watcher->marker->watchers, &watcher->in_marker);
}
