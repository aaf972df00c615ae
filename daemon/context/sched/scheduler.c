#include "daemon/context/sched/scheduler.h"

#include "daemon/context/sched/hold.h"
#include "daemon/context/sched/marker.h"
#include "daemon/context/sched/timeline.h"
#include "util/loss.h"

/* A wait usually follows a launch at once and brings its own fence, so ours can wait this long. */
#define FENCE_DELAY (20 * MICROSECOND)
/* A fence costs the device as much as several small kernels. */
#define CALLS_PER_FENCE (HW_STREAM_CALL_LIMIT / 2)
/* These are only for clients that have none, so that no client can take them all. */
#define SPARE_HW_STREAMS 8
/* With this many hardware streams busy, the loop's own time is what limits them. */
#define SATURATING_HW_STREAMS 6
/* A saturated loop finds most of them drained whenever it looks, so saturation is remembered. */
#define SATURATION_MEMORY MILLISECOND
/* How many ops a queue submits before the loop serves others. */
#define OPS_PER_TURN 32
/* How many calls a queue makes before it gives its hardware stream to one that waits. */
#define CALLS_PER_BINDING 256
/* A fault shows only when the driver is asked, and ROCm frees finished commands only then. */
#define QUERY_INTERVAL (2 * MILLISECOND)
#define CALLS_PER_QUERY 1024

bool scheduler_init(struct scheduler *scheduler, const struct scheduler_config *config,
                    struct error *error) {
    *scheduler = (struct scheduler){.config = *config, .admission = UINT64_MAX};
    list_init(&scheduler->ready);
    list_init(&scheduler->held);
    list_init(&scheduler->waiting_for_hw);
    list_init(&scheduler->bound);
    list_init(&scheduler->progressed);
    list_init(&scheduler->holds);
    op_pool_init(&scheduler->ops);
    fairness_init(&scheduler->fairness, config->on_demand, config->owner);
    return partitions_init(&scheduler->hw_streams.partitions, config->quiesce->worker,
                           config->compute_units, config->reservation_step, &config->page->queues,
                           error) &&
           hw_streams_init(&scheduler->hw_streams, config->page, config->host_heap, error);
}

void scheduler_wake(struct queue *queue) {
    /* A failed queue needs neither a hardware stream nor a time slice. */
    if (queue->failure)
        list_remove(&queue->in_scheduler);
    if (!list_linked(&queue->in_scheduler))
        list_append(&scheduler_of(queue)->ready, &queue->in_scheduler);
}

void scheduler_wake_held(struct scheduler *scheduler) {
    list_splice(&scheduler->ready, &scheduler->held);
}

static void must_succeed(struct scheduler *scheduler, hipError_t result) {
    if (result != hipSuccess && !scheduler->fault)
        scheduler->fault = result == hipErrorIllegalAddress ? LOSS_ILLEGAL_ADDRESS_CAUSE
                                                            : hip.hipGetErrorString(result);
}

void scheduler_set_admission(struct scheduler *scheduler, uint64_t admission) {
    if (admission > scheduler->admission)
        scheduler_wake_held(scheduler);
    scheduler->admission = admission;
}

/* Returns whether the driver has finished all the hardware stream's work. */
static bool query(struct scheduler *scheduler, struct hw_stream *hw) {
    if (scheduler->fault)
        return false;
    hipError_t result = hip.hipStreamQuery(hw->handle);
    if (result != hipErrorNotReady)
        must_succeed(scheduler, result);
    hw->queried_at = hw->submitted;
    hw->last_query = scheduler->now;
    return result == hipSuccess;
}

bool scheduler_check_device(const struct queue *queue) {
    if (queue->hw)
        query(scheduler_of(queue), queue->hw);
    return !scheduler_of(queue)->fault;
}

bool scheduler_device_works(struct scheduler *scheduler) {
    hipError_t result =
        scheduler->fault ? hipSuccess : hip.hipStreamQuery(scheduler->config.idle_stream);
    must_succeed(scheduler, result == hipErrorNotReady ? hipSuccess : result);
    return !scheduler->fault;
}

static bool is_drained(const struct queue *queue) {
    return !queue->hw || hw_stream_is_drained(queue->hw);
}

static void emit_fence(struct scheduler *scheduler, struct queue *queue) {
    if (is_drained(queue) || scheduler->fault)
        return;
    const struct op *last = list_last(&queue->inflight, struct op, in_queue);
    must_succeed(scheduler, hw_stream_emit_fence(queue->hw, last->sequence));
}

