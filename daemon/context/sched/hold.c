#include "daemon/context/sched/hold.h"

#include "daemon/context/sched/scheduler.h"

/* So that a client with many holds cannot slow the loop for the others. */
#define HOLDS_PER_POLL 64

struct hold_op {
    struct op op;
    struct queue *queue;
    const _Atomic uint64_t *word;
    uint64_t value;
    struct list in_holds;
};

static bool is_released(const struct hold_op *hold) {
    return atomic_load_explicit(hold->word, memory_order_acquire) >= hold->value;
}

static bool is_abandoned(const struct hold_op *hold) {
    return hold->queue->client->deadlines.gone_at != 0;
}

static enum op_step submit_hold(struct op *op, struct queue *queue) {
    struct hold_op *hold = (struct hold_op *)op;
    list_remove(&hold->in_holds);
    /* The earlier work may write the word too. */
    if (!list_empty(&queue->inflight))
        return OP_NEEDS_DRAIN;
    if (is_released(hold))
        return OP_PASSED;
    if (is_abandoned(hold)) {
        SCOPED_ERROR(error);
        error_set(&error, STATUS_CANCELLED, "the client has gone without releasing its stream");
        queue->failure = failure_new(&error);
        return OP_FAILED;
    }
    list_append(&scheduler_of(queue)->holds, &hold->in_holds);
    return OP_NEEDS_WAKE;
}

static void finish_hold(struct op *op, struct queue *queue, struct failure *failure) {
    (void)queue, (void)failure;
    list_remove(&((struct hold_op *)op)->in_holds);
}

bool op_is_hold(const struct op *op) {
    return op->type->submit == submit_hold;
}

static void snapshot_hold(struct snapshot *snapshot, struct op *op, struct queue *queue) {
    struct hold_op *hold = (struct hold_op *)op;
    hold->queue = queue;
    snapshot_address(snapshot, &hold->word);
    SNAPSHOT(snapshot, hold->value);
    if (snapshot->is_restoring)
        list_init(&hold->in_holds);
}

static const struct op_type hold_type = {submit_hold, finish_hold, .snapshot = snapshot_hold};
SNAPSHOT_CONSTANT(hold_type);

bool hold_push(struct queue *queue, const _Atomic uint64_t *word, uint64_t value,
               struct error *error) {
    struct hold_op *hold = queue_new_op(queue, &hold_type, sizeof *hold, "a hold", error);
    if (!hold)
        return false;
    *hold = (struct hold_op){hold->op, queue, word, value};
    list_init(&hold->in_holds);
    queue_push(queue, &hold->op);
    return true;
}

void holds_poll(struct list *holds) {
    struct list waiting = LIST_INITIALIZER(waiting);
    for (int count = 0; count < HOLDS_PER_POLL && !list_empty(holds); count++) {
        struct hold_op *hold = list_pop(holds, struct hold_op, in_holds);
        if (is_released(hold) || is_abandoned(hold))
            scheduler_wake(hold->queue);
        else
            list_append(&waiting, &hold->in_holds);
    }
    list_splice(holds, &waiting);
}
