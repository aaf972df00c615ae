#include "daemon/supervisor/supervisor.h"

#include "daemon/cache/cache.h"
#include "daemon/common/log.h"
#include "daemon/finder/finders.h"
#include "daemon/supervisor/contexts.h"
#include "daemon/supervisor/devices.h"
#include "daemon/supervisor/listener.h"
#include "daemon/supervisor/visitor.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>

static struct {
    const struct settings *settings;
    struct policy *policy;
    uv_loop_t loop;
    struct listener listener;
    uv_signal_t signals[2];
    uv_timer_t idle;
    int client_count;
    bool stopping;
    int exit_status;
} supervisor;

uv_loop_t *supervisor_loop(void) {
    return &supervisor.loop;
}

const struct policy *supervisor_policy(void) {
    return supervisor.policy;
}

/* The loop ends when the last child has. */
static void stop(int exit_status) {
    if (supervisor.stopping)
        return;
    supervisor.stopping = true;
    supervisor.exit_status = exit_status;
    sd_notify(0, "STOPPING=1");
    listener_close(&supervisor.listener);
    uv_close((uv_handle_t *)&supervisor.idle, NULL);
    contexts_stop();
    finders_stop();
    devices_stop();
    visitors_close();
}

static void on_signal(uv_signal_t *handle, int signal) {
    (void)handle;
    log_line("stopping on %s", signal == SIGTERM ? "SIGTERM" : "SIGINT");
    stop(EXIT_SUCCESS);
}

static void on_idle(uv_timer_t *timer) {
    (void)timer;
    if (listener_has_waiting(&supervisor.listener))
        return;
    log_line("stopping after %d s without a client", (int)supervisor.settings->idle_exit_seconds);
    stop(EXIT_SUCCESS);
}

void supervisor_count_clients(int change) {
    uint64_t milliseconds = supervisor.settings->idle_exit_seconds * 1000;
    supervisor.client_count += change;
    if (supervisor.stopping || milliseconds == 0)
        return;
    if (supervisor.client_count == 0)
        uv_timer_start(&supervisor.idle, on_idle, milliseconds, milliseconds);
    else
        uv_timer_stop(&supervisor.idle);
}

static void on_devices_found(const struct error *failure) {
    SCOPED_ERROR(error);
    if (supervisor.stopping)
        return;
    if (failure ||
        !listener_start(&supervisor.listener, &supervisor.loop, visitor_accept, &error)) {
        log_line("%s", error_text(failure ? failure : &error));
        stop(EXIT_FAILURE);
        return;
    }
    log_line("listening on %s", supervisor.listener.path);
    sd_notify(0, "READY=1");
    supervisor_count_clients(0);
}

/* Each client and each host buffer is a descriptor, here or in a child. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

int supervisor_main(const struct settings *settings) {
    SCOPED_ERROR(error);
    supervisor.settings = settings;
    supervisor.policy = policy_load(settings->config, &error);
    if (!supervisor.policy) {
        log_line("%s", error_text(&error));
        return EXIT_FAILURE;
    }
    raise_descriptor_limit();
    if (uv_loop_init(&supervisor.loop) != 0) {
        log_line("cannot start the event loop");
        return EXIT_FAILURE;
    }
    for (size_t i = 0; i < COUNT_OF(supervisor.signals); i++) {
        uv_signal_init(&supervisor.loop, &supervisor.signals[i]);
        uv_signal_start(&supervisor.signals[i], on_signal, i == 0 ? SIGTERM : SIGINT);
        uv_unref((uv_handle_t *)&supervisor.signals[i]);
    }
    uv_timer_init(&supervisor.loop, &supervisor.idle);

    if (listener_open(&supervisor.listener, settings->socket,
                      policy_daemon(supervisor.policy)->socket_mode, &error)) {
        cache_open();
        devices_find(settings, on_devices_found);
    } else {
        log_line("%s", error_text(&error));
        stop(EXIT_FAILURE);
    }
    uv_run(&supervisor.loop, UV_RUN_DEFAULT);
    return supervisor.exit_status;
}
