#include "daemon/context/memory/reaper.h"

#include "daemon/context/sched/scheduler.h"
#include "daemon/context/worker.h"

#include <stdlib.h>

/* A device that is never idle must still give memory back. */
#define BACKLOG_SIZE_LIMIT (4 * GIB)
#define BACKLOG_COUNT_LIMIT 4096

struct batch {
    struct job job;
    struct list chores;
    bool forced;
};

static struct {
    struct list chores;
    size_t size, count;
    unsigned batches, forced_batches;
} backlog = {.chores = LIST_INITIALIZER(backlog.chores)};

/* Keeps an idle-time batch from leaving chores undone while a forced one follows it. */
static _Atomic bool forcing;

static void append(struct chore *chore) {
    list_append(&backlog.chores, &chore->in_reaper);
    backlog.size += chore->size;
    backlog.count++;
}

static bool run_batch(struct job *job, struct error *error) {
    (void)error;
    struct batch *batch = CONTAINER_OF(job, struct batch, job);
    for (struct chore *chore; (forcing || !scheduler_is_wanted()) &&
                              (chore = list_pop(&batch->chores, struct chore, in_reaper));)
        chore->run(chore);
    return true;
}

static void finish_batch(struct job *job, const struct error *error) {
    (void)error;
    struct batch *batch = CONTAINER_OF(job, struct batch, job);
    for (struct chore *chore; (chore = list_pop(&batch->chores, struct chore, in_reaper));)
        append(chore);
    backlog.batches--;
    backlog.forced_batches -= batch->forced;
    forcing = backlog.forced_batches > 0;
    if (!batch->forced)
        scheduler_hold(false);
    free(batch);
}

static void start_batch(bool forced) {
    struct batch *batch = malloc(sizeof *batch);
    if (!batch)
        return;
    batch->forced = forced;
    list_init(&batch->chores);
    list_splice(&batch->chores, &backlog.chores);
    backlog.size = backlog.count = 0;
    backlog.batches++;
    backlog.forced_batches += forced;
    forcing = backlog.forced_batches > 0;
    if (!forced)
        scheduler_hold(true);
    worker_queue(&batch->job, run_batch, finish_batch);
}

void reaper_add(struct chore *chore, size_t size, void (*run)(struct chore *chore)) {
    chore->size = size;
    chore->run = run;
    append(chore);
    if (backlog.size > BACKLOG_SIZE_LIMIT || backlog.count > BACKLOG_COUNT_LIMIT)
        reaper_force();
}

void reaper_use_idle_time(void) {
    if (backlog.count > 0 && backlog.batches == 0)
        start_batch(false);
}

void reaper_force(void) {
    start_batch(true);
}
