#include "daemon/context/sched/scheduler.h"

#include "daemon/context/sched/lane.h"
#include "proto/clock.h"

/* A wait usually follows a launch at once and brings its own fence, so ours can wait this long. */
#define FENCE_DELAY (20 * MICROSECOND)
#define CALLS_PER_FENCE 128
/* How many ops a stream submits before the loop serves others. */
#define OPS_PER_TURN 32
/* How many calls a stream makes before it gives its lane to one that waits. */
#define CALLS_PER_LOAN 256
/* A fault shows only when the driver is asked, and ROCm frees finished commands only then. */
#define QUERY_INTERVAL (2 * MILLISECOND)
#define CALLS_PER_QUERY 1024

static struct {
    struct list ready;      /* streams whose first op may go */
    struct list laneless;   /* streams that wait for a lane, oldest first */
    struct list lent;       /* lanes */
    struct list progressed; /* tenants */
    bool held;
    _Atomic bool wanted;
    uint64_t now;
    void (*on_fault)(const char *cause);
} scheduler;

bool scheduler_init(void (*on_fault)(const char *cause), struct error *error) {
    list_init(&scheduler.ready);
    list_init(&scheduler.laneless);
    list_init(&scheduler.lent);
    list_init(&scheduler.progressed);
    scheduler.on_fault = on_fault;
    return lanes_init(error);
}

void scheduler_wake(struct stream *stream) {
    /* A failed stream needs no lane, so it stops waiting for one. */
    if (stream->failure)
        list_remove(&stream->in_scheduler);
    if (!list_linked(&stream->in_scheduler))
        list_append(&scheduler.ready, &stream->in_scheduler);
}

static void must_succeed(hipError_t result) {
    if (result != hipSuccess)
        scheduler.on_fault(hip.hipGetErrorString(result));
}

/* Returns whether the driver has finished all the lane's work. */
static bool query(struct lane *lane) {
    hipError_t result = hip.hipStreamQuery(lane->handle);
    if (result != hipErrorNotReady)
        must_succeed(result);
    lane->queried_at = lane->submitted;
    lane->last_sign_of_life = scheduler.now;
    return result == hipSuccess;
}

void scheduler_check_device(const struct stream *stream) {
    if (stream->lane)
        query(stream->lane);
}

static bool is_drained(const struct stream *stream) {
    return !stream->lane || lane_is_drained(stream->lane);
}

static void cover(struct stream *stream) {
    if (!is_drained(stream))
        must_succeed(
            lane_cover(stream->lane, list_last(&stream->flight, struct op, in_stream)->sequence));
}

static void finish(struct stream *stream, struct op *op, struct failure *failure) {
    if (!list_linked(&stream->tenant->in_progressed))
        list_append(&scheduler.progressed, &stream->tenant->in_progressed);
    stream_finish(stream, op, failure);
}

static void return_drained_lane(struct stream *stream) {
    struct lane *lane = stream->lane;
    if (!lane || !lane_is_drained(lane))
        return;
    if (lane->submitted - lane->queried_at >= CALLS_PER_QUERY)
        query(lane);
    lane_return(lane);
    stream->lane = NULL;
}

static bool borrow_lane(struct stream *stream) {
    SCOPED_ERROR(error);
    stream->lane = scheduler.held ? NULL : lane_lend(stream, &error);
    if (stream->lane) {
        list_append(&scheduler.lent, &stream->lane->in_scheduler);
        stream->lane->last_sign_of_life = scheduler.now;
    } else if (error.status != STATUS_OK) {
        stream->failure = failure_new(&error);
    }
    return stream->lane || stream->failure;
}

static enum op_step submit(struct stream *stream, struct op *op) {
    if (!stream->lane && op->type->uses_lane && !stream->failure &&
        !(list_empty(&scheduler.laneless) && borrow_lane(stream))) {
        list_remove(&stream->in_scheduler);
        list_append(&scheduler.laneless, &stream->in_scheduler);
        scheduler.wanted = true;
        return OP_NEEDS_WAKE;
    }
    if (stream->failure)
        return OP_FAILED;
    const struct lane *lane = stream->lane;
    if (lane && (!lane_has_room(lane) || (lane->submitted - lane->lent_at >= CALLS_PER_LOAN &&
                                          !list_empty(&scheduler.laneless))))
        return OP_NEEDS_DRAIN;
    return op->type->submit(op, stream);
}

