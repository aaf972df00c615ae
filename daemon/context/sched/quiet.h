/* Quiet moments, for driver calls that wait for every running kernel and stall every stream until
 * then: loading and unloading modules, and freeing memory.
 *
 * While such a job waits for long work to end, more of that is held back and short work flows. Then
 * everything pauses for the few milliseconds of the job. A job that the worker reaches too late
 * for that pause gets another. All work gets a turn before the next jobs.
 */
#pragma once

#include "daemon/context/sched/cost.h"
#include "daemon/context/worker.h"
#include "proto/list.h"

struct quiet_job {
    struct list in_waiting;
    bool can_wait; /* so no long work is held back for it */
    uint64_t latest_start;
    bool was_late;
    struct job job;
    bool (*run)(struct quiet_job *job, struct error *error);
    void (*done)(struct quiet_job *job, const struct error *error);
};

/* As `worker_queue`. */
void quiet_queue(struct quiet_job *job, bool (*run)(struct quiet_job *job, struct error *error),
                 void (*done)(struct quiet_job *job, const struct error *error));

enum device_load {
    LOAD_NONE,
    LOAD_SHORT,
    LOAD_LONG,
};

/* Whether `quiet_update` must be called, now and as time passes. */
bool quiet_is_pending(void);
/* Returns whether what was refused may ask again. */
bool quiet_update(enum device_load load, uint64_t now);
bool quiet_admits(const struct cost *cost);
