#include "daemon/context/sched/queue.h"

#include "daemon/context/sched/scheduler.h"

#include <stdlib.h>

struct failure_op {
    struct op op;
    struct failure *failure;
};

static void destroy(struct queue *queue) {
    if (queue->failure && !queue->client->deadlines.gone_at)
        queue_push_failure(queue->client->queues.default_queue, queue->failure);
    failure_release(queue->failure);
    list_remove(&queue->in_active);
    list_remove(&queue->in_scheduler);
    list_remove(&queue->in_unordered);
    free(queue);
}

static void note_end(struct queue *queue) {
    if (queue->closed && queue_is_idle(queue) && !list_linked(&queue->in_ended))
        list_append(&queue->client->queues.ended, &queue->in_ended);
}

void queue_close(struct queue *queue) {
    if (!queue)
        return;
    queue->closed = true;
    /* With progress yet to settle, the scheduler may still hold the queue. */
    if (queue_is_idle(queue) && !list_linked(&queue->client->work.in_progressed))
        destroy(queue);
    else
        note_end(queue);
}

struct queue *queue_new(struct sched_client *client, enum priority priority, bool blocking,
                        struct error *error) {
    struct queue *queue = malloc(sizeof *queue);
    if (!queue) {
        error_set_no_memory(error);
        return NULL;
    }
    *queue = (struct queue){.client = client, .priority = priority, .blocking = blocking};
    list_init(&queue->pending);
    list_init(&queue->inflight);
    list_init(&queue->in_active);
    list_init(&queue->in_scheduler);
    list_init(&queue->in_ended);
    list_init(&queue->in_unordered);
    return queue;
}

static void update_active(struct queue *queue) {
    if (queue_is_idle(queue) && !queue->failure)
        list_remove(&queue->in_active);
    else if (!list_linked(&queue->in_active))
        list_append(&queue->client->queues.active, &queue->in_active);
}

void queue_push(struct queue *queue, struct op *op) {
    struct sched_client *client = queue->client;
    op->sequence = ++client->work.last_sequence;
    op->queued_at = client->scheduler->now;
    client->work.size += op->charge;
    if (client->work.count++ == 0)
        client->fair.burst = 0;
    list_append(&client->work.ops, &op->in_client);
    client->queues.busy_blocking += queue->blocking && queue_is_idle(queue);
    if (list_empty(&queue->pending))
        scheduler_wake(queue);
    list_append(&queue->pending, &op->in_queue);
    update_active(queue);
}

void queue_note_work(struct queue *queue) {
    queue->last_work = queue->client->work.last_sequence;
    if (queue->blocking && !list_linked(&queue->in_unordered))
        list_append(&queue->client->queues.unordered, &queue->in_unordered);
}

/* A wait on another queue has returned the error, and now more work is lost to it. */
static void renew_failure(struct queue *queue) {
    struct failure *renewed = failure_new(&queue->failure->error);
    failure_release(queue->failure);
    queue->failure = renewed;
}

void queue_finish(struct queue *queue, struct op *op, bool cancelled) {
    if (cancelled && op->is_work && queue->failure->reported)
        renew_failure(queue);
    if (cancelled && queue->client->interruption)
        queue->client->dropped += op->changes_memory;
    list_remove(&op->in_queue);
    list_remove(&op->in_client);
    queue->client->work.size -= op->charge;
    queue->client->work.count--;
    queue->client->queues.busy_blocking -= queue->blocking && queue_is_idle(queue);
    /* `finish` may report the failure, which would free it. */
    struct failure *failure = cancelled ? failure_retain(queue->failure) : NULL;
    if (op->type->finish)
        op->type->finish(op, queue, failure);
    failure_release(failure);
    op_free(op);
    update_active(queue);
    note_end(queue);
}

static enum op_step submit_failure(struct op *op, struct queue *queue) {
    struct failure *failure = ((struct failure_op *)op)->failure;
    if (failure->reported)
        return OP_PASSED;
    queue->failure = failure_retain(failure);
    return OP_FAILED;
}

static void finish_failure(struct op *op, struct queue *queue, struct failure *failure) {
    (void)queue, (void)failure;
    failure_release(((struct failure_op *)op)->failure);
}

void queue_fail_now(struct queue *queue, struct failure *failure) {
    if (!queue->failure)
        queue->failure = failure_retain(failure);
    update_active(queue);
    scheduler_wake(queue);
}

static void snapshot_failure(struct snapshot *snapshot, struct op *op, struct queue *queue) {
    (void)queue;
    failure_snapshot(snapshot, &((struct failure_op *)op)->failure);
}