static void finish(struct scheduler *scheduler, struct queue *queue, struct op *op,
                   bool cancelled) {
    struct sched_client *client = queue->client;
    if (!list_linked(&client->work.in_progressed))
        list_append(&scheduler->progressed, &client->work.in_progressed);
    if (op->cost.model && !cancelled)
        histogram_note(&client->stats->launch, scheduler->now - op->queued_at);
    if (client->is_profiled || op->timing)
        timeline_finish(queue, op, cancelled);
    queue_finish(queue, op, cancelled);
}

void scheduler_withdraw(struct queue *queue, struct op *op) {
    finish(scheduler_of(queue), queue, op, false);
    if (!list_empty(&queue->pending))
        scheduler_wake(queue);
}

void scheduler_cancel(struct queue *queue, struct op *op) {
    finish(scheduler_of(queue), queue, op, true);
    scheduler_wake(queue);
}

static void unbind_if_drained(struct scheduler *scheduler, struct queue *queue) {
    struct hw_stream *hw = queue->hw;
    if (!hw || !hw_stream_is_drained(hw))
        return;
    if (hw->submitted - hw->queried_at >= CALLS_PER_QUERY)
        query(scheduler, hw);
    struct client_bindings *bindings = &queue->client->bindings;
    if (--bindings->count == 0)
        bindings->busy_time += scheduler->now - bindings->busy_since;
    scheduler->bound_count--;
    hw_stream_unbind(hw);
    queue->hw = NULL;
}

static bool is_saturated(struct scheduler *scheduler) {
    if (scheduler->bound_count >= SATURATING_HW_STREAMS)
        scheduler->saturated_until = scheduler->now + SATURATION_MEMORY;
    return scheduler->now < scheduler->saturated_until;
}

/* Returns whether the queue now has a hardware stream, or a failure. */
static bool bind_hw_stream(struct scheduler *scheduler, struct queue *queue, bool for_graph) {
    struct client_bindings *bindings = &queue->client->bindings;
    if (bindings->count > 0 && scheduler->bound_count >= HW_STREAM_COUNT - SPARE_HW_STREAMS)
        return false;
    SCOPED_ERROR(error);
    bool is_sticky =
        for_graph && is_saturated(scheduler) && !fairness_is_pending(&scheduler->fairness);
    queue->hw = hw_stream_bind(&scheduler->hw_streams, queue, is_sticky, scheduler->now, &error);
    if (queue->hw) {
        list_append(&scheduler->bound, &queue->hw->in_scheduler);
        scheduler->bound_count++;
        if (bindings->count++ == 0)
            bindings->busy_since = scheduler->now;
    } else if (error.status != STATUS_OK && scheduler_device_works(scheduler)) {
        queue->failure = failure_new(&error);
    }
    return queue->hw || queue->failure;
}

/* `cause` follows "waits for". */
static enum op_step park(struct queue *queue, struct list *list, const char *cause) {
    if (queue->client->is_profiled)
        timeline_note_delay(queue, cause);
    list_remove(&queue->in_scheduler);
    list_append(list, &queue->in_scheduler);
    return OP_NEEDS_WAKE;
}

static uint64_t window_of(struct scheduler *scheduler, const struct queue *queue) {
    return fairness_window(&scheduler->fairness, &queue->client->fair, scheduler->now);
}

static bool must_drain(struct scheduler *scheduler, const struct queue *queue,
                       const struct batch *batch) {
    const struct hw_stream *hw = queue->hw;
    if (!hw || hw_stream_is_drained(hw))
        return false;
    if (!hw_stream_has_room(hw, batch->length))
        return true;
    return batch->cost.nanoseconds > 0 && (hw->work_in_flight >= window_of(scheduler, queue) ||
                                           driver_stream_is_outdated(hw->driver_stream) ||
                                           (hw->submitted - hw->bound_at >= CALLS_PER_BINDING &&
                                            !list_empty(&scheduler->waiting_for_hw)));
}

/* Whether the op may reach the driver at all just now. */
static bool is_admitted(struct scheduler *scheduler, const struct queue *queue, const struct op *op,
                        const struct cost *cost) {
    const struct sched_client *client = queue->client;
    if (!op->type->uses_hw_stream)
        return true;
    if (scheduler->fault || (cost->nanoseconds >= scheduler->admission && !op->follows))
        return false;
    return scheduler->exclusion.apart_count == 0 ||
           exclusion_admits(&scheduler->exclusion, client->is_apart ? client->id : 0, cost,
                            scheduler->now);
}