static void take_off(struct stream *stream, struct op *op, bool in_driver) {
    struct lane *lane = stream->lane;
    if (in_driver) {
        lane->submitted++;
        lane->last_submit = scheduler.now;
    }
    if (is_drained(stream)) {
        finish(stream, op, NULL);
        return;
    }
    list_remove(&op->in_stream);
    list_append(&stream->flight, &op->in_stream);
    stream->publishers += op->type->publishes;
    if (op->type->awaited || lane->submitted - lane->fenced >= CALLS_PER_FENCE)
        cover(stream);
}

/* Returns whether the stream can go on. */
static bool step(struct stream *stream, struct op *op) {
    enum op_step result = submit(stream, op);
    if (result == OP_SUBMITTED || result == OP_PASSED) {
        take_off(stream, op, result == OP_SUBMITTED);
        return true;
    }
    /* Draining first lets a wait clear the failure before the next op is looked at. */
    if (result == OP_FAILED && is_drained(stream)) {
        finish(stream, op, stream->failure);
        return true;
    }
    cover(stream);
    return false;
}

static void advance(struct stream *stream) {
    for (int count = 0; count < OPS_PER_TURN; count++) {
        struct op *op = list_first(&stream->queue, struct op, in_stream);
        if (!op || !step(stream, op)) {
            return_drained_lane(stream);
            return;
        }
    }
    scheduler_wake(stream);
    return_drained_lane(stream);
}

static bool collect(struct lane *lane) {
    struct stream *stream = lane->stream;
    if (lane_has_unfenced(lane) && scheduler.now - lane->last_submit > FENCE_DELAY)
        cover(stream);
    /* Believing the driver too means that a kernel's stray write to a fence cannot hang a stream.
     */
    bool idle = scheduler.now - lane->last_sign_of_life > QUERY_INTERVAL && query(lane);
    uint64_t through = lane_collect(lane, idle);
    if (through == 0)
        return false;

    lane->last_sign_of_life = scheduler.now;
    for (struct op *op; (op = list_first(&stream->flight, struct op, in_stream)) &&
                        (op->sequence <= through || lane_is_drained(lane));) {
        stream->publishers -= op->type->publishes;
        finish(stream, op, NULL);
    }
    return_drained_lane(stream);
    if (!list_empty(&stream->queue))
        scheduler_wake(stream);
    return true;
}

static bool serve_laneless(void) {
    bool served = false;
    for (struct stream *stream;
         (stream = list_first(&scheduler.laneless, struct stream, in_scheduler)) &&
         borrow_lane(stream);) {
        list_remove(&stream->in_scheduler);
        scheduler.wanted = !list_empty(&scheduler.laneless);
        advance(stream);
        served = true;
    }
    return served;
}

static bool serve_ready(void) {
    struct list turn = LIST_INITIALIZER(turn);
    list_splice(&turn, &scheduler.ready);
    bool served = !list_empty(&turn);
    for (struct stream *stream; (stream = list_pop(&turn, struct stream, in_scheduler));)
        advance(stream);
    return served;
}

bool scheduler_run(uint64_t now) {
    scheduler.now = now;
    bool worked = false;
    list_for_each(lane, &scheduler.lent, struct lane, in_scheduler)
        worked |= collect(lane);
    worked |= serve_laneless();
    worked |= serve_ready();
    for (struct tenant *tenant;
         (tenant = list_pop(&scheduler.progressed, struct tenant, in_progressed));)
        tenant_settle(tenant);
    return worked;
}

void scheduler_catch_up(void) {
    /* Finishing one op can release a few more that need no device. */
    for (int round = 0; round < 4 && scheduler_run(clock_now());)
        round++;
}

bool scheduler_has_ready(void) {
    return !list_empty(&scheduler.ready);
}

bool scheduler_prepare_sleep(void) {
    list_for_each(lane, &scheduler.lent, struct lane, in_scheduler)
        cover(lane->stream);
    return !list_empty(&scheduler.lent);
}

void scheduler_hold(bool held) {
    scheduler.held = held;
    scheduler.wanted = !list_empty(&scheduler.laneless);
}

bool scheduler_is_wanted(void) {
    return scheduler.wanted;
}

void scheduler_describe_flight(struct bytes *text) {
    enum {
        SHOWN = 16
    };
    size_t count = 0;
    list_for_each(lane, &scheduler.lent, struct lane, in_scheduler) {
        const char *previous = NULL;
        list_for_each(op, &lane->stream->flight, struct op, in_stream) {
            if (!op->type->uses_lane || op->type->awaited || op->label == previous)
                continue;
            previous = op->label;
            if (++count <= SHOWN)
                bytes_printf(text, "%s%s (process %d)", count == 1 ? "; unfinished: " : ", ",
                             op->label, lane->stream->tenant->pid);
        }
    }
    if (count > SHOWN)
        bytes_printf(text, " and %zu more", count - SHOWN);
}
