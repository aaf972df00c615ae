#include "daemon/context/base/quiesce.h"

/* A kernel that never ends must not hold up all other long work too. So work goes if the oldest
 * running kernel has run this many times as long. What it adds to the wait shrinks by that factor
 * each time, so a call waits at most a third longer than the longest kernel runs. */
#define AGE_FACTOR 4
/* For URGENCY_SOON, so that neighbours lose little of their overlap to it. */
#define PATIENCE (2 * SECOND)
#define PATIENCE_IN_KERNELS 8
/* A call that takes longer is busy on the host, as a JIT is, and short work flows beside it. */
#define WINDOW_LENGTH (4 * MILLISECOND)
/* A call that began later would meet that work, and stall everyone if some of it proved long. */
#define LATEST_START (WINDOW_LENGTH / 2)
/* After this many missed windows the call runs anyway, so that it cannot starve. */
#define RETRY_LIMIT 3

/* Work goes if its estimate is below one of these, or something between them. */
#define ADMIT_NONE 1
#define ADMIT_SHORT LONG_WORK
#define ADMIT_ALL UINT64_MAX

void quiesce_init(struct quiesce *quiesce, const struct worker *worker) {
    *quiesce = (struct quiesce){.worker = worker, .admission = ADMIT_ALL};
    list_init(&quiesce->waiting);
    list_init(&quiesce->late);
}

void quiesce_queue(struct quiesce *quiesce, struct quiesce_work *work,
                   bool (*run)(struct quiesce_work *work, struct error *error),
                   void (*done)(struct quiesce_work *work, const struct error *error)) {
    work->quiesce = quiesce;
    work->run = run;
    work->done = done;
    list_append(&quiesce->waiting, &work->in_waiting);
}

static bool run_unless_late(struct work *work, struct error *error) {
    struct quiesce_work *item = CONTAINER_OF(work, struct quiesce_work, work);
    item->was_late = clock_now() > item->latest_start;
    return item->was_late || item->run(item, error);
}

static void finish_work(struct work *work, const struct error *error) {
    struct quiesce_work *item = CONTAINER_OF(work, struct quiesce_work, work);
    item->quiesce->running--;
    if (item->was_late)
        list_append(&item->quiesce->late, &item->in_waiting);
    else
        item->done(item, error);
}

static bool can_all_wait(const struct quiesce *quiesce, struct device_load load, uint64_t now) {
    uint64_t patience = MAX(PATIENCE, PATIENCE_IN_KERNELS * load.longest);
    list_for_each(item, &quiesce->waiting, struct quiesce_work, in_waiting)
        if (item->urgency == URGENCY_NOW ||
            (item->urgency == URGENCY_SOON && now > item->wanted_since + patience))
            return false;
    return true;
}

static void open_window(struct quiesce *quiesce, uint64_t now) {
    quiesce->is_open = quiesce->bars_unknown = true;
    quiesce->opened_at = now;
    for (struct quiesce_work *item;
         (item = list_pop(&quiesce->waiting, struct quiesce_work, in_waiting));) {
        item->latest_start = quiesce->retries < RETRY_LIMIT ? now + LATEST_START : UINT64_MAX;
        item->was_late = false;
        quiesce->running++;
        worker_queue(quiesce->worker, &item->work, run_unless_late, finish_work);
    }
}

/* The late items go first in the next window. */
static uint64_t close_window(struct quiesce *quiesce, struct device_load load, uint64_t now) {
    quiesce->is_open = false;
    quiesce->retries = list_empty(&quiesce->late) ? 0 : quiesce->retries + 1;
    list_splice(&quiesce->late, &quiesce->waiting);
    list_splice(&quiesce->waiting, &quiesce->late);
    return quiesce->retries == 0 || can_all_wait(quiesce, load, now) ? ADMIT_ALL : ADMIT_SHORT;
}

/* In powers of two, since each rise makes all the held queues ask again. */
uint64_t quiesce_admission_beside(uint64_t oldest) {
    uint64_t admission = ADMIT_SHORT;
    while (2 * admission * AGE_FACTOR <= oldest)
        admission *= 2;
    return admission;
}

static uint64_t advance(struct quiesce *quiesce, struct device_load load, uint64_t now) {
    if (quiesce->running > 0)
        return now - quiesce->opened_at < WINDOW_LENGTH ? ADMIT_NONE : ADMIT_SHORT;
    if (quiesce->is_open)
        return close_window(quiesce, load, now);
    if (load.longest >= LONG_WORK)
        return can_all_wait(quiesce, load, now) ? ADMIT_ALL : quiesce_admission_beside(load.oldest);
    /* An estimate can be wrong, so even short work drains first. */
    if (!load.is_busy)
        open_window(quiesce, now);
    return ADMIT_NONE;
}

bool quiesce_update(struct quiesce *quiesce, struct device_load load, uint64_t now) {
    uint64_t before = quiesce->admission;
    quiesce->admission = advance(quiesce, load, now);
    quiesce->bars_unknown &= quiesce->admission != ADMIT_ALL;
    return quiesce->admission > before;
}
