/* When a context that works is ended: it is empty, its job is over, its device is drained, or the
 * daemon is stopping. */
#pragma once

#include "daemon/supervisor/context.h"

#define DRAINED_REASON "an admin has drained the device, and ended its contexts"

/* Call when its clients have changed. */
void endings_review(struct context *context);
void endings_review_all(void);
/* Call when it has become ready. */
void endings_watch(struct context *context);
/* It has been told to evict a client. If it is too stuck to do so, it is killed. */
void endings_insist_on_eviction(struct context *context);

/* From now on contexts close their idle clients, and end with the last. */
void endings_wind_down(void);
/* Ends all of them now: on that device, or with NULL on all. */
void endings_dismiss_all(const struct device *device, const char *reason);
