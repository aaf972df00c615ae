/* Builds the supervisor from its layers and connects them. It also handles what concerns the whole
 * daemon: the start, signals, a reload, --idle-exit and the stop. */
#include "daemon/supervisor/main.h"

#include "daemon/ipc/log.h"
#include "daemon/supervisor/child/environment.h"
#include "daemon/supervisor/core/discovery.h"
#include "daemon/supervisor/core/holders.h"
#include "daemon/supervisor/core/shutdown.h"
#include "daemon/supervisor/rpc/connection.h"
#include "daemon/supervisor/systemd.h"
#include "util/clock.h"
#include "util/text.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define STOP_POLL_MILLISECONDS 20
/* Time for a control connection that has only just come to ask what it came for. */
#define ASKING_TIME SECOND

static const int signal_numbers[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR1};

struct daemon {
    const struct daemon_options *options;
    struct policy *first_policy; /* it still holds for the keys that need a restart */
    uv_loop_t loop;
    struct supervisor supervisor;
    struct discovery discovery;
    struct cache cache;
    struct compile_queue compiles;
    struct search search;
    struct rpc_server server;
    struct systemd systemd;
    uv_signal_t signals[COUNT_OF(signal_numbers)];
    uv_timer_t timer; /* for --idle-exit, and then for stopping */
    uint64_t stopping_since;
    int exit_status;
};

static struct daemon *daemon_of(struct supervisor *supervisor) {
    return CONTAINER_OF(supervisor, struct daemon, supervisor);
}

/* The loop ends when the last child has. */
static void stop(struct daemon *daemon, int exit_status, const char *reason) {
    struct supervisor *supervisor = &daemon->supervisor;
    if (supervisor->phase == PHASE_STOPPED)
        return;
    supervisor->phase = PHASE_STOPPED;
    daemon->exit_status = exit_status;
    systemd_note_stopping(&daemon->systemd, 0);
    listener_close(&daemon->server.listener);
    uv_close((uv_handle_t *)&daemon->timer, NULL);
    contexts_terminate(supervisor, NULL, reason);
    search_pool_stop(&daemon->search.pool);
    discovery_stop(&daemon->discovery);
    devices_stop(supervisor);
    connections_close(&daemon->server);
}

static void fail_start(struct daemon *daemon, const struct error *error) {
    log_event(LOG_ERR, NULL, "%s", error_text(error));
    stop(daemon, EXIT_FAILURE, STOPPING_REASON);
}

static void on_stop_poll(uv_timer_t *timer) {
    struct daemon *daemon = CONTAINER_OF(timer, struct daemon, timer);
    uint64_t waited = clock_now() - daemon->stopping_since;
    struct load load = contexts_load(&daemon->supervisor, NULL);
    if (load.contexts == 0 && !connections_are_waiting(&daemon->server, waited < ASKING_TIME)) {
        stop(daemon, EXIT_SUCCESS, STOPPING_REASON);
    } else if (waited / MICROSECOND >= policy_daemon(daemon->supervisor.policy)->stop_timeout_us) {
        log_line("warning: stop_timeout has passed; clients left: %zu", (size_t)load.clients);
        stop(daemon, EXIT_SUCCESS,
             STOPPING_REASON ", and could not wait for this client (stop_timeout)");
    }
}

static void stop_gracefully(struct daemon *daemon) {
    struct supervisor *supervisor = &daemon->supervisor;
    supervisor->phase = PHASE_STOPPING;
    daemon->stopping_since = clock_now();
    systemd_note_stopping(&daemon->systemd, policy_daemon(supervisor->policy)->stop_timeout_us);
    /* systemd's socket stays, so those who come now are served by the next daemon. */
    if (!daemon->server.listener.owns_path)
        listener_suspend(&daemon->server.listener);
    contexts_close_when_idle(supervisor);
    uv_timer_start(&daemon->timer, on_stop_poll, 0, STOP_POLL_MILLISECONDS);
}

static void warn_of_unknown_nodes(struct supervisor *supervisor) {
    devices_for_each(device, supervisor)
        if (policy_daemon(supervisor->policy)->require_device_access &&
            !text_is_set(device->info.node))
            log_line("warning: require_device_access keeps everyone off %s, whose node is not "
                     "known; name it, as in 'devices = %s,node=/dev/FILE'",
                     device->id, device->id);
}

