#include "daemon/context/sched/timeline.h"

#include "daemon/context/sched/launch.h"
#include "daemon/context/sched/scheduler.h"
#include "util/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FLUSH_MILLISECONDS 20
/* With so much unsent, the supervisor is not keeping up. */
#define BACKLOG_LIMIT (4 * MIB)
#define EVENT_CALLS 2

struct timing {
    struct list in_spares;
    hipEvent_t start, end;
    uint64_t submitted_at;
};

void timeline_init(struct timeline *timeline, uv_loop_t *loop, struct rpc_peer *supervisor) {
    timeline->supervisor = supervisor;
    list_init(&timeline->spares);
    uv_timer_init(loop, &timeline->timer);
}

static void flush(struct timeline *timeline) {
    if (timeline->count > 0)
        rpc_notify(timeline->supervisor, method_spans(),
                   &(struct spans_params){{timeline->count, timeline->spans}});
    timeline->count = 0;
}

static void on_timer(uv_timer_t *timer) {
    flush(CONTAINER_OF(timer, struct timeline, timer));
}

static void add(struct sched_client *client, wire_span span) {
    struct timeline *timeline = client->scheduler->config.timeline;
    if (!client->is_profiled)
        return;
    if (bytes_size(&timeline->supervisor->socket.output) > BACKLOG_LIMIT) {
        client->dropped_spans++;
        return;
    }
    snprintf(timeline->names[timeline->count], SPAN_NAME_SIZE, "%s", span.name);
    span.name = timeline->names[timeline->count];
    span.client = client->id;
    span.dropped = client->dropped_spans;
    client->dropped_spans = 0;
    timeline->spans[timeline->count++] = span;
    if (timeline->count == 1)
        uv_timer_start(&timeline->timer, on_timer, FLUSH_MILLISECONDS, 0);
    if (timeline->count == TIMELINE_BATCH)
        flush(timeline);
}

void timeline_note(struct sched_client *client, const char *kind, const char *name,
                   uint64_t since) {
    if (client->is_profiled && since)
        add(client,
            (wire_span){
                .kind = kind, .name = name, .start_ns = since, .duration_ns = clock_now() - since});
}

void timeline_remove_client(struct sched_client *client) {
    list_for_each(op, &client->work.ops, struct op, in_client)
        client->dropped_spans += op->timing != NULL;
    if (client->dropped_spans > 0)
        add(client, (wire_span){.kind = "", .name = ""});
    flush(client->scheduler->config.timeline);
}

static bool create(hipEvent_t *event) {
    return *event || hip.hipEventCreateWithFlags(event, hipEventDefault) == hipSuccess;
}

/* There are never more than the hardware streams have room for. */
static struct timing *take_timing(struct timeline *timeline) {
    struct timing *timing = list_pop(&timeline->spares, struct timing, in_spares);
    if (!timing && !(timing = calloc(1, sizeof *timing)))
        return NULL;
    if (create(&timing->start) && create(&timing->end))
        return timing;
    list_append(&timeline->spares, &timing->in_spares);
    return NULL;
}

enum op_step timeline_submit(struct queue *queue, struct op *op) {
    struct timeline *timeline = scheduler_of(queue)->config.timeline;
    if (!op->type->uses_hw_stream ||
        (op->cost.nanoseconds == 0 && !op->changes_memory && !op->type->replies))
        return hw_stream_submit(queue, op);
    struct timing *timing = take_timing(timeline);
    uint64_t now = clock_now();
    bool is_timed = timing && hip.hipEventRecord(timing->start, queue->hw->handle) == hipSuccess;
    enum op_step step = hw_stream_submit(queue, op);
    if (step == OP_SUBMITTED && is_timed &&
        hip.hipEventRecord(timing->end, queue->hw->handle) == hipSuccess) {
        queue->hw->submitted += EVENT_CALLS;
        timing->submitted_at = now;
        op->timing = timing;
        return step;
    }
    queue->client->dropped_spans += step == OP_SUBMITTED;
    if (timing)
        list_append(&timeline->spares, &timing->in_spares);
    return step;
}

void timeline_note_delay(struct queue *queue, const char *cause) {
    uint64_t now = scheduler_of(queue)->now;
    if (cause == queue->delay)
        return;
    if (queue->delay && now > queue->delayed_since)
        add(queue->client, (wire_span){.kind = "delay",
                                       .name = queue->delay,
                                       .stream = queue->stream,
                                       .start_ns = queue->delayed_since,
                                       .duration_ns = now - queue->delayed_since});
    queue->delay = cause;
    queue->delayed_since = now;
}

static bool between(hipEvent_t first, hipEvent_t second, int64_t *nanoseconds) {
    float milliseconds;
    if (hip.hipEventElapsedTime(&milliseconds, first, second) != hipSuccess)
        return false;
    *nanoseconds = (int64_t)((double)milliseconds * (double)MILLISECOND);
    return true;
}

static bool measure(struct queue *queue, struct timing *timing, wire_span *span) {
    struct timeline *timeline = scheduler_of(queue)->config.timeline;
    int64_t duration, offset;
    if (!between(timing->start, timing->end, &duration))
        return false;
    span->duration_ns = (uint64_t)MAX(duration, 0);
    uint64_t start = timeline->anchor && between(timeline->anchor, timing->start, &offset)
                         ? timeline->anchor_time + (uint64_t)offset
                         : 0;
    /* The driver rounds its times, and a viewer drops a span that overlaps the one before. */
    uint64_t earliest = MAX(timing->submitted_at, queue->last_span_end);
    span->start_ns = MAX(MIN(start, clock_now() - span->duration_ns), earliest);
    hipEvent_t old = timeline->anchor;
    timeline->anchor = timing->end;
    timeline->anchor_time = queue->last_span_end = span->start_ns + span->duration_ns;
    timing->end = old;
    return true;
}

static const char *kind_of(struct op *op) {
    return launch_op_from(op) ? "kernel" : op->cost.model ? "plan" : "copy";
}

void timeline_finish(struct queue *queue, struct op *op, bool cancelled) {
    struct timeline *timeline = scheduler_of(queue)->config.timeline;
    struct timing *timing = op->timing;
    if (op->is_hosts_wait && !cancelled)
        timeline_note(queue->client, "call", "stream_wait", op->queued_at);
    if (!timing)
        return;
    wire_span span = {.kind = kind_of(op), .name = op->label, .stream = queue->stream};
    if (!cancelled && !op_is_aborted(op) && measure(queue, timing, &span)) {
        span.queued_ns = span.start_ns - MIN(op->queued_at, span.start_ns);
        add(queue->client, span);
    } else {
        queue->client->dropped_spans++;
    }
    op->timing = NULL;
    list_append(&timeline->spares, &timing->in_spares);
}
