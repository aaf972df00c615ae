#include "daemon/supervisor/rpc/restart.h"

#include "daemon/ipc/log.h"
#include "daemon/sandbox/tmpdir.h"
#include "daemon/supervisor/core/holders.h"
#include "daemon/supervisor/core/succession.h"
#include "daemon/supervisor/rpc/connection.h"
#include "daemon/supervisor/rpc/control_rpc.h"
#include "util/clock.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>

/* Names the descriptor of the last supervisor's state, across the exec. */
#define STATE_VARIABLE "GPUD_PREDECESSOR"

#define CHECK_MILLISECONDS 10000
#define SETTLE_POLL_MILLISECONDS 2
/* New clients wait meanwhile. */
#define SETTLE_TIME (10 * SECOND)
/* Time for a connection that has only just come to ask what it came for. */
#define ASKING_TIME (100 * MILLISECOND)
#define REAP_MILLISECONDS 250
#define REAP_TIME (60 * SECOND)

void restart_init(struct restart *restart, struct rpc_server *server, char **arguments) {
    *restart =
        (struct restart){server, realpath("/proc/self/exe", NULL), arguments, .check_output = -1};
    list_init(&restart->requests);
    uv_timer_init(server->supervisor->loop, &restart->timer);
    uv_timer_init(server->supervisor->loop, &restart->reap_timer);
    /* While the listener is suspended, `timer` may be all that keeps the loop running. */
    uv_unref((uv_handle_t *)&restart->reap_timer);
}

bool restart_is_under_way(const struct restart *restart) {
    return restart->phase != RESTART_NONE ||
           contexts_are_being_replaced(restart->server->supervisor);
}

struct state {
    struct restart *restart;
    int socket;
};

static void state_snapshot(struct snapshot *snapshot, struct restart *restart) {
    struct supervisor *supervisor = restart->server->supervisor;
    listener_snapshot(snapshot, &restart->server->listener);
    holders_snapshot(snapshot, &supervisor->holders);
    SNAPSHOT(snapshot, supervisor->last_client_id);
    SNAPSHOT(snapshot, supervisor->last_share_id);
    devices_for_each(device, supervisor)
        if (device->drained)
            snapshot_span(snapshot, device->id, strlen(device->id));
    for (wire_bytes id; (id = snapshot_span(snapshot, NULL, 0)).size > 0;)
        strv_printf(&restart->drained, "%.*s", (int)id.size, (const char *)id.data);
    size_t count = snapshot_number(snapshot, bytes_size(&restart->packed_contexts) / sizeof(int));
    if (snapshot->is_restoring && count > 0) {
        snapshot_need(snapshot, bytes_reserve(&restart->packed_contexts, count * sizeof(int)));
        bytes_commit(&restart->packed_contexts, count * sizeof(int));
    }
    for (size_t i = 0; i < count; i++)
        snapshot_fd(snapshot, (int *)(void *)bytes_data(&restart->packed_contexts) + i);
}

static void save_state(struct snapshot *snapshot) {
    struct state *state = snapshot->owner;
    int sender;
    state_snapshot(snapshot, state->restart);
    state->socket = snapshot_send(snapshot, &sender);
    close(sender);
}

static void restore_state(struct snapshot *snapshot) {
    const struct state *state = snapshot->owner;
    if (!snapshot_receive(snapshot, state->socket, false))
        snapshot_fail(snapshot, "it has another version");
    state_snapshot(snapshot, state->restart);
}

static int take_packed(struct restart *restart) {
    int fd = -1;
    if (restart_has_contexts(restart)) {
        memcpy(&fd, bytes_data(&restart->packed_contexts), sizeof fd);
        bytes_consume(&restart->packed_contexts, sizeof fd);
    }
    return fd;
}

static bool pack_contexts(struct restart *restart, struct error *error) {
    list_for_each(context, &restart->server->supervisor->contexts, struct context, in_all) {
        if (context->state != CONTEXT_RUNNING || !context->lifeline)
            continue;
        if (context_is_empty(context)) {
            context_stop(context);
            continue;
        }
        int packed = lifeline_pack(context, error);
        if (packed < 0)
            return false;
        bytes_append(&restart->packed_contexts, &packed, sizeof packed);
    }
    return !restart->packed_contexts.failed || fail_no_memory(error);
}

/* It returns only on an error. The next supervisor unblocks the signals once it handles them. */
static void become_successor(struct restart *restart, struct error *error) {
    struct state state = {restart, -1};
    if (pack_contexts(restart, error) && snapshot_try(save_state, &state, error)) {
        char number[16];
        sigset_t all, before;
        snprintf(number, sizeof number, "%d", state.socket);
        setenv(STATE_VARIABLE, number, 1);
        fcntl(state.socket, F_SETFD, 0);
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, &before);
        execv(restart->program, restart->arguments);
        error_set_errno(error, "cannot run %s", restart->program);
        sigprocmask(SIG_SETMASK, &before, NULL);
        unsetenv(STATE_VARIABLE);
    }
    fd_close(&state.socket);
    while (restart_has_contexts(restart))
        close(take_packed(restart));
    bytes_clear(&restart->packed_contexts);
}

