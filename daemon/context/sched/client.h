/* The scheduler's view of a client: its queues, its unfinished work, and its claim on the device.
 */
#pragma once

#include "daemon/context/sched/fairness.h"
#include "daemon/ipc/snapshot.h"
#include "daemon/ipc/stats.h"

#include <sys/types.h>

/* A callback that waits for all the work that a client had queued when it was made. */
struct deferred {
    struct list in_client;
    uint64_t after; /* a sequence number */
    void (*run)(struct deferred *deferred);
};

struct client_queues {
    struct queue *default_queue;
    struct list active; /* those with work or a failure */
    struct list ended;  /* closed ones whose work has just ended */
    /* Of the blocking ones: those with work that the default queue does not wait for yet, and how
     * many have any. */
    struct list unordered;
    size_t busy_blocking;
};

struct client_work {
    struct list ops; /* of all its queues, oldest first */
    size_t count;
    size_t size; /* the memory that they take */
    uint64_t last_sequence;
    struct list deferred;
    struct list in_progressed;
};

/* In nanoseconds, with 0 for none. */
struct client_deadlines {
    uint64_t kernel;
    uint64_t grace;         /* for its work, from `gone_at` */
    uint64_t default_grace; /* the same if that is 0 and its work was cancelled */
    uint64_t gone_at;
};

/* Its use of hardware streams. */
struct client_bindings {
    unsigned count;
    struct list waiting; /* its queues that wait for one, oldest first */
    struct list in_scheduler;
    uint64_t busy_time, busy_since;
};

struct sched_client;

struct sched_client_ops {
    void (*on_progress)(struct sched_client *client); /* some of its work has finished */
    void (*on_output)(struct sched_client *client);   /* so has a kernel that may have printed */
};

struct sched_client {
    struct scheduler *scheduler;
    const struct sched_client_ops *ops; /* NULL for the daemon's own work */
    uint64_t id;
    pid_t pid;
    struct stats *stats;                   /* its user's; never NULL */
    const struct reservation *reservation; /* NULL for none */
    bool cancelled;
    bool is_apart;                /* see exclusion.h */
    struct failure *interruption; /* NULL unless all its work fails with this */
    uint64_t dropped;             /* the launches, copies and fills that this has cancelled */
    uint64_t variable_writes;     /* how many ops that may write variables it has submitted */
    uint64_t dropped_spans;       /* since its last one */
    bool is_profiled;             /* see timeline.h */
    bool backlogged;              /* it has many unread replies */

    struct client_queues queues;
    struct client_work work;
    struct client_deadlines deadlines;
    struct client_bindings bindings;
    struct fair_client fair;
};

void sched_client_init(struct sched_client *client, struct scheduler *scheduler,
                       const struct sched_client_ops *ops, pid_t pid, struct stats *stats);
/* All its work has ended, and it is about to be freed. */
void sched_client_clear(struct sched_client *client);

/* Calls `run` when all the work queued so far has finished, which may be at once. */
void sched_client_defer(struct sched_client *client, struct deferred *deferred,
                        void (*run)(struct deferred *deferred));
/* The same during a restore. Nothing runs before the scheduler does. */
void sched_client_restore_deferred(struct sched_client *client, struct deferred *deferred,
                                   void (*run)(struct deferred *deferred));
/* Runs what has become due. The last of those may free the client. */
void sched_client_settle(struct sched_client *client);

/* Applies a change of `deadlines` to its running work. */
void sched_client_update_deadlines(struct sched_client *client);
/* The client has gone, so its grace starts now. */
void sched_client_abandon(struct sched_client *client);
/* The same, and drops all its work that has not been submitted, now and from now on. */
void sched_client_cancel(struct sched_client *client);

/* How long it has had work in the driver, in nanoseconds. */
uint64_t sched_client_busy_time(const struct sched_client *client);
/* Whether it has work, and none of that can go on before an event. */
bool sched_client_is_blocked(const struct sched_client *client);

/* Fails all its work with `failure`, now and until `sched_client_recover`. What is in the driver
 * may go on until this process ends. */
void sched_client_interrupt(struct sched_client *client, struct failure *failure);
/* It has no work left. */
void sched_client_recover(struct sched_client *client);
void sched_client_set_apart(struct sched_client *client, bool is_apart);
/* Whether it has begun a group of ops, and not ended it. */
bool sched_client_is_within_group(const struct sched_client *client);

/* For a client that is initialised, and has only an idle default queue. */
void sched_client_snapshot(struct snapshot *snapshot, struct sched_client *client);
