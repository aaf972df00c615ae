/* Ends the process when work has outlasted its deadline and the loop has not acted on that. It is a
 * thread of its own, because the loop may be stuck in the driver behind that very kernel.
 *
 * A deadline runs from a hardware stream's last progress, so it includes time spent behind other
 * clients' kernels. */
#pragma once

#include "daemon/ipc/context_page.h"

#include <semaphore.h>

struct watchdog {
    struct context_page *page;
    sem_t alarm_set;
    _Atomic bool armed;
};

bool watchdog_start(struct watchdog *watchdog, struct context_page *page, struct error *error);
/* A hardware stream has been given a deadline. */
void watchdog_arm(struct watchdog *watchdog);
/* Says which deadline has passed. */
void watchdog_describe(const struct breadcrumbs *late, char *cause, size_t size);
