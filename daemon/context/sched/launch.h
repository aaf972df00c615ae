/* The op that launches a kernel. */
#pragma once

#include "daemon/context/code/image.h"
#include "daemon/context/sched/scheduler.h"

struct launch_dims {
    unsigned grid[3], block[3];
    unsigned shared_bytes;
    bool cooperative;
    unsigned threads[3]; /* zeros, unless only a launch in threads can give this shape */
};

struct launch_op {
    struct op op;
    const struct function *function;
    struct launch_dims dims;
    void *check_record; /* the further argument of a checked kernel */
    bool is_in_graph;
    _Alignas(16) char arguments[]; /* packed as the signature says */
};

/* The arguments start as zeros. */
struct launch_op *launch_op_new(struct scheduler *scheduler, const struct function *function,
                                const struct launch_dims *dims, struct error *error);
/* NULL when it is another kind of op. */
struct launch_op *launch_op_from(struct op *op);
/* Has its client's output collected when it ends, as for a kernel that prints to the ring. */
void launch_collect_output(struct launch_op *launch);
/* Needs room for ARGUMENTS_SIZE_LIMIT pointers. Leaves out `check_record`. */
void launch_point_at_arguments(struct launch_op *launch, void **pointers);

/* Queues an op that makes the vendor's runtime print what earlier kernels have given its printf. */
bool launch_push_printf_flush(struct queue *queue, struct error *error);

void launch_arguments_snapshot(struct snapshot *snapshot, const struct function *function,
                               char *arguments);
