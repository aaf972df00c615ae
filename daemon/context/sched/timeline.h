/* Records what a profiled client's work does and waits for, and sends it to the supervisor.
 *
 * Each op of such a client goes to the driver alone, between two of the driver's events. Those give
 * only differences, so one of them is tied to the host's clock, and then the next to that one. An
 * op starts after its submission and ends before the daemon sees its end, and those bounds keep
 * the two clocks together. */
#pragma once

#include "daemon/context/sched/queue.h"
#include "daemon/ipc/rpc.h"

#define TIMELINE_BATCH 256
#define SPAN_NAME_SIZE 160

struct timeline {
    struct rpc_peer *supervisor;
    uv_timer_t timer;
    struct list spares; /* timings */
    hipEvent_t anchor;  /* NULL until the first op has ended */
    uint64_t anchor_time;
    size_t count;
    wire_span spans[TIMELINE_BATCH];
    char names[TIMELINE_BATCH][SPAN_NAME_SIZE];
};

void timeline_init(struct timeline *timeline, uv_loop_t *loop, struct rpc_peer *supervisor);

/* The client leaves this process. Counts what it has in the device as missing, and flushes. */
void timeline_remove_client(struct sched_client *client);

/* Adds a span from `since` until now, if the client is profiled. `kind` must be a constant. */
void timeline_note(struct sched_client *client, const char *kind, const char *name, uint64_t since);

/* The rest are for a profiled client's queue. This one stands in for `hw_stream_submit`. */
enum op_step timeline_submit(struct queue *queue, struct op *op);
/* Its first op cannot go now, or with NULL, it has gone. `cause` must be a constant. */
void timeline_note_delay(struct queue *queue, const char *cause);
/* Also for an op that has a timing, after its client's profile has ended. */
void timeline_finish(struct queue *queue, struct op *op, bool cancelled);
