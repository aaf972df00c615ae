#include "daemon/context/sched/watchdog.h"

#include "util/clock.h"
#include "util/loss.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define TICK (20 * MILLISECOND)
#define LOOP_TIME (2 * SECOND)

void watchdog_describe(const struct breadcrumbs *late, char *cause, size_t size) {
    snprintf(cause, size,
             late->orphaned ? LOSS_GRACE "%d was still running %g s after that process had gone"
                            : LOSS_DEADLINE "%d outlasted its deadline of %g s",
             (int)late->pid, (double)late->allowance / SECOND);
}

_Noreturn static void expire(struct context_page *page, const struct breadcrumbs *late) {
    watchdog_describe(late, page->cause, sizeof page->cause);
    context_page_finish();
    _exit(EXIT_FAILURE);
}

/* Returns whether any hardware stream has a deadline. */
static bool inspect(struct context_page *page) {
    bool any = false;
    uint64_t now = clock_now();
    for (size_t i = 0; i < HW_STREAM_COUNT; i++) {
        uint64_t deadline = page->streams[i].deadline;
        if (deadline && now > deadline + LOOP_TIME)
            expire(page, &page->streams[i]);
        any = any || deadline;
    }
    return any;
}

static void *watch(void *argument) {
    struct watchdog *watchdog = argument;
    for (;;) {
        nanosleep(&(struct timespec){.tv_nsec = TICK}, NULL);
        /* Disarming before the look means that a deadline set meanwhile is seen or posted. */
        watchdog->armed = false;
        if (inspect(watchdog->page)) {
            watchdog->armed = true;
        } else {
            sem_wait(&watchdog->alarm_set);
            while (sem_trywait(&watchdog->alarm_set) == 0) {
            }
        }
    }
    return NULL;
}

bool watchdog_start(struct watchdog *watchdog, struct context_page *page, struct error *error) {
    pthread_t thread;
    *watchdog = (struct watchdog){.page = page};
    sem_init(&watchdog->alarm_set, 0, 0);
    errno = pthread_create(&thread, NULL, watch, watchdog);
    return errno == 0 || fail_errno(error, "cannot start the watchdog");
}

void watchdog_arm(struct watchdog *watchdog) {
    if (!watchdog->armed && !atomic_exchange(&watchdog->armed, true))
        sem_post(&watchdog->alarm_set);
}
