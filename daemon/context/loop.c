#include "daemon/context/loop.h"

#include "util/spin.h"

#include <errno.h>
#include <sys/timerfd.h>

#define SPIN_TIME (200 * MICROSECOND)
/* Sockets are looked at this often, or half as often while there is other work. */
#define SOCKET_INTERVAL (30 * MICROSECOND)
/* A nap is this fraction of the time that the device has been silent, which bounds the delay. */
#define NAP_FRACTION 128
#define SHORTEST_NAP (25 * MICROSECOND)
#define LONGEST_NAP MILLISECOND

static void on_timer(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    const struct loop *loop = CONTAINER_OF(poll, struct loop, timer_poll);
    uint64_t expirations;
    while (read(loop->timer_fd, &expirations, sizeof expirations) < 0 && errno == EINTR) {
    }
}

bool loop_init(struct loop *loop, struct replacement *replacement, struct error *error) {
    struct server *server = replacement->server;
    uv_loop_t *uv = server->context->config.loop;
    loop->server = server;
    loop->replacement = replacement;
    loop->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (loop->timer_fd < 0 || (errno = -uv_poll_init(uv, &loop->timer_poll, loop->timer_fd)))
        return fail_errno(error, "cannot create a timer");
    uv_poll_start(&loop->timer_poll, UV_READABLE, on_timer);
    uv_prepare_init(uv, &loop->before_sleep);
    return true;
}

/* libuv runs due timers before it polls, so only here is it known that nothing is left to do. */
static void before_sleep(uv_prepare_t *prepare) {
    const struct loop *loop = CONTAINER_OF(prepare, struct loop, before_sleep);
    struct context *context = loop->server->context;
    uint64_t silence = clock_now() - loop->last_work;
    if (server_is_polling(loop->server) || scheduler_has_ready(&context->scheduler) ||
        context->scheduler.fault) {
        uv_stop(prepare->loop);
    } else if (scheduler_prepare_sleep(&context->scheduler)) {
        uint64_t nap = MIN(MAX(silence / NAP_FRACTION, SHORTEST_NAP), LONGEST_NAP);
        timerfd_settime(loop->timer_fd, 0, &(struct itimerspec){.it_value.tv_nsec = (long)nap},
                        NULL);
    } else {
        reaper_hurry(&context->reaper);
        if (quiesce_is_pending(&context->quiesce))
            uv_stop(prepare->loop);
    }
}

static void sleep_once(struct loop *loop) {
    uv_prepare_start(&loop->before_sleep, before_sleep);
    uv_run(loop->before_sleep.loop, UV_RUN_ONCE);
    uv_prepare_stop(&loop->before_sleep);
}

void loop_run(struct loop *loop) {
    struct server *server = loop->server;
    struct scheduler *scheduler = &server->context->scheduler;
    for (uint64_t last_poll = 0;;) {
        uint64_t now = clock_now();
        scheduler_set_time(scheduler, now);
        bool worked = server_serve(server, now);
        worked |= scheduler_run(scheduler, worked ? clock_now() : now);
        replacement_poll(loop->replacement);
        worked |= server_flush(server);
        if (worked)
            loop->last_work = now;

        if (!server_is_polling(server) &&
            (now - loop->last_work > SPIN_TIME || !scheduler_is_busy(scheduler))) {
            sleep_once(loop);
            last_poll = clock_now();
        } else if (now - last_poll > (worked ? 2 * SOCKET_INTERVAL : SOCKET_INTERVAL)) {
            uv_run(loop->before_sleep.loop, UV_RUN_NOWAIT);
            last_poll = now;
        } else if (!worked) {
            spin_step(now - loop->last_work);
        }
    }
}
