/* An op is one validated step of a stream: a launch, a copy, a wait. Handlers make ops, and only
 * the scheduler takes them to the driver. Each kind is a struct that starts with `struct op`. */
#pragma once

#include "daemon/context/base/cost.h"
#include "daemon/context/sched/failure.h"
#include "daemon/ipc/snapshot.h"
#include "util/list.h"
#include "util/strv.h"

#include <stdint.h>

struct op;
struct queue;

enum op_step {
    OP_SUBMITTED,   /* it is in the driver */
    OP_PASSED,      /* there is nothing for the driver; it finishes after what is before it */
    OP_FAILED,      /* it has set the queue's failure */
    OP_NEEDS_DRAIN, /* try again when the queue has nothing in the driver */
    OP_NEEDS_WAKE,  /* try again after `scheduler_wake` */
};

struct op_type {
    /* If `uses_hw_stream`, the queue has one, with room. Not called once the queue has failed. */
    enum op_step (*submit)(struct op *op, struct queue *queue);
    /* Called exactly once, in queue order; with a failure when the op was cancelled. Optional. */
    void (*finish)(struct op *op, struct queue *queue, struct failure *failure);
    bool uses_hw_stream;
    bool awaited;      /* somebody waits for `finish`, so a fence follows at once */
    bool replies;      /* with data, so it waits while the client has much unread */
    bool sends_output; /* in `finish`, and that must reach the client before a later fence */
    /* Goes through the fields of its own kind, for an op that was never submitted. A restored one
     * starts as zeros. `queue` is NULL in a graph. Optional. */
    void (*snapshot)(struct snapshot *snapshot, struct op *op, struct queue *queue);
};

/* Recycles ops of the common size, so that a launch does not allocate. */
struct op_pool {
    struct list spares;
    size_t count;
    struct strv labels; /* those of restored ops */
};

struct op {
    const struct op_type *type;
    struct op_pool *pool;
    const char *label; /* names it in errors */
    size_t size;
    size_t charge;         /* memory that it keeps until it finishes */
    bool is_work;          /* not just a wait */
    bool changes_memory;   /* a launch, a copy or a fill, of which its client would want to know */
    bool follows;          /* it cannot be saved apart from the op before it */
    bool writes_variables; /* it may change a module's */
    bool is_hosts_wait;    /* a thread of its client waits for it */
    struct timing *timing; /* see timeline.c */
    struct cost cost;
    uint64_t sequence, queued_at;
    struct list in_queue, in_client;
};

void op_pool_init(struct op_pool *pool);
/* Only the `struct op` at its start is initialised. */
void *op_new(struct op_pool *pool, const struct op_type *type, size_t size, const char *label,
             struct error *error);
void op_free(struct op *op);
/* For an op that owns nothing: a launch, a copy or a fill. */
struct op *op_clone(const struct op *op, struct error *error);

/* For a pointer to an op, or to NULL. Its type is a SNAPSHOT_CONSTANT. */
void op_snapshot(struct snapshot *snapshot, struct op_pool *pool, struct queue *queue,
                 void *pointer);