static bool is_restoring(const struct supervisor *supervisor) {
    list_for_each(context, &supervisor->contexts, struct context, in_all)
        if (context->succession)
            return true;
    return false;
}

static void settle(uv_timer_t *timer) {
    struct restart *restart = CONTAINER_OF(timer, struct restart, timer);
    struct supervisor *supervisor = restart->server->supervisor;
    uint64_t waited = clock_now() - restart->since;
    /* A snapshot that is on its way would be lost. With the store, its predecessor still is there.
     */
    bool must_wait = is_restoring(supervisor) && !(restart->exits && waited > SETTLE_TIME);
    if (supervisor->phase == PHASE_SERVING &&
        (must_wait ||
         (waited < SETTLE_TIME && connections_are_waiting(restart->server, waited < ASKING_TIME))))
        return;
    uv_timer_stop(timer);
    restart->phase = RESTART_NONE;
    if (supervisor->phase != PHASE_SERVING)
        return;
    compile_queue_kill(restart->server->compiles);
    if (restart->exits)
        _exit(EXIT_SUCCESS);
    SCOPED_ERROR(error);
    sd_notify(0, "RELOADING=1");
    become_successor(restart, &error);
    log_event(LOG_ERR, NULL, "the restart has failed, and this daemon goes on: %s",
              error_text(&error));
    listener_resume(&restart->server->listener);
    sd_notify(0, "READY=1");
}

static void begin_settling(struct restart *restart) {
    log_line("restarting; the contexts go on serving meanwhile");
    restart->phase = RESTART_SETTLING;
    restart->since = clock_now();
    listener_suspend(&restart->server->listener);
    uv_timer_start(&restart->timer, settle, 0, SETTLE_POLL_MILLISECONDS);
}

static void end_check(struct restart *restart, const char *objection) {
    SCOPED_ERROR(error);
    restart->phase = RESTART_NONE;
    uv_timer_stop(&restart->timer);
    if (objection) {
        error_set(&error, STATUS_UNSUPPORTED, "%s cannot take over, so this daemon goes on: %s",
                  restart->program ? restart->program : "the program", objection);
        log_event(LOG_ERR, NULL, "%s", error_text(&error));
    }
    list_for_each(request, &restart->requests, struct request, in_waiting)
        request_reply(request, objection ? NULL : &(wire_nothing){0}, &error);
    if (!objection && restart->server->supervisor->phase == PHASE_SERVING)
        begin_settling(restart);
}

static void on_check_closed(uv_handle_t *process) {
    struct restart *restart = CONTAINER_OF(process, struct restart, check);
    char said[KIB] = "";
    ssize_t size = pread(restart->check_output, said, sizeof said - 1, 0);
    said[size > 0 && said[size - 1] == '\n' ? size - 1 : MAX(size, 0)] = '\0';
    fd_close(&restart->check_output);
    /* An empty file runs as a shell script, and succeeds. */
    end_check(restart, restart->has_succeeded && strstr(said, SUCCESSOR_AGREES) ? NULL
                       : *said                                                  ? said
                               : "it does not start or does not answer");
}

static void on_checked(uv_process_t *process, int64_t status, int signal) {
    CONTAINER_OF(process, struct restart, check)->has_succeeded = status == 0 && signal == 0;
    uv_close((uv_handle_t *)process, on_check_closed);
}

static void on_check_timeout(uv_timer_t *timer) {
    uv_process_kill(&CONTAINER_OF(timer, struct restart, timer)->check, SIGKILL);
}

static void begin_check(struct restart *restart) {
    SCOPED_STRV(command);
    strv_add(&command, restart->arguments[0]);
    strv_printf(&command, "--check-successor=%d", SNAPSHOT_VERSION);
    for (char **argument = restart->arguments + 1; *argument; argument++)
        strv_add(&command, *argument);
    restart->has_succeeded = false;
    restart->check_output = memfd_create("gpud-check", MFD_CLOEXEC);
    if (command.failed || restart->check_output < 0 || !restart->program) {
        fd_close(&restart->check_output);
        end_check(restart, "it cannot be asked");
        return;
    }
    uv_stdio_container_t files[] = {
        {UV_IGNORE}, {UV_IGNORE}, {UV_INHERIT_FD, {.fd = restart->check_output}}};
    uv_process_options_t options = {.exit_cb = on_checked,
                                    .file = restart->program,
                                    .args = (char **)strv_items(&command),
                                    .stdio_count = COUNT_OF(files),
                                    .stdio = files};
    restart->phase = RESTART_CHECKING;
    if (uv_spawn(restart->server->supervisor->loop, &restart->check, &options) == 0)
        uv_timer_start(&restart->timer, on_check_timeout, CHECK_MILLISECONDS, 0);
    else
        uv_close((uv_handle_t *)&restart->check, on_check_closed);
}

