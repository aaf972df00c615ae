/* Quiet moments, for driver calls that wait for every running kernel and stall every stream until
 * then: loading and unloading modules, and freeing memory.
 *
 * While such a job waits, long work is held back and short work flows. The job runs once no long
 * work is left in the driver. Long work then gets a turn before the next quiet moment. */
#pragma once

#include "daemon/context/sched/cost.h"
#include "daemon/context/worker.h"
#include "proto/list.h"

struct quiet_job {
    struct list in_waiting;
    struct job job;
    bool (*run)(struct quiet_job *job, struct error *error);
    void (*done)(struct quiet_job *job, const struct error *error);
};

/* As `worker_queue`. */
void quiet_queue(struct quiet_job *job, bool (*run)(struct quiet_job *job, struct error *error),
                 void (*done)(struct quiet_job *job, const struct error *error));

bool quiet_is_wanted(void);
bool quiet_admits(const struct cost *cost);
/* `long_work` says whether the driver has any. Returns whether what was refused may ask again. */
bool quiet_update(bool long_work, uint64_t now);
