/* Opens idle windows, for driver calls that synchronize the whole device: loading and unloading
 * modules, and freeing memory. Such a call waits for every running kernel, and stalls every stream
 * until it returns.
 *
 * So the call waits here while long kernels run. Meanwhile short work flows, and work that would
 * add much to the wait is held back. Then all work pauses for the few milliseconds that the call
 * takes. All work gets a turn before the next window opens. */
#pragma once

#include "daemon/context/base/cost.h"
#include "daemon/context/base/worker.h"
#include "util/list.h"

/* When long kernels are held back for a call. */
enum urgency {
    URGENCY_NOW,
    URGENCY_SOON, /* once it has waited for some seconds, and for several of the running kernels */
    URGENCY_NEVER,
};

struct quiesce_work {
    struct list in_waiting;
    struct quiesce *quiesce;
    enum urgency urgency;
    uint64_t wanted_since; /* for URGENCY_SOON */
    uint64_t latest_start;
    bool was_late;
    struct work work;
    bool (*run)(struct quiesce_work *work, struct error *error);
    void (*done)(struct quiesce_work *work, const struct error *error);
};

struct quiesce {
    const struct worker *worker;
    struct list waiting;
    struct list late; /* those that the worker reached too late for their window */
    unsigned running, retries;
    bool is_open; /* a window has opened, and has not been closed yet */
    bool
        bars_unknown; /* unmeasured kernels wait from a window's start until all work flows again */
    uint64_t admission; /* work may go if its estimate is below this */
    uint64_t opened_at;
};

struct device_load {
    bool is_busy;
    uint64_t oldest;  /* nanoseconds for which some kernel has been running */
    uint64_t longest; /* the same, or for which one is expected to */
};

void quiesce_init(struct quiesce *quiesce, const struct worker *worker);
/* As `worker_queue`, but `run` is called in an idle window. */
void quiesce_queue(struct quiesce *quiesce, struct quiesce_work *work,
                   bool (*run)(struct quiesce_work *work, struct error *error),
                   void (*done)(struct quiesce_work *work, const struct error *error));
/* Returns whether work that was held back may ask again. */
bool quiesce_update(struct quiesce *quiesce, struct device_load load, uint64_t now);

/* Whether `quiesce_update` must be called, now and as time passes. */
static inline bool quiesce_is_pending(const struct quiesce *quiesce) {
    return quiesce->is_open || !list_empty(&quiesce->waiting);
}

static inline bool quiesce_admits(const struct quiesce *quiesce, const struct cost *cost) {
    return cost->nanoseconds < quiesce->admission &&
           !(quiesce->bars_unknown && cost_is_unknown(cost));
}

/* The estimate below which work may go, while a kernel that has run this long is waited for. */
uint64_t quiesce_admission_beside(uint64_t oldest);
