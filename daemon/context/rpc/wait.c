#include "daemon/context/rpc/wait.h"

#include "daemon/context/sched/default_stream.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct target {
    struct watcher watcher;
    struct wait *wait;
    struct queue *queue; /* NULL for a bare marker */
};

struct wait {
    struct list in_connection;
    struct call call;
    struct connection *connection;
    size_t size;
    enum wait_until until;
    struct failure *failure; /* the first */
    uint64_t timeout_us;
    uv_timer_t timer;
    size_t count, done;
    struct target targets[];
};

struct wait *wait_new(struct connection *connection, size_t capacity, enum wait_until until,
                      struct error *error) {
    size_t size = sizeof(struct wait) + capacity * sizeof(struct target);
    struct wait *wait = malloc(size);
    if (!wait) {
        error_set_no_memory(error);
        return NULL;
    }
    wait->size = size;
    wait->connection = connection;
    connection->waits_size += size;
    wait->until = until;
    wait->failure = NULL;
    wait->timeout_us = wait->count = wait->done = 0;
    return wait;
}

static void on_timer_closed(uv_handle_t *timer) {
    free(CONTAINER_OF(timer, struct wait, timer));
}

void wait_free(struct wait *wait) {
    wait->connection->waits_size -= wait->size;
    for (struct target *target = wait->targets; target < wait->targets + wait->count; target++) {
        struct marker *marker = marker_retain(target->watcher.marker);
        watcher_stop(&target->watcher);
        if (target->queue)
            marker_withdraw(marker);
        marker_release(marker);
    }
    failure_release(wait->failure);
    if (wait->timeout_us)
        uv_close((uv_handle_t *)&wait->timer, on_timer_closed);
    else
        free(wait);
}

/* An error that has been cleared from its queue must be returned, even at a timeout. */
static void finish(struct wait *wait, uint64_t position, const struct error *error) {
    list_remove(&wait->in_connection);
    struct connection *connection = wait->connection;
    session_retain(&connection->session);
    call_finish(&wait->call, &position, wait->failure ? &wait->failure->error : error);
    wait_free(wait);
    session_release(&connection->session);
}

/* Returns whether that has ended the wait. */
static bool take_outcome(struct target *target) {
    struct wait *wait = target->wait;
    struct failure *failure = target->watcher.marker->failure;
    if (failure && !wait->failure)
        wait->failure = failure_retain(failure);
    if (failure && target->queue)
        queue_report(target->queue, failure);
    if (++wait->done < wait->count && wait->until != WAIT_ANY &&
        !(failure && wait->until == WAIT_ALL_OR_ERROR))
        return false;
    finish(wait, (uint64_t)(target - wait->targets), NULL);
    return true;
}

static void on_done(struct watcher *watcher) {
    take_outcome(CONTAINER_OF(watcher, struct target, watcher));
}

void wait_add_marker(struct wait *wait, struct marker *marker) {
    struct target *target = &wait->targets[wait->count++];
    *target = (struct target){.wait = wait};
    watcher_start(&target->watcher, marker, on_done);
}

bool wait_add_queue(struct wait *wait, struct queue *queue, struct error *error) {
    struct marker *marker =
        queue_before_wait(queue, error) ? marker_push(queue, MARKER_PLAIN, error) : NULL;
    if (!marker)
        return false;
    wait_add_marker(wait, marker);
    wait->targets[wait->count - 1].queue = queue;
    marker_release(marker);
    return true;
}

static void on_timeout(uv_timer_t *timer) {
    struct wait *wait = CONTAINER_OF(timer, struct wait, timer);
    SCOPED_ERROR(error);
    error_set(&error, STATUS_TIMED_OUT, "%s: the work is not done after %" PRIu64 " microseconds",
              wait->call.method->params.name, wait->timeout_us);
    finish(wait, 0, &error);
}

static void start_timer(struct wait *wait, uint64_t milliseconds) {
    uv_loop_t *loop = wait->connection->session.context->config.loop;
    uv_update_time(loop);
    uv_timer_init(loop, &wait->timer);
    uv_timer_start(&wait->timer, on_timeout, milliseconds, 0);
}

void waits_fail(struct connection *connection, const struct error *error) {
    for (struct wait *wait; (wait = list_pop(&connection->waits, struct wait, in_connection));)
        finish(wait, 0, error);
}

static void wait_snapshot(struct snapshot *snapshot, struct connection *connection,
                          struct wait *wait) {
    SCOPED_ERROR(error);
    size_t count = snapshot_number(snapshot, wait ? wait->count : 0);
    if (!wait) {
        wait = snapshot_need(snapshot, wait_new(connection, count, WAIT_ANY, &error));
        wait->count = count;
        wait->call = (struct call){0};
        memset(wait->targets, 0, count * sizeof *wait->targets);
        list_append(&connection->waits, &wait->in_connection);
    }
    call_snapshot(snapshot, &wait->call);
    SNAPSHOT(snapshot, wait->until);
    SNAPSHOT(snapshot, wait->done);
    SNAPSHOT(snapshot, wait->timeout_us);
    failure_snapshot(snapshot, &wait->failure);
    for (struct target *target = wait->targets; target < wait->targets + count; target++) {
        target->wait = wait;
        watcher_snapshot(snapshot, &target->watcher, on_done);
        /* Once its marker is done, the queue may be gone. */
        if (!target->watcher.marker->done)
            queue_snapshot(snapshot, &connection->session.sched, &target->queue);
    }
    bool has_timer = wait->timeout_us && !snapshot->is_restoring;
    uint64_t left = snapshot_number(snapshot, has_timer ? uv_timer_get_due_in(&wait->timer) : 0);
    if (wait->timeout_us && snapshot->is_restoring)
        start_timer(wait, left);
}

void waits_snapshot(struct snapshot *snapshot, struct connection *connection) {
    snapshot_for_each(snapshot, wait, &connection->waits, struct wait, in_connection)
        wait_snapshot(snapshot, connection, wait);
}

bool wait_start(struct wait *wait, struct call *call, uint64_t timeout_us) {
    call_park(&wait->call, call, false);
    list_append(&call->connection->waits, &wait->in_connection);
    if (wait->count == 0) {
        finish(wait, 0, NULL);
        return true;
    }
    for (size_t i = 0; i < wait->count; i++)
        if (wait->targets[i].watcher.marker->done && take_outcome(&wait->targets[i]))
            return true;
    wait->timeout_us = timeout_us;
    /* libuv counts whole milliseconds, of which the current one is partly gone. */
    if (timeout_us)
        start_timer(wait, timeout_us / 1000 + 2);
    return true;
}
