/* After a failed allocation: gets back what has been freed but not yet returned to the driver. That
 * may lie behind a kernel that never ends, so it gives up after a while. */
#pragma once

#include "daemon/context/memory/reaper.h"
#include "daemon/context/sched/tenant.h"

struct reclaim {
    struct deferred step;
    struct chore flushed;
    uv_timer_t patience;
    void (*done)(struct reclaim *reclaim);
};

void reclaim_start(struct reclaim *reclaim, uv_loop_t *loop, struct tenant *tenant,
                   void (*done)(struct reclaim *reclaim));
