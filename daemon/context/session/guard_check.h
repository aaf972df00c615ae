/* For a client or a launch that asked for it: looks at the buffers' guards after the launch. */
#pragma once

#include "daemon/context/sched/launch.h"
#include "daemon/context/session/handle_table.h"

/* What is still to be queued of a check that has begun. */
struct guard_check {
    struct queue *queue;
    struct verdict_op *verdict;
    struct list inspections;
    uint64_t before; /* the sequence number before its first op */
};

/* Queues what precedes the launch. Every buffer is looked at, since a kernel can reach those that
 * are not among its arguments. `guard_check_end` must follow, even after a failure. */
bool guard_check_begin(struct guard_check *check, struct queue *queue,
                       const struct launch_op *launch, const struct handle_table *handles,
                       struct error *error);
void guard_check_end(struct guard_check *check);

/* Queues the launch between the two, and takes it even when it fails. */
bool guard_check_push(struct queue *queue, struct launch_op *launch,
                      const struct handle_table *handles, struct error *error);
