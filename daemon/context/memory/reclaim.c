#include "daemon/context/memory/reclaim.h"

#include "daemon/context/memory/pool.h"

#define PATIENCE_MILLISECONDS 2000

static void on_timer_closed(uv_handle_t *timer) {
    struct reclaim *reclaim = CONTAINER_OF(timer, struct reclaim, patience);
    reclaim->done(reclaim);
}

static void finish(uv_timer_t *timer) {
    struct reclaim *reclaim = CONTAINER_OF(timer, struct reclaim, patience);
    list_remove(&reclaim->step.in_tenant);
    reaper_cancel_flush(&reclaim->flushed);
    uv_close((uv_handle_t *)timer, on_timer_closed);
}

static void on_flushed(struct chore *flushed) {
    finish(&CONTAINER_OF(flushed, struct reclaim, flushed)->patience);
}

static void on_zeroed(struct deferred *step) {
    pool_trim();
    reaper_flush(&CONTAINER_OF(step, struct reclaim, step)->flushed, on_flushed);
}

static void on_work_done(struct deferred *step) {
    pool_defer(step, on_zeroed);
}

void reclaim_start(struct reclaim *reclaim, uv_loop_t *loop, struct tenant *tenant,
                   void (*done)(struct reclaim *reclaim)) {
    reclaim->done = done;
    list_init(&reclaim->step.in_tenant);
    list_init(&reclaim->flushed.in_reaper);
    uv_timer_init(loop, &reclaim->patience);
    uv_timer_start(&reclaim->patience, finish, PATIENCE_MILLISECONDS, 0);
    if (list_empty(&tenant->deferred))
        on_work_done(&reclaim->step);
    else
        tenant_defer(tenant, &reclaim->step, on_work_done);
}
