#include "daemon/context/conv/forward.h"

/* A vendor's algorithm is often several kernels, and a hardware stream has room for only so many.
 */
#define VENDOR_CALLS 4
/* About what one block computes. */
#define BLOCK_OUTPUTS 4096

/* A graph copies an op that was never submitted, so its state is still LOCK_NONE. */
struct forward_op {
    struct op op;
    struct plan *plan;
    struct operands operands;
    enum {
        LOCK_NONE,
        LOCK_AWAITED,
        LOCK_HELD
    } lock;
    struct queue *queue;
    struct list in_plan;
};

static void hold(struct forward_op *forward) {
    forward->lock = LOCK_HELD;
    forward->plan->holder = forward->queue;
    forward->plan->holder_ops++;
}

/* Streams get a plan in the order in which they come to need it. */
static bool lock_plan(struct forward_op *forward, struct queue *queue) {
    struct plan *plan = forward->plan;
    if (forward->lock != LOCK_NONE)
        return forward->lock == LOCK_HELD;
    forward->queue = queue;
    if (plan->holder_ops == 0 || (plan->holder == queue && list_empty(&plan->waiting))) {
        hold(forward);
        return true;
    }
    forward->lock = LOCK_AWAITED;
    list_append(&plan->waiting, &forward->in_plan);
    return false;
}

static void unlock_plan(struct op *op, struct queue *queue, struct failure *failure) {
    (void)queue, (void)failure;
    struct forward_op *forward = (struct forward_op *)op, *next;
    struct plan *plan = forward->plan;
    if (forward->lock == LOCK_AWAITED)
        list_remove(&forward->in_plan);
    if (forward->lock == LOCK_HELD && --plan->holder_ops == 0 &&
        (next = list_pop(&plan->waiting, struct forward_op, in_plan))) {
        hold(next);
        scheduler_wake(next->queue);
    }
}

static bool reload(struct quiesce_work *work, struct error *error) {
    struct plan *plan = CONTAINER_OF(work, struct plan, reload);
    return plan->algorithm.provider->reload(plan->solver, plan->algorithm.number, error);
}

static void on_reloaded(struct quiesce_work *work, const struct error *error) {
    struct plan *plan = CONTAINER_OF(work, struct plan, reload);
    plan->is_reloading = false;
    if (plan->holder_ops > 0) {
        plan->reload_failure = error ? failure_new(error) : NULL;
        scheduler_wake(plan->holder);
    }
    object_release(&plan->object);
}

/* A reservation changes the driver streams. A stream drains before it gets another, and the caller
 * holds the lock, so the solver has no work left. */
static bool awaits_reload(struct plan *plan, const struct queue *queue) {
    const struct provider *provider = plan->algorithm.provider;
    if (!plan->is_reloading && provider->needs_reload &&
        provider->needs_reload(plan->solver, queue->hw->handle)) {
        plan->is_reloading = true;
        object_retain(&plan->object);
        quiesce_queue(&plan->context->quiesce, &plan->reload, reload, on_reloaded);
    }
    return plan->is_reloading;
}

static enum op_step submit(struct op *op, struct queue *queue) {
    struct forward_op *forward = (struct forward_op *)op;
    struct plan *plan = forward->plan;
    if (plan_is_vendors(plan) && !lock_plan(forward, queue))
        return OP_NEEDS_WAKE;
    if (plan->reload_failure) {
        queue->failure = plan->reload_failure;
        plan->reload_failure = NULL;
        return OP_FAILED;
    }
    if (awaits_reload(plan, queue))
        return OP_NEEDS_WAKE;
    SCOPED_ERROR(error);
    if (!plan->algorithm.provider->run(plan->solver, plan->algorithm.number, &forward->operands,
                                       queue->hw->handle, &error)) {
        /* Some of its kernels may be in the device, so it counts as cut off. */
        if (!scheduler_check_device(queue))
            return OP_SUBMITTED;
        error_prefix(&error, "%s: ", op->label);
        queue->failure = failure_new(&error);
    }
    if (!plan_is_vendors(plan))
        return queue->failure ? OP_FAILED : OP_SUBMITTED;
    /* Even a call that has failed may have queued kernels, which the buffers must outlive. */
    queue->hw->submitted += VENDOR_CALLS - 1;
    return OP_SUBMITTED;
}

static void snapshot_forward(struct snapshot *snapshot, struct op *op, struct queue *queue) {
    (void)queue;
    struct forward_op *forward = (struct forward_op *)op;
    object_snapshot_unowned(snapshot, &forward->plan);
    op->cost.model = &forward->plan->cost;
    snapshot_address(snapshot, &forward->operands.input);
    snapshot_address(snapshot, &forward->operands.weights);
    snapshot_address(snapshot, &forward->operands.output);
    snapshot_address(snapshot, &forward->operands.workspace);
    SNAPSHOT(snapshot, forward->operands.workspace_size);
}

static const struct op_type forward_type = {submit, unlock_plan, .uses_hw_stream = true,
                                            .snapshot = snapshot_forward};
SNAPSHOT_CONSTANT(forward_type);

struct op *forward_op_new(struct plan *plan, struct operands operands, struct error *error) {
    const struct problem *problem = &plan->solver->problem;
    struct forward_op *forward = op_new(&plan->context->scheduler.ops, &forward_type,
                                        sizeof *forward, problem_name(problem), error);
    if (!forward)
        return NULL;
    operands.workspace = plan->workspace ? plan->workspace->address : NULL;
    operands.workspace_size = plan->workspace ? plan->workspace->size : 0;
    forward->plan = plan;
    forward->operands = operands;
    forward->lock = LOCK_NONE;
    /* With no more blocks than units, the cost model is the time of one run. */
    uint64_t units = plan->context->device.compute_units;
    forward->op.cost = cost_of_kernel(
        &plan->cost, MIN(problem->output.element_count / BLOCK_OUTPUTS + 1, units), units);
    return &forward->op;
}
