#include "daemon/context/sched/quiet.h"

/* A kernel that never ends must not hold up all other long work too, so after this long that work
 * flows for as long again. */
#define PATIENCE (2 * SECOND)
/* A job that takes longer is busy on the host, as a JIT is, and short work flows beside it. */
#define SILENCE (4 * MILLISECOND)
/* A later job would meet that work, and stall everyone if some of it proved long. */
#define LATEST_START (SILENCE / 2)
/* A worker that is always late must still run the jobs, and long work must get its turn. */
#define RETRY_LIMIT 3

enum admission {
    ADMIT_ALL,
    ADMIT_SHORT,
    ADMIT_NONE,
};

static struct {
    struct list waiting, late;
    unsigned running, retries;
    bool has_run;
    bool bars_unknown; /* from a moment's start until all work flows again */
    enum admission admission;
    uint64_t since; /* when the jobs began to wait, or to run; 0 when there are none */
} quiet = {.waiting = LIST_INITIALIZER(quiet.waiting), .late = LIST_INITIALIZER(quiet.late)};

void quiet_queue(struct quiet_job *job, bool (*run)(struct quiet_job *job, struct error *error),
                 void (*done)(struct quiet_job *job, const struct error *error)) {
    job->run = run;
    job->done = done;
    list_append(&quiet.waiting, &job->in_waiting);
}

bool quiet_is_pending(void) {
    return quiet.since || !list_empty(&quiet.waiting);
}

bool quiet_admits(const struct cost *cost) {
    if (quiet.admission == ADMIT_ALL || cost->nanoseconds == 0)
        return true;
    return quiet.admission == ADMIT_SHORT && cost->nanoseconds < LONG_WORK &&
           !(quiet.bars_unknown && cost_is_unknown(cost));
}

static bool run_job(struct job *job, struct error *error) {
    struct quiet_job *quiet_job = CONTAINER_OF(job, struct quiet_job, job);
    quiet_job->was_late = clock_now() > quiet_job->latest_start;
    return quiet_job->was_late || quiet_job->run(quiet_job, error);
}

static void finish_job(struct job *job, const struct error *error) {
    struct quiet_job *quiet_job = CONTAINER_OF(job, struct quiet_job, job);
    quiet.running--;
    if (quiet_job->was_late)
        list_append(&quiet.late, &quiet_job->in_waiting);
    else
        quiet_job->done(quiet_job, error);
}

static bool can_all_wait(void) {
    list_for_each(job, &quiet.waiting, struct quiet_job, in_waiting)
        if (!job->can_wait)
            return false;
    return true;
}

static void begin_moment(uint64_t now) {
    quiet.has_run = quiet.bars_unknown = true;
    quiet.since = now;
    for (struct quiet_job *job; (job = list_pop(&quiet.waiting, struct quiet_job, in_waiting));) {
        job->latest_start = quiet.retries < RETRY_LIMIT ? now + LATEST_START : UINT64_MAX;
        job->was_late = false;
        quiet.running++;
        worker_queue(&job->job, run_job, finish_job);
    }
}

/* The late jobs go first in the next. */
static enum admission end_moment(void) {
    quiet.has_run = false;
    quiet.since = 0;
    quiet.retries = list_empty(&quiet.late) ? 0 : quiet.retries + 1;
    list_splice(&quiet.late, &quiet.waiting);
    list_splice(&quiet.waiting, &quiet.late);
    return quiet.retries == 0 || can_all_wait() ? ADMIT_ALL : ADMIT_SHORT;
}

static enum admission advance(enum device_load load, uint64_t now) {
    if (quiet.running > 0)
        return now - quiet.since < SILENCE ? ADMIT_NONE : ADMIT_SHORT;
    if (quiet.has_run)
        return end_moment();
    if (load == LOAD_LONG && can_all_wait()) {
        quiet.since = 0;
        return ADMIT_ALL;
    }
    quiet.since = quiet.since ? quiet.since : now;
    if (load == LOAD_LONG)
        return (now - quiet.since) / PATIENCE % 2 == 0 ? ADMIT_SHORT : ADMIT_ALL;
    /* An estimate can be wrong, so even short work drains first. */
    if (load == LOAD_SHORT)
        return ADMIT_NONE;
    begin_moment(now);
    return ADMIT_NONE;
}

bool quiet_update(enum device_load load, uint64_t now) {
    enum admission before = quiet.admission;
    quiet.admission = advance(load, now);
    quiet.bars_unknown &= quiet.admission != ADMIT_ALL;
    return quiet.admission < before;
}