/* What the op must wait for, or NULL. */
static const char *refusal(struct scheduler *scheduler, const struct queue *queue,
                           const struct op *op, const struct cost *cost) {
    if (!quiesce_admits(scheduler->config.quiesce, cost))
        return "a load or free in its context";
    if (!is_admitted(scheduler, queue, op, cost))
        return "a new process, or a suspect's turn";
    return fairness_admits(&scheduler->fairness, &queue->client->fair, cost, scheduler->now)
               ? NULL
               : "a time slice";
}

static const char *awaited_by(const struct queue *queue, const struct op *op) {
    if (op_is_hold(op))
        return "its own host code";
    if (marker_awaited_by(queue))
        return "an event or another stream";
    return op->type->uses_hw_stream ? "the device or a plan" : "a copy within the host";
}

static enum op_step submit_profiled(struct queue *queue, struct op *op) {
    enum op_step step = timeline_submit(queue, op);
    timeline_note_delay(queue, step == OP_NEEDS_WAKE ? awaited_by(queue, op) : NULL);
    return step;
}

/* `op` is the first in the queue. Sets `length` if others have gone with it. */
static enum op_step submit(struct scheduler *scheduler, struct queue *queue, struct op *op,
                           unsigned *length) {
    const struct scheduler_config *config = &scheduler->config;
    struct sched_client *client = queue->client;
    if (client->interruption && !queue->failure)
        queue->failure = failure_retain(client->interruption);
    if (queue->failure)
        return OP_FAILED;
    if (op->type->replies && client->backlogged)
        return park(queue, &scheduler->held, "its client to read");
    cost_estimate(&op->cost);
    struct batch batch = config->batcher_ops && op->cost.model && !client->is_profiled
                             ? config->batcher_ops->plan(config->batcher, queue)
                             : (struct batch){1, op->cost};
    if (must_drain(scheduler, queue, &batch))
        return OP_NEEDS_DRAIN;
    const char *cause = refusal(scheduler, queue, op, &batch.cost);
    if (cause)
        return park(queue, &scheduler->held, cause);
    struct client_bindings *bindings = &client->bindings;
    if (!queue->hw && op->type->uses_hw_stream &&
        !(list_empty(&bindings->waiting) && bind_hw_stream(scheduler, queue, batch.as_graph))) {
        if (!list_linked(&bindings->in_scheduler))
            list_append(&scheduler->waiting_for_hw, &bindings->in_scheduler);
        return park(queue, &bindings->waiting, "a hardware stream");
    }
    if (queue->failure)
        return OP_FAILED;
    if (client->is_profiled)
        return submit_profiled(queue, op);
    queue->delay = NULL;
    *length = batch.length;
    return config->batcher_ops && batch.as_graph
               ? config->batcher_ops->submit(config->batcher, queue, length,
                                             is_saturated(scheduler))
               : hw_stream_submit(queue, op);
}

static void account_submit(struct scheduler *scheduler, struct queue *queue,
                           const struct cost *cost) {
    struct hw_stream *hw = queue->hw;
    hw->submitted++;
    hw->last_submit = scheduler->now;
    hw->work_in_flight += cost->nanoseconds;
    hw->unfenced_work += cost->nanoseconds;
    hw->long_in_flight += cost->nanoseconds >= LONG_WORK;
    fairness_note_submit(&scheduler->fairness, &queue->client->fair, cost, scheduler->now);
}

static void account_finish(struct scheduler *scheduler, struct queue *queue,
                           const struct cost *cost) {
    queue->hw->work_in_flight -= cost->nanoseconds;
    queue->hw->long_in_flight -= cost->nanoseconds >= LONG_WORK;
    fairness_note_finish(&scheduler->fairness, &queue->client->fair, cost, scheduler->now);
}

/* The window must refill before it is empty, and short work must not come to look long. */
static uint64_t work_per_fence(struct scheduler *scheduler, const struct queue *queue) {
    return MIN(window_of(scheduler, queue) / 4, LONG_WORK / 2);
}