CONTROL_HANDLER(restart) {
    struct restart *restart = &request->server->restart;
    struct supervisor *supervisor = request->server->supervisor;
    if (supervisor->phase != PHASE_SERVING)
        return fail(error, STATUS_UNAVAILABLE, STOPPING_REASON);
    if (params->contexts) {
        contexts_replace_all(supervisor);
        request_reply(request, &(wire_nothing){0}, NULL);
        return true;
    }
    /* A replacement after a fault is soon over, and `settle` waits for it. */
    if (restart->phase != RESTART_NONE || contexts_await_restart(supervisor))
        return fail(error, STATUS_NOT_READY,
                    "a restart is still under way; 'gpuctl status' says when it is done");
    list_append(&restart->requests, &request->in_waiting);
    begin_check(restart);
    return true;
}

void restart_on_signal(struct restart *restart) {
    if (restart->phase != RESTART_NONE)
        return;
    restart->exits = restart->server->supervisor->has_store;
    if (restart->exits)
        begin_settling(restart);
    else
        begin_check(restart);
}

struct search_for_child {
    pid_t pid;
    bool is_ours;
};

static void look_for_child(uv_handle_t *handle, void *argument) {
    struct search_for_child *search = argument;
    search->is_ours |= handle->type == UV_PROCESS && ((uv_process_t *)handle)->pid == search->pid;
}

/* After an exec the last supervisor's children are still ours, and libuv knows nothing of them. */
static void reap(uv_timer_t *timer) {
    struct restart *restart = CONTAINER_OF(timer, struct restart, reap_timer);
    for (siginfo_t ended = {0};
         waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid;
         ended.si_pid = 0) {
        struct search_for_child search = {ended.si_pid};
        uv_walk(timer->loop, look_for_child, &search);
        if (search.is_ours)
            return;
        waitpid(ended.si_pid, NULL, 0);
        tmpdir_remove(ended.si_pid);
    }
    if (restart_is_under_way(restart))
        restart->reap_until = clock_now() + REAP_TIME;
    if (clock_now() > restart->reap_until)
        uv_timer_stop(timer);
}

void restart_finish(struct restart *restart) {
    uint64_t end = restart->reap_until ? clock_now() + SECOND : 0;
    for (pid_t ended; clock_now() < end && (ended = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (ended > 0)
            tmpdir_remove(ended);
        else
            uv_sleep(1);
    }
}

/* Returns systemd's listening socket, or -1. */
static int take_from_systemd(struct restart *restart, struct error *error) {
    char **names = NULL;
    int count = sd_listen_fds_with_names(1, &names), listening = -1;
    for (int i = 0, fd = SD_LISTEN_FDS_START; i < count; i++, fd++) {
        if (text_starts_with(names[i], LIFELINE_PREFIX))
            bytes_append(&restart->packed_contexts, &fd, sizeof fd);
        else if (listening < 0)
            listening = fd;
        else
            error_set(error, STATUS_INVALID_ARGUMENT,
                      "systemd must pass one listening Unix socket");
        free(names[i]);
    }
    free((void *)names);
    return listening;
}

bool restart_open_listener(struct restart *restart, const char *path, mode_t mode,
                           struct error *error) {
    struct listener *listener = &restart->server->listener;
    const char *number = getenv(STATE_VARIABLE);
    *listener = (struct listener){.fd = -1, .lock_fd = -1};
    if (!number) {
        int activated = take_from_systemd(restart, error);
        return error->status == STATUS_OK && listener_open(listener, activated, path, mode, error);
    }
    struct state state = {restart, (int)strtol(number, NULL, 10)};
    unsetenv(STATE_VARIABLE);
    bool ok = snapshot_try(restore_state, &state, error) ||
              fail_within(error, "cannot take over from the last daemon: ");
    close(state.socket);
    restart->reap_until = clock_now() + REAP_TIME;
    uv_timer_start(&restart->reap_timer, reap, 0, REAP_MILLISECONDS);
    if (ok)
        listener_set_mode(listener, mode);
    return ok;
}

void restart_inherit(struct restart *restart) {
    struct supervisor *supervisor = restart->server->supervisor;
    while (restart_has_contexts(restart))
        contexts_inherit(supervisor, take_packed(restart));
    bytes_clear(&restart->packed_contexts);
    devices_for_each(device, supervisor)
        device->drained |= strv_contains(&restart->drained, device->id);
    strv_clear(&restart->drained);
}
