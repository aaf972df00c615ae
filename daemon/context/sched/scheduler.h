/* Moves operations from the clients' queues into the driver, and finishes them as fences pass.
 *
 * It runs on the loop's thread and never makes a call that can block. Only a bounded window of each
 * queue is in the driver and the rest waits here, so the scheduler, not the driver, decides whose
 * work goes next. For each operation it asks `quiesce` and `fairness` whether it may go, binds a
 * hardware stream to its queue, and submits it, alone or in a batch. */
#pragma once

#include "daemon/context/base/quiesce.h"
#include "daemon/context/sched/exclusion.h"
#include "daemon/context/sched/hw_stream.h"
#include "proto/limits.h"

/* The ops at the head of a queue that are submitted in one step. */
struct batch {
    unsigned length;
    struct cost cost; /* of them all */
    bool as_graph;
};

struct batcher;
struct function;

struct batcher_ops {
    /* The queue's first op, whose cost is estimated, and those that could go with it. */
    struct batch (*plan)(struct batcher *batcher, struct queue *queue);
    /* For a batch that is `as_graph`. Submits as many as it can, and sets `length` to that. */
    enum op_step (*submit)(struct batcher *batcher, struct queue *queue, unsigned *length,
                           bool is_saturated);
};

struct scheduler_config {
    struct context_page *page;
    struct quiesce *quiesce;
    struct host_heap *host_heap;
    struct timeline *timeline;
    hipStream_t idle_stream; /* for asking whether the device has faulted */
    unsigned compute_units, reservation_step;
    const struct batcher_ops *batcher_ops; /* NULL to submit every op alone */
    struct batcher *batcher;

    void *owner;
    /* The device is idle, and a suspect is next. Returns whether its fault would harm nobody. */
    bool (*prepare_for_fault)(void *owner);
    /* For the kernel of a launch. */
    void (*snapshot_function)(struct snapshot *snapshot, const struct function **function);
    /* The context's need of a time slice has changed. */
    void (*on_demand)(void *owner, const struct demand *demand);
};

struct scheduler {
    struct scheduler_config config;
    /* The time of the loop's present round, which spares each op a look at the clock. */
    uint64_t now;
    uint64_t saturated_until;
    const char *fault; /* NULL until the device is beyond use. Nothing is submitted after that. */
    bool has_late;     /* some hardware stream may have outlasted its deadline */
    /* While the context drains, only work with a lower estimate goes, and with 0 none. */
    uint64_t admission;
    struct exclusion exclusion;

    struct list ready; /* queues whose first op may go */
    struct list held;  /* queues that wait for a time slice, an idle window's end or their client */
    struct list waiting_for_hw; /* clients with queues that lack a hardware stream, in turn */
    struct list bound;          /* hardware streams */
    unsigned bound_count;
    struct list progressed; /* clients some of whose work has just finished */
    struct list holds;      /* those that stop a queue now; see hold.h */

    struct fairness fairness;
    struct op_pool ops;
    struct hw_streams hw_streams;
    /* For a launch in the driver. A parameter has at least one byte. */
    void *argument_pointers[ARGUMENTS_SIZE_LIMIT + 1];
};

bool scheduler_init(struct scheduler *scheduler, const struct scheduler_config *config,
                    struct error *error);

/* A handler that has caught up may have seen a later time than the loop's. */
static inline void scheduler_set_time(struct scheduler *scheduler, uint64_t now) {
    scheduler->now = MAX(scheduler->now, now);
}

/* Returns whether anything happened. */
bool scheduler_run(struct scheduler *scheduler, uint64_t now);
/* For a handler that reports progress: a client may have seen a fence pass before we have. */
void scheduler_catch_up(struct scheduler *scheduler);
bool scheduler_has_ready(const struct scheduler *scheduler);
/* Whether work is in the driver, or needs only a hardware stream to go there. */
bool scheduler_is_busy(const struct scheduler *scheduler);
/* Call before sleeping. Returns whether it must be run again after a nap. */
bool scheduler_prepare_sleep(struct scheduler *scheduler);
/* The first op of any queue that was held back may be able to go now. */
void scheduler_wake_held(struct scheduler *scheduler);

/* The queue's first op may be able to go now. */
void scheduler_wake(struct queue *queue);
/* Finishes an op that has nothing for the driver, ahead of its turn. */
void scheduler_withdraw(struct queue *queue, struct op *op);
/* Finishes the queue's first pending op with the queue's failure. */
void scheduler_cancel(struct queue *queue, struct op *op);
/* After a failed driver call: returns false if the device has faulted.
 */
bool scheduler_check_device(const struct queue *queue);
/* The same for a call outside any queue. */
bool scheduler_device_works(struct scheduler *scheduler);
void scheduler_set_admission(struct scheduler *scheduler, uint64_t admission);
/* Without what is abandoned. */
struct device_load scheduler_load(const struct scheduler *scheduler);

static inline struct scheduler *scheduler_of(const struct queue *queue) {
    return queue->client->scheduler;
}

static inline void *queue_new_op(const struct queue *queue, const struct op_type *type, size_t size,
                                 const char *label, struct error *error) {
    return op_new(&scheduler_of(queue)->ops, type, size, label, error);
}