/* For the first pending op. Returns whether a fence must follow. */
static bool move_to_inflight(struct scheduler *scheduler, struct queue *queue, bool in_driver) {
    struct op *op = list_first(&queue->pending, struct op, in_queue);
    const struct hw_stream *hw = queue->hw;
    if (in_driver)
        account_submit(scheduler, queue, &op->cost);
    queue->client->variable_writes += op->writes_variables;
    if (op->cost.model)
        histogram_note(&queue->client->stats->queue, scheduler->now - op->queued_at);
    if (is_drained(queue)) {
        finish(scheduler, queue, op, false);
        return false;
    }
    list_remove(&op->in_queue);
    list_append(&queue->inflight, &op->in_queue);
    queue->output_senders += op->type->sends_output;
    /* A deadline runs from one fence to the next, so under one each kernel has its own. */
    return op->type->awaited || hw->fence_in_graph ||
           hw->submitted - hw->fenced >= CALLS_PER_FENCE ||
           hw->unfenced_work >= work_per_fence(scheduler, queue) ||
           (op->cost.model && queue->client->deadlines.kernel);
}

/* Returns how many ops have left the pending list. With none, the queue cannot go on. */
static unsigned step(struct scheduler *scheduler, struct queue *queue, struct op *op) {
    unsigned length = 1;
    enum op_step result = submit(scheduler, queue, op, &length);
    if (result == OP_SUBMITTED || result == OP_PASSED) {
        bool needs_fence = false;
        for (unsigned i = 0; i < length; i++)
            needs_fence |= move_to_inflight(scheduler, queue, result == OP_SUBMITTED);
        if (needs_fence)
            emit_fence(scheduler, queue);
        return length;
    }
    /* Draining first lets a wait clear the failure before the next op is looked at. */
    if (result == OP_FAILED && is_drained(queue)) {
        finish(scheduler, queue, op, true);
        return 1;
    }
    emit_fence(scheduler, queue);
    return 0;
}

static void advance(struct scheduler *scheduler, struct queue *queue) {
    unsigned count = 0, taken = 1;
    for (; taken > 0 && count < OPS_PER_TURN; count += taken) {
        struct op *op = list_first(&queue->pending, struct op, in_queue);
        taken = op ? step(scheduler, queue, op) : 0;
    }
    if (taken > 0)
        scheduler_wake(queue);
    unbind_if_drained(scheduler, queue);
}

static bool is_finished(const struct queue *queue, const struct op *op, uint64_t through) {
    return op && (op->sequence <= through || hw_stream_is_drained(queue->hw));
}

static void learn_costs(const struct queue *queue, uint64_t through, uint64_t now) {
    uint64_t estimate = 0;
    list_for_each(op, &queue->inflight, struct op, in_queue) {
        if (!is_finished(queue, op, through))
            break;
        estimate += op->cost.nanoseconds;
    }
    /* It ended between our last look and now. A busy loop looks seldom, which proves nothing. */
    const struct hw_stream *hw = queue->hw;
    uint64_t took = MIN(MAX(estimate, hw->last_look - hw->last_progress), now - hw->last_progress);
    double ratio = (double)took / (double)MAX(estimate, 1);
    list_for_each(op, &queue->inflight, struct op, in_queue) {
        if (!is_finished(queue, op, through))
            break;
        cost_learn(&op->cost, ratio);
    }
}

/* Finishes the ops whose fences have passed. Returns whether there were any. */
static bool collect(struct scheduler *scheduler, struct hw_stream *hw) {
    struct queue *queue = hw->queue;
    uint64_t now = scheduler->now;
    if (hw_stream_has_unfenced(hw) && now - hw->last_submit > FENCE_DELAY)
        emit_fence(scheduler, queue);
    /* Believing the driver too means that a kernel's stray write to a fence cannot hang a queue. */
    bool idle = (!hw_stream_has_fences(hw) ||
                 now - MAX(hw->last_progress, hw->last_query) > QUERY_INTERVAL) &&
                query(scheduler, hw);
    uint64_t through = hw_stream_collect(hw, idle);
    if (through)
        learn_costs(queue, through, now);
    hw->last_look = now;
    if (through == 0) {
        scheduler->has_late |= hw_stream_is_late(hw, now);
        return false;
    }

    hw->last_progress = now;
    hw_stream_set_deadline(hw);
    for (struct op *op;
         is_finished(queue, op = list_first(&queue->inflight, struct op, in_queue), through);) {
        account_finish(scheduler, queue, &op->cost);
        queue->output_senders -= op->type->sends_output;
        finish(scheduler, queue, op, false);
    }
    unbind_if_drained(scheduler, queue);
    if (!list_empty(&queue->pending))
        scheduler_wake(queue);
    return true;
}

