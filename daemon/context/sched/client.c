#include "daemon/context/sched/client.h"

#include "daemon/context/sched/marker.h"
#include "daemon/context/sched/scheduler.h"

void sched_client_init(struct sched_client *client, struct scheduler *scheduler,
                       const struct sched_client_ops *ops, pid_t pid, struct stats *stats) {
    *client = (struct sched_client){.scheduler = scheduler, .ops = ops, .pid = pid, .stats = stats};
    list_init(&client->queues.active);
    list_init(&client->queues.ended);
    list_init(&client->queues.unordered);
    list_init(&client->work.ops);
    list_init(&client->work.deferred);
    list_init(&client->work.in_progressed);
    list_init(&client->bindings.waiting);
    list_init(&client->bindings.in_scheduler);
    list_init(&client->fair.entity.in_fair_share);
}

void sched_client_clear(struct sched_client *client) {
    queue_close(client->queues.default_queue);
    list_remove(&client->bindings.in_scheduler);
    sched_client_set_apart(client, false);
    failure_release(client->interruption);
    client->interruption = NULL;
    fairness_forget(&client->scheduler->fairness, &client->fair);
}

void sched_client_defer(struct sched_client *client, struct deferred *deferred,
                        void (*run)(struct deferred *deferred)) {
    deferred->after = client->work.last_sequence;
    deferred->run = run;
    /* With progress yet to settle, the scheduler may still hold a queue that `run` would free. */
    if (list_empty(&client->work.ops) && !list_linked(&client->work.in_progressed))
        run(deferred);
    else
        list_append(&client->work.deferred, &deferred->in_client);
}

void sched_client_restore_deferred(struct sched_client *client, struct deferred *deferred,
                                   void (*run)(struct deferred *deferred)) {
    if (!list_linked(&client->work.in_progressed))
        list_append(&client->scheduler->progressed, &client->work.in_progressed);
    sched_client_defer(client, deferred, run);
}

void sched_client_settle(struct sched_client *client) {
    if (client->ops)
        client->ops->on_progress(client);

    for (struct queue *queue; (queue = list_pop(&client->queues.ended, struct queue, in_ended));)
        queue_close(queue);

    const struct op *oldest = list_first(&client->work.ops, struct op, in_client);
    struct list due = LIST_INITIALIZER(due);
    list_for_each(deferred, &client->work.deferred, struct deferred, in_client) {
        if (oldest && oldest->sequence <= deferred->after)
            break;
        list_remove(&deferred->in_client);
        list_append(&due, &deferred->in_client);
    }
    for (struct deferred *deferred; (deferred = list_pop(&due, struct deferred, in_client));)
        deferred->run(deferred);
}

void sched_client_update_deadlines(struct sched_client *client) {
    list_for_each(hw, &client->scheduler->bound, struct hw_stream, in_scheduler) {
        if (hw->queue->client == client) {
            hw->breadcrumbs->deadline = 0; /* it may have none now */
            hw_stream_set_deadline(hw);
        }
    }
}

void sched_client_abandon(struct sched_client *client) {
    client->deadlines.gone_at = clock_now();
    sched_client_update_deadlines(client);
}

void sched_client_cancel(struct sched_client *client) {
    SCOPED_ERROR(error);
    error_set(&error, STATUS_CANCELLED, "process %d has gone, and its queued work with it",
              client->pid);
    struct failure *failure = failure_new(&error);
    client->cancelled = true;
    list_for_each(queue, &client->queues.active, struct queue, in_active)
        queue_fail_now(queue, failure);
    failure_release(failure);
    sched_client_abandon(client);
}

uint64_t sched_client_busy_time(const struct sched_client *client) {
    const struct client_bindings *bindings = &client->bindings;
    return bindings->busy_time + (bindings->count ? clock_now() - bindings->busy_since : 0);
}

bool sched_client_is_blocked(const struct sched_client *client) {
    list_for_each(queue, &client->queues.active, struct queue, in_active)
        if (!queue_is_idle(queue) && !(list_empty(&queue->inflight) && marker_awaited_by(queue)))
            return false;
    return client->work.count > 0;
}

static void abort_queues(struct sched_client *client) {
    list_for_each(hw, &client->scheduler->bound, struct hw_stream, in_scheduler)
        if (hw->queue->client == client && !hw_stream_is_drained(hw))
            hw_stream_abandon(hw);
    /* A wait that ends may take other queues off the list. */
    struct list done = LIST_INITIALIZER(done);
    for (struct queue *queue;
         (queue = list_pop(&client->queues.active, struct queue, in_active));) {
        list_append(&done, &queue->in_active);
        queue_abort(queue, client->interruption);
    }
    list_splice(&client->queues.active, &done);
}

void sched_client_interrupt(struct sched_client *client, struct failure *failure) {
    if (!client->interruption)
        client->interruption = failure_retain(failure);
    abort_queues(client);
}

void sched_client_recover(struct sched_client *client) {
    client->dropped = 0;
    list_for_each(queue, &client->queues.active, struct queue, in_active)
        queue_forgive(queue);
    /* So that no stream passes it on. */
    client->interruption->reported = true;
    failure_release(client->interruption);
    client->interruption = NULL;
}

bool sched_client_is_within_group(const struct sched_client *client) {
    list_for_each(queue, &client->queues.active, struct queue, in_active) {
        const struct op *next = list_first(&queue->pending, struct op, in_queue);
        if (next && next->follows)
            return true;
    }
    return false;
}

void sched_client_set_apart(struct sched_client *client, bool is_apart) {
    client->scheduler->exclusion.apart_count += (unsigned)is_apart - client->is_apart;
    client->is_apart = is_apart;
}

void sched_client_snapshot(struct snapshot *snapshot, struct sched_client *client) {
    if (snapshot->is_restoring)
        queue_close(client->queues.default_queue);
    queue_snapshot(snapshot, client, &client->queues.default_queue);
    snapshot_for_each(snapshot, queue, &client->queues.active, struct queue, in_active)
        queue_snapshot(snapshot, client, &queue);
    /* The queues have added them one queue after the other. */
    snapshot_for_each(snapshot, op, &client->work.ops, struct op, in_client) {
        struct op *pending = op && op_is_aborted(op) ? NULL : op;
        op_snapshot(snapshot, &client->scheduler->ops, NULL, &pending);
        if (snapshot->is_restoring && pending) {
            list_remove(&pending->in_client);
            list_append(&client->work.ops, &pending->in_client);
        }
    }
    SNAPSHOT(snapshot, client->work.last_sequence);
    SNAPSHOT(snapshot, client->bindings.busy_time);
    SNAPSHOT(snapshot, client->pid);
    SNAPSHOT(snapshot, client->dropped);
    failure_snapshot(snapshot, &client->interruption);
}