static void apply_to_daemon(struct daemon *daemon, const struct daemon_policy *old,
                            const struct daemon_policy *new) {
    const struct daemon_policy *first = policy_daemon(daemon->first_policy);
    if (!device_specs_equal(&first->devices, &new->devices))
        log_line("warning: a change of 'devices' needs a restart");
    if (strcmp(first->cache_folder ? first->cache_folder : "",
               new->cache_folder ? new->cache_folder : "") != 0)
        log_line("warning: a change of 'cache_folder' needs a restart");
    if (new->socket_mode != old->socket_mode &&
        !listener_set_mode(&daemon->server.listener, new->socket_mode))
        log_line("warning: cannot change the mode of %s", daemon->server.listener.path);
}

static void reload(struct daemon *daemon) {
    struct supervisor *supervisor = &daemon->supervisor;
    error_clear(&supervisor->config_problem);
    struct policy *old = supervisor->policy;
    struct policy *new = policy_load(daemon->options->config, &supervisor->config_problem);
    if (!new) {
        log_event(LOG_ERR, NULL, "%s; the old settings stay in force",
                  supervisor_config_problem(supervisor));
        return;
    }
    policy_log_warnings(new);
    apply_to_daemon(daemon, policy_daemon(old), policy_daemon(new));
    supervisor_set_policy(supervisor, new);
    if (old != daemon->first_policy)
        policy_free(old);
    connections_recheck(&daemon->server);
    warn_of_unknown_nodes(supervisor);
    log_line("the configuration is reloaded");
}

static void on_signal(uv_signal_t *handle, int signal) {
    struct daemon *daemon = handle->data;
    enum phase phase = daemon->supervisor.phase;
    if (signal == SIGUSR1 && phase == PHASE_SERVING) {
        restart_on_signal(&daemon->server.restart);
    } else if (signal == SIGUSR1 && phase == PHASE_STARTING && daemon->supervisor.has_store) {
        _exit(EXIT_SUCCESS);
    } else if (signal == SIGTERM || signal == SIGINT) {
        log_line("stopping on %s", signal == SIGTERM ? "SIGTERM" : "SIGINT");
        if (signal == SIGTERM && phase == PHASE_SERVING)
            stop_gracefully(daemon);
        else
            stop(daemon, EXIT_SUCCESS, STOPPING_REASON);
    } else if (signal == SIGHUP && phase == PHASE_SERVING) {
        systemd_note_reloading();
        reload(daemon);
        systemd_note_ready(&daemon->systemd);
    } else if (signal == SIGHUP && phase == PHASE_STARTING) {
        reload(daemon);
    }
}

static void on_idle(uv_timer_t *timer) {
    struct daemon *daemon = CONTAINER_OF(timer, struct daemon, timer);
    if (listener_has_waiting(&daemon->server.listener) ||
        holders_are_alive(&daemon->supervisor.holders))
        return;
    log_line("stopping after %d s without a client", (int)daemon->options->idle_exit_seconds);
    stop(daemon, EXIT_SUCCESS, STOPPING_REASON);
}

static void on_use_count(struct supervisor *supervisor) {
    struct daemon *daemon = daemon_of(supervisor);
    uint64_t milliseconds = daemon->options->idle_exit_seconds * 1000;
    systemd_note_change(&daemon->systemd);
    if (supervisor_is_stopping(supervisor) || milliseconds == 0)
        return;
    if (supervisor->use_count == 0)
        uv_timer_start(&daemon->timer, on_idle, milliseconds, milliseconds);
    else
        uv_timer_stop(&daemon->timer);
}

static void start_serving(struct daemon *daemon) {
    struct supervisor *supervisor = &daemon->supervisor;
    SCOPED_ERROR(error);
    struct listener *listener = &daemon->server.listener;
    /* The last daemon's contexts may have left a probe no room. */
    if (!(restart_has_contexts(&daemon->server.restart) ||
          devices_check_usable(supervisor, &error)) ||
        !listener_start(listener, &daemon->loop, connection_accept, &error)) {
        fail_start(daemon, &error);
        return;
    }
    log_line("listening on %s", listener->path);
    warn_of_unknown_nodes(supervisor);
    supervisor->phase = PHASE_SERVING;
    restart_inherit(&daemon->server.restart);
    systemd_note_ready(&daemon->systemd);
    on_use_count(supervisor);
}

static void on_discovered(struct discovery *discovery, const struct error *error) {
    if (error)
        fail_start(daemon_of(discovery->supervisor), error);
    else
        devices_probe_all(discovery->supervisor);
}

