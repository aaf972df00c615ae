/* A hardware stream is one of a fixed number of slots through which work reaches the driver. It is
 * bound to a queue only while that queue has work in the device, so clients may have any number of
 * streams.
 *
 * The daemon learns of progress as clients do: a fence makes the device write a word in host memory
 * once the work before it is done. A host callback would cost 27 to 57 microseconds. */
#pragma once

#include "daemon/context/memory/host.h"
#include "daemon/context/sched/partition.h"
#include "daemon/context/sched/watchdog.h"

#include <stdatomic.h>

/* Small copies pass through pinned memory that belongs to the hardware stream. */
#define HW_STREAM_BOUNCE_SIZE (512 * KIB)
#define HW_STREAM_FENCE_LIMIT 128

struct fence {
    _Atomic uint32_t *word;
    void *device_word;
    uint32_t value;
    uint64_t through; /* the last op that it covers */
    bool by_kernel;   /* a fence kernel writes it, and no call of its own */
};

struct hw_stream {
    struct list in_scheduler;
    struct watchdog *watchdog;
    struct breadcrumbs *breadcrumbs;
    const char *last_label; /* in the breadcrumbs */
    struct driver_stream *driver_stream;
    hipStream_t handle; /* that stream's */
    struct queue *queue;
    bool is_abandoned; /* its work is given up, and its fences no longer count */

    struct fence own;    /* the last one on its own word */
    bool fence_in_graph; /* the last call writes the next one; `hw_stream_emit_fence` must follow */
    struct fence fences[HW_STREAM_FENCE_LIMIT];
    unsigned fence_marks[HW_STREAM_FENCE_LIMIT]; /* `submitted` at each */
    unsigned fences_written, fences_passed;
    unsigned long_in_flight;              /* ops */
    unsigned submitted, fenced, finished; /* counts of calls, a graph's nodes too; they wrap */
    unsigned bound_at, queried_at;        /* values of `submitted` */
    uint64_t last_submit, last_progress, last_query, last_look;
    /* Estimates, in nanoseconds. */
    uint64_t work_in_flight, unfenced_work;

    char *bounce;
    size_t bounce_used;
};

struct hw_streams {
    struct hw_stream all[HW_STREAM_COUNT];
    struct host_memory *memory; /* their bounce buffers and fence words */
    struct partitions partitions;
    struct watchdog watchdog;
};

/* The caller initialises `partitions`. */
bool hw_streams_init(struct hw_streams *streams, struct context_page *page, struct host_heap *heap,
                     struct error *error);
/* NULL when all are bound, and also on an error. With `is_sticky` it prefers the one that the queue
 * had last, so that the cached graph of that one needs no update. */
struct hw_stream *hw_stream_bind(struct hw_streams *streams, struct queue *queue, bool is_sticky,
                                 uint64_t now, struct error *error);
void hw_stream_unbind(struct hw_stream *hw);

/* Tells the watchdog when the oldest unfinished work must have ended. */
void hw_stream_set_deadline(struct hw_stream *hw);
/* Records the next call, or the one that is `later` calls after that. Do so before making it, since
 * a fault can end the process at any moment after it. */
void breadcrumb_add(struct hw_stream *hw, const char *label, unsigned later);
/* Submits the op, with a breadcrumb if it is work for the device. */
enum op_step hw_stream_submit(struct queue *queue, struct op *op);

/* False where memory cannot be pinned; only the driver can then tell that it has drained. */
static inline bool hw_stream_has_fences(const struct hw_stream *hw) {
    return hw->own.device_word != NULL;
}

static inline bool hw_stream_is_drained(const struct hw_stream *hw) {
    return hw->finished == hw->submitted;
}

static inline bool hw_stream_has_unfenced(const struct hw_stream *hw) {
    return hw->fenced != hw->submitted;
}

static inline bool hw_stream_ends_in_fence_kernel(const struct hw_stream *hw) {
    return !hw_stream_has_unfenced(hw) &&
           hw->fences[(hw->fences_written - 1) % HW_STREAM_FENCE_LIMIT].by_kernel;
}

/* Whether the call that made `submitted` that number is unfinished. */
static inline bool hw_stream_holds_call(const struct hw_stream *hw, unsigned call) {
    return call - hw->finished - 1 < hw->submitted - hw->finished;
}

/* False when so many more calls could make the driver block. */
bool hw_stream_has_room(const struct hw_stream *hw, unsigned calls);
/* NULL when it must drain first. The memory lasts until the op has finished. */
char *hw_stream_take_bounce(struct hw_stream *hw, size_t size);

/* Writes a fence on somebody else's word. */
hipError_t hw_stream_write_fence(struct hw_stream *hw, struct fence fence);
/* Makes sure that a fence covers all calls so far, which reach to the op `through`. */
hipError_t hw_stream_emit_fence(struct hw_stream *hw, uint64_t through);
/* Returns the last op that newly passed fences cover, or 0. With `idle` they have all passed. */
uint64_t hw_stream_collect(struct hw_stream *hw, bool idle);
void hw_stream_abandon(struct hw_stream *hw);
/* Whether its deadline has passed. */
static inline bool hw_stream_is_late(const struct hw_stream *hw, uint64_t now) {
    uint64_t deadline = atomic_load_explicit(&hw->breadcrumbs->deadline, memory_order_relaxed);
    return deadline && now > deadline;
}