/* One hardware stream for each client in turn. */
static bool serve_waiting_for_hw(struct scheduler *scheduler) {
    struct list served = LIST_INITIALIZER(served);
    list_for_each(bindings, &scheduler->waiting_for_hw, struct client_bindings, in_scheduler) {
        struct queue *queue = list_first(&bindings->waiting, struct queue, in_scheduler);
        if (scheduler->bound_count == HW_STREAM_COUNT)
            break;
        if (queue && !bind_hw_stream(scheduler, queue, false))
            continue;
        list_remove(&bindings->in_scheduler);
        if (!queue)
            continue;
        list_append(&served, &bindings->in_scheduler);
        list_remove(&queue->in_scheduler);
        advance(scheduler, queue);
    }
    bool any = !list_empty(&served);
    list_splice(&scheduler->waiting_for_hw, &served);
    return any;
}

static bool serve_ready(struct scheduler *scheduler) {
    struct list round = LIST_INITIALIZER(round);
    list_splice(&round, &scheduler->ready);
    bool served = !list_empty(&round);
    for (struct queue *queue; (queue = list_pop(&round, struct queue, in_scheduler));)
        advance(scheduler, queue);
    return served;
}

/* Work that was thought short, or was not known, counts once it has run that long. */
static struct device_load device_load(const struct scheduler *scheduler, bool counts_abandoned) {
    struct device_load load = {0};
    list_for_each(hw, &scheduler->bound, struct hw_stream, in_scheduler) {
        if (hw->is_abandoned && !counts_abandoned)
            continue;
        uint64_t age = scheduler->now - hw->last_progress;
        load.is_busy |= hw->work_in_flight > 0;
        load.oldest = MAX(load.oldest, age);
        load.longest = MAX(load.longest, MAX(age, hw->long_in_flight ? hw->work_in_flight : 0));
    }
    return load;
}

struct device_load scheduler_load(const struct scheduler *scheduler) {
    return device_load(scheduler, false);
}

/* Returns whether those that were refused may ask again. */
static bool update_exclusion(struct scheduler *scheduler) {
    struct exclusion *exclusion = &scheduler->exclusion;
    if (scheduler->bound_count > 0)
        return exclusion_wait(exclusion, device_load(scheduler, true));
    exclusion->admission = 0;
    if (exclusion->next && !scheduler->config.prepare_for_fault(scheduler->config.owner))
        return false;
    exclusion_pass_turn(exclusion, scheduler->now);
    return true;
}

bool scheduler_run(struct scheduler *scheduler, uint64_t now) {
    struct quiesce *quiesce = scheduler->config.quiesce;
    scheduler_set_time(scheduler, now);
    bool worked = false;
    list_for_each(hw, &scheduler->bound, struct hw_stream, in_scheduler)
        worked |= collect(scheduler, hw);
    bool reopened = fairness_update(&scheduler->fairness, scheduler->now);
    reopened |= quiesce_is_pending(quiesce) &&
                quiesce_update(quiesce, device_load(scheduler, true), scheduler->now);
    reopened |= scheduler->exclusion.has_next && update_exclusion(scheduler);
    if (reopened)
        scheduler_wake_held(scheduler);
    holds_poll(&scheduler->holds);
    worked |= serve_waiting_for_hw(scheduler);
    worked |= serve_ready(scheduler);
    for (struct sched_client *client;
         (client = list_pop(&scheduler->progressed, struct sched_client, work.in_progressed));)
        sched_client_settle(client);
    return worked;
}

void scheduler_catch_up(struct scheduler *scheduler) {
    /* Finishing one op can release a few more that need no device. */
    for (int round = 0; round < 4 && scheduler_run(scheduler, clock_now());)
        round++;
}

bool scheduler_has_ready(const struct scheduler *scheduler) {
    return !list_empty(&scheduler->ready);
}

bool scheduler_is_busy(const struct scheduler *scheduler) {
    return !list_empty(&scheduler->bound) || !list_empty(&scheduler->waiting_for_hw) ||
           scheduler_has_ready(scheduler);
}

bool scheduler_prepare_sleep(struct scheduler *scheduler) {
    list_for_each(hw, &scheduler->bound, struct hw_stream, in_scheduler)
        emit_fence(scheduler, hw->queue);
    return scheduler_is_busy(scheduler) || fairness_is_pending(&scheduler->fairness) ||
           quiesce_is_pending(scheduler->config.quiesce) || scheduler->exclusion.has_next ||
           !list_empty(&scheduler->holds);
}
