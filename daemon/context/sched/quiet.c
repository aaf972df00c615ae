#include "daemon/context/sched/quiet.h"

/* A kernel that never ends must not hold up all other long work too, so after this long that work
 * flows for as long again. */
#define PATIENCE (2 * SECOND)

static struct {
    struct list waiting;
    unsigned running;
    uint64_t since; /* 0 unless long work is being held back */
    bool patient, released;
} quiet = {.waiting = LIST_INITIALIZER(quiet.waiting)};

void quiet_queue(struct quiet_job *job, bool (*run)(struct quiet_job *job, struct error *error),
                 void (*done)(struct quiet_job *job, const struct error *error)) {
    job->run = run;
    job->done = done;
    list_append(&quiet.waiting, &job->in_waiting);
}

bool quiet_is_wanted(void) {
    return quiet.released || (quiet.running == 0 && !list_empty(&quiet.waiting));
}

bool quiet_admits(const struct cost *cost) {
    bool is_long = cost->nanoseconds >= LONG_WORK;
    if (quiet.running > 0)
        return !is_long && !cost_is_unknown(cost);
    return !is_long || !quiet.since || !quiet.patient;
}

static bool run_job(struct job *job, struct error *error) {
    struct quiet_job *quiet_job = CONTAINER_OF(job, struct quiet_job, job);
    return quiet_job->run(quiet_job, error);
}

static void finish_job(struct job *job, const struct error *error) {
    struct quiet_job *quiet_job = CONTAINER_OF(job, struct quiet_job, job);
    quiet.released = --quiet.running == 0;
    quiet_job->done(quiet_job, error);
}

bool quiet_update(bool long_work, uint64_t now) {
    if (quiet.released) {
        quiet.released = false;
        return true;
    }
    if (!quiet_is_wanted())
        return false;
    if (long_work) {
        bool was_patient = quiet.patient;
        quiet.since = quiet.since ? quiet.since : now;
        quiet.patient = (now - quiet.since) / PATIENCE % 2 == 0;
        return was_patient && !quiet.patient;
    }
    quiet.since = 0;
    for (struct quiet_job *job; (job = list_pop(&quiet.waiting, struct quiet_job, in_waiting));) {
        quiet.running++;
        worker_queue(&job->job, run_job, finish_job);
    }
    return false;
}