static void on_probes_done(struct supervisor *supervisor) {
    if (supervisor->phase == PHASE_STARTING)
        start_serving(daemon_of(supervisor));
    else
        rpc_server_on_probes_done(&daemon_of(supervisor)->server);
}

static void on_context_call(struct context *context, uint32_t id, const struct method *method,
                            const union internal_params *params) {
    rpc_server_on_context_call(&daemon_of(context->supervisor)->server, context, id, method,
                               params);
}

static void on_context_ended(struct context *context) {
    rpc_server_on_context_ended(&daemon_of(context->supervisor)->server, context);
}

static void on_context_replaced(struct context *old, struct context *successor) {
    rpc_server_on_context_replaced(&daemon_of(old->supervisor)->server, old, successor);
}

static void on_exit_reason(struct supervisor *supervisor, uint64_t token, uid_t uid,
                           const char *reason) {
    rpc_server_on_exit_reason(&daemon_of(supervisor)->server, token, uid, reason);
}

static void on_share_removed(struct supervisor *supervisor, uint64_t id) {
    rpc_server_on_share_removed(&daemon_of(supervisor)->server, id);
}

static void on_user_removed(struct user *user) {
    user_cache_vacate(&daemon_of(user->supervisor)->cache, user);
}

static void on_usage_done(struct supervisor *supervisor) {
    rpc_server_on_usage_done(&daemon_of(supervisor)->server);
}

static void on_status_change(struct supervisor *supervisor) {
    systemd_note_change(&daemon_of(supervisor)->systemd);
}

static const struct supervisor_hooks hooks = {
    .on_context_call = on_context_call,
    .on_context_ended = on_context_ended,
    .on_context_replaced = on_context_replaced,
    .on_exit_reason = on_exit_reason,
    .on_share_removed = on_share_removed,
    .on_user_removed = on_user_removed,
    .on_probes_done = on_probes_done,
    .on_usage_done = on_usage_done,
    .on_use_count = on_use_count,
    .on_status_change = on_status_change,
    .store = systemd_store,
};

/* Each client and each host buffer is a descriptor, here or in a child. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static void start(struct daemon *daemon) {
    struct supervisor *supervisor = &daemon->supervisor;
    const struct daemon_options *options = daemon->options;
    const struct daemon_policy *policy = policy_daemon(daemon->first_policy);
    supervisor_init(supervisor, &daemon->loop, daemon->first_policy, &hooks);
    compile_queue_init(&daemon->compiles, &daemon->cache);
    search_init(&daemon->search, &daemon->cache, &daemon->compiles);
    rpc_server_init(&daemon->server, supervisor, &daemon->cache, &daemon->compiles,
                    &daemon->search);
    for (size_t i = 0; i < COUNT_OF(daemon->signals); i++) {
        uv_signal_init(&daemon->loop, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        uv_signal_start(&daemon->signals[i], on_signal, signal_numbers[i]);
        uv_unref((uv_handle_t *)&daemon->signals[i]);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    uv_timer_init(&daemon->loop, &daemon->timer);
    restart_init(&daemon->server.restart, &daemon->server, options->arguments);
    systemd_start(&daemon->systemd, supervisor);

    SCOPED_ERROR(error);
    if (!restart_open_listener(&daemon->server.restart, options->socket, policy->socket_mode,
                               &error)) {
        fail_start(daemon, &error);
        return;
    }
    cache_open(&daemon->cache, &daemon->loop, policy->cache_folder);
    discovery_start(&daemon->discovery, supervisor,
                    options->devices.count ? &options->devices : &policy->devices, on_discovered);
}

void supervisor_main(const struct daemon_options *options) {
    SCOPED_ERROR(error);
    struct daemon daemon = {.options = options,
                            .first_policy = policy_load(options->config, &error)};
    if (!daemon.first_policy) {
        log_event(LOG_ERR, NULL, "%s", error_text(&error));
        exit(EXIT_FAILURE);
    }
    policy_log_warnings(daemon.first_policy);
    raise_descriptor_limit();
    environment_drop_own_runtime();
    if (uv_loop_init(&daemon.loop) != 0) {
        log_line("cannot start the event loop");
        exit(EXIT_FAILURE);
    }
    start(&daemon);
    uv_run(&daemon.loop, UV_RUN_DEFAULT);
    restart_finish(&daemon.server.restart);
    /* The state lasts as long as the process. Exiting here leaves it in a leak checker's sight. */
    exit(daemon.exit_status);
}
