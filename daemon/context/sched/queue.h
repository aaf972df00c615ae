/* The operations of one client stream, in order. A queue costs the driver nothing: the scheduler
 * binds a hardware stream to it only while it has work in the device.
 *
 * An op is pending, then in flight, then finished. Once an op has failed, those behind it are
 * cancelled until a wait reports the failure to the client. */
#pragma once

#include "daemon/context/sched/client.h"
#include "daemon/context/sched/op.h"
#include "daemon/device/hip.h"

enum priority {
    PRIORITY_HIGH,
    PRIORITY_NORMAL,
    PRIORITY_LOW,
    PRIORITY_COUNT,
};

struct queue {
    struct sched_client *client;
    uint64_t stream; /* its id */
    enum priority priority;
    bool blocking; /* ordered against the default stream */
    bool closed;   /* it lives until its work has ended */

    struct list pending, inflight;
    struct hw_stream *hw; /* NULL unless one is bound */
    /* If its last binding ended in a fence kernel: that hardware stream, and its count of calls. */
    struct hw_stream *former_hw;
    unsigned left_at;
    unsigned output_senders; /* ops in flight that send output */
    struct failure *failure;
    const char *delay; /* see timeline.h */
    uint64_t delayed_since, last_span_end;

    uint64_t last_work; /* a sequence number, as are the next two */
    uint64_t seen_default_work, seen_by_default;
    struct list in_active, in_scheduler, in_ended, in_unordered;
};

struct queue *queue_new(struct sched_client *client, enum priority priority, bool blocking,
                        struct error *error);
/* Frees it once its work has ended. A failure in it passes to the default queue. Takes NULL. */
void queue_close(struct queue *queue);

static inline bool queue_is_idle(const struct queue *queue) {
    return list_empty(&queue->pending) && list_empty(&queue->inflight);
}

static inline bool queue_is_default(const struct queue *queue) {
    return queue == queue->client->queues.default_queue;
}

/* Queues `op` with no regard for other queues; see default_stream.h. */
void queue_push(struct queue *queue, struct op *op);
/* The op that was pushed last is one that other queues may have to wait for. */
void queue_note_work(struct queue *queue);
/* Queues an error, which takes effect after the earlier work. */
void queue_push_failure(struct queue *queue, struct failure *failure);
/* The error takes effect at once, and cancels all that is pending. */
void queue_fail_now(struct queue *queue, struct failure *failure);
/* Takes a finished op out of the queue, and frees it. */
void queue_finish(struct queue *queue, struct op *op, bool cancelled);

/* The client is being told of `failure`, so the queue works again. */
void queue_report(struct queue *queue, struct failure *failure);
/* For an op's `submit`: turns a driver's result into a step. */
enum op_step queue_submitted(struct queue *queue, const struct op *op, hipError_t result);

/* The pending ops that came after sequence number `after` can only be saved all together. */
void queue_group(struct queue *queue, uint64_t after);
/* Fails all its ops now. Those in the driver leave an op behind that does nothing, so that what
 * they use is not freed. */
void queue_abort(struct queue *queue, struct failure *failure);
/* Clears the error of an interruption, without a wait. */
void queue_forgive(struct queue *queue);
bool op_is_aborted(const struct op *op);

/* For one of the client's queues, or NULL. What it has in the driver is left out. */
void queue_snapshot(struct snapshot *snapshot, struct sched_client *client, struct queue **pointer);
