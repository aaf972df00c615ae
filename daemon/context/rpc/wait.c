#include "daemon/context/rpc/wait.h"

#include "daemon/context/context.h"

#include <inttypes.h>
#include <stdlib.h>

struct wait {
    struct call call;
    struct watcher watcher;
    struct stream *stream;
    uint64_t timeout_us;
    uv_timer_t timer;
};

static void free_wait(uv_handle_t *timer) {
    free(CONTAINER_OF(timer, struct wait, timer));
}

static void finish(struct wait *wait, const struct error *error) {
    call_finish(&wait->call, NULL, error);
    watcher_stop(&wait->watcher);
    if (wait->timeout_us)
        uv_close((uv_handle_t *)&wait->timer, free_wait);
    else
        free(wait);
}

static void on_done(struct watcher *watcher) {
    struct wait *wait = CONTAINER_OF(watcher, struct wait, watcher);
    struct failure *failure = watcher->marker->failure;
    if (failure && wait->stream)
        stream_report(wait->stream, failure);
    finish(wait, failure ? &failure->error : NULL);
}

static void on_timeout(uv_timer_t *timer) {
    struct wait *wait = CONTAINER_OF(timer, struct wait, timer);
    SCOPED_ERROR(error);
    error_set(&error, STATUS_TIMED_OUT, "%s: the work is not done after %" PRIu64 " microseconds",
              wait->call.method->params.name, wait->timeout_us);
    finish(wait, &error);
}

bool wait_start(struct call *call, struct marker *marker, struct stream *stream,
                uint64_t timeout_us, struct error *error) {
    struct wait *wait = malloc(sizeof *wait);
    if (!wait)
        return fail_no_memory(error);
    wait->stream = stream;
    wait->timeout_us = timeout_us;
    watcher_start(&wait->watcher, marker, on_done);
    if (timeout_us) {
        /* libuv counts whole milliseconds, of which the current one is partly gone. */
        uv_update_time(context.loop);
        uv_timer_init(context.loop, &wait->timer);
        uv_timer_start(&wait->timer, on_timeout, timeout_us / 1000 + 2, 0);
    }
    return call_park(&wait->call, call, false);
}
