#include "daemon/context/sched/verdict.h"

#include "daemon/context/sched/scheduler.h"

static enum op_step submit(struct op *op, struct queue *queue) {
    const struct verdict_op *verdict = (struct verdict_op *)op;
    if (!list_empty(&queue->inflight))
        return OP_NEEDS_DRAIN;
    if (verdict->finding.status == STATUS_OK)
        return OP_PASSED;
    queue->failure = failure_new(&verdict->finding);
    return OP_FAILED;
}

static void finish(struct op *op, struct queue *queue, struct failure *failure) {
    (void)queue, (void)failure;
    error_clear(&((struct verdict_op *)op)->finding);
}

static const struct op_type verdict_type = {submit, finish};
SNAPSHOT_CONSTANT(verdict_type);

struct verdict_op *verdict_op_new(const struct queue *queue, struct error *error) {
    struct verdict_op *verdict =
        queue_new_op(queue, &verdict_type, sizeof *verdict, "a check", error);
    if (verdict)
        verdict->finding = (struct error){STATUS_OK};
    return verdict;
}