static const struct op_type failure_op_type = {submit_failure, finish_failure,
                                               .snapshot = snapshot_failure};
SNAPSHOT_CONSTANT(failure_op_type);

void queue_push_failure(struct queue *queue, struct failure *failure) {
    SCOPED_ERROR(error);
    struct failure_op *op = queue_new_op(queue, &failure_op_type, sizeof *op, "an error", &error);
    if (!op) {
        /* Cancelling too much is better than losing the error. */
        queue_fail_now(queue, failure);
        return;
    }
    op->failure = failure_retain(failure);
    queue_push(queue, &op->op);
    queue_note_work(queue);
}

static void clear_failure(struct queue *queue, struct failure *failure) {
    if (queue->failure != failure)
        return;
    queue->failure = NULL;
    failure_release(failure);
    update_active(queue);
}

void queue_report(struct queue *queue, struct failure *failure) {
    struct sched_client *client = queue->client;
    if (client->cancelled)
        return;
    failure->reported = true;
    clear_failure(queue, failure);
    /* A wait on the default stream is one on the blocking streams too. */
    if (queue_is_default(queue))
        list_for_each(other, &client->queues.active, struct queue, in_active)
            if (other->blocking && queue_is_idle(other) &&
                other->seen_by_default >= other->last_work)
                clear_failure(other, failure);
}

enum op_step queue_submitted(struct queue *queue, const struct op *op, hipError_t result) {
    /* The fault that the call reports may be its own work's, so that must not run again. */
    if (result == hipSuccess || !scheduler_check_device(queue))
        return OP_SUBMITTED;
    SCOPED_ERROR(error);
    hip_check(result, op->label, &error);
    queue->failure = failure_new(&error);
    return OP_FAILED;
}

void queue_group(struct queue *queue, uint64_t after) {
    struct op *later = NULL;
    for (struct list *at = queue->pending.previous; at != &queue->pending; at = at->previous) {
        struct op *op = CONTAINER_OF(at, struct op, in_queue);
        if (op->sequence <= after)
            break;
        if (later)
            later->follows = true;
        later = op;
    }
}

static const struct op_type aborted_op_type;

bool op_is_aborted(const struct op *op) {
    return op->type == &aborted_op_type;
}

void queue_abort(struct queue *queue, struct failure *failure) {
    list_for_each(op, &queue->inflight, struct op, in_queue) {
        const struct op_type *type = op->type;
        op->type = &aborted_op_type;
        op->cost.model = NULL;
        queue->output_senders -= type->sends_output;
        if (type->finish)
            type->finish(op, queue, failure);
    }
    for (struct op *op; (op = list_first(&queue->pending, struct op, in_queue));) {
        /* An earlier error stays, for the first wait after the recovery. */
        struct failure *earlier = queue->failure;
        queue->failure = failure_retain(failure);
        scheduler_cancel(queue, op);
        if (earlier && !earlier->reported) {
            failure_release(queue->failure);
            queue->failure = earlier;
        } else {
            failure_release(earlier);
        }
    }
}

void queue_forgive(struct queue *queue) {
    struct failure *failure = queue->failure;
    if (failure && (failure->reported || failure->error.status == STATUS_CONTEXT_LOST))
        clear_failure(queue, failure);
}

void queue_snapshot(struct snapshot *snapshot, struct sched_client *client,
                    struct queue **pointer) {
    if (!snapshot_ref(snapshot, pointer))
        return;
    SCOPED_ERROR(error);
    if (snapshot->is_restoring)
        *pointer = snapshot_add(snapshot, queue_new(client, PRIORITY_NORMAL, false, &error), NULL);
    struct queue *queue = *pointer;
    SNAPSHOT(snapshot, queue->stream);
    SNAPSHOT(snapshot, queue->priority);
    SNAPSHOT(snapshot, queue->blocking);
    SNAPSHOT(snapshot, queue->closed);
    SNAPSHOT(snapshot, queue->last_work);
    SNAPSHOT(snapshot, queue->seen_default_work);
    SNAPSHOT(snapshot, queue->seen_by_default);
    failure_snapshot(snapshot, &queue->failure);
    if (snapshot_number(snapshot, list_linked(&queue->in_unordered)) && snapshot->is_restoring)
        list_append(&client->queues.unordered, &queue->in_unordered);
    snapshot_for_each(snapshot, op, &queue->pending, struct op, in_queue) {
        op_snapshot(snapshot, &client->scheduler->ops, queue, &op);
        if (snapshot->is_restoring)
            queue_push(queue, op);
        SNAPSHOT(snapshot, op->sequence);
    }
    if (snapshot->is_restoring) {
        update_active(queue);
        note_end(queue);
    }
}
