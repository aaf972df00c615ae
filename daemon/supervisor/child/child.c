#include "daemon/supervisor/child/child.h"

#include "daemon/sandbox/parent_death.h"
#include "daemon/sandbox/tmpdir.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#ifdef __SANITIZE_THREAD__
/* libuv closes a spawn's pipe behind the sanitizer's back, which then takes the next file with that
 * number for the same one. The last two name the cache's side, for when the pipe's stack is lost.
 * A context may copy a module's variable while it is written, and then discards that copy.
 * After a fault it may save a copy that is under way, and then tells the client of the loss. */
const char *thread_suppressions(void) __asm__("__tsan_default_suppressions");

const char *thread_suppressions(void) {
    return "race:^uv_pipe$\nrace:fstat$\nrace:closedir$\nrace:^gpud.variable\n"
           "race:^variable_snapshot$\n";
}
#endif

static void handle_closed(struct child *child) {
    if (--child->open_handles == 0)
        child->handlers->on_exit(child, child->how);
}

static void on_handle_closed(uv_handle_t *handle) {
    handle_closed(handle->data);
}

static void on_socket_closed(struct async_socket *socket) {
    handle_closed(CONTAINER_OF(socket, struct child, peer.socket));
}

static void close_handle(struct child *child, void *handle) {
    ((uv_handle_t *)handle)->data = child;
    child->open_handles++;
    uv_close(handle, on_handle_closed);
}

static void finish(struct child *child) {
    child->exited = child->peer.ended = true;
    fd_close(&child->parent_death_fd);
    fd_queue_clear(&child->received);
    close_handle(child, &child->deadline);
    if (child->log.poll.loop) {
        child_log_finish(&child->log);
        close_handle(child, &child->log.poll);
    }
    if (child->process.loop)
        close_handle(child, &child->process);
    if (child->peer.socket.poll.loop) {
        child->open_handles++;
        async_socket_close(&child->peer.socket, on_socket_closed);
    }
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal) {
    struct child *child = CONTAINER_OF(process, struct child, process);
    /* It leads a process group, so what it has started goes with it. */
    kill(-process->pid, SIGKILL);
    if (strcmp(child->role, "compiler") != 0)
        tmpdir_remove(process->pid);
    child->exited = true;
    rpc_peer_drain(&child->peer);
    child->signal = signal;
    child->succeeded = !signal && status == 0;
    if (!*child->how && signal)
        snprintf(child->how, sizeof child->how, "was killed by signal %d (%s)", signal,
                 strsignal(signal));
    else if (!*child->how)
        snprintf(child->how, sizeof child->how, "exited with status %d", (int)status);
    finish(child);
}

static void note_ending(struct child *child) {
    if (child->exited || !child->handlers->on_ending)
        return;
    child_log_drain(&child->log);
    child->handlers->on_ending(child, child->how);
}

static void on_deadline(uv_timer_t *timer) {
    struct child *child = CONTAINER_OF(timer, struct child, deadline);
    if (!*child->how)
        snprintf(child->how, sizeof child->how, "%s", (const char *)timer->data);
    kill(-child->process.pid, SIGKILL);
    /* A driver can keep even a killed process, so its end of the socket is not waited for. */
    shutdown(child->peer.socket.fd, SHUT_RDWR);
    if (child->peer.ended)
        note_ending(child);
}

void child_set_deadline(struct child *child, uint64_t milliseconds, const char *why) {
    if (child->exited)
        return;
    child->deadline.data = (void *)why;
    uv_timer_start(&child->deadline, on_deadline, milliseconds, 0);
}

void child_clear_deadline(struct child *child) {
    uv_timer_stop(&child->deadline);
}

static void on_peer_end(struct rpc_peer *peer, const struct error *error) {
    struct child *child = CONTAINER_OF(peer, struct child, peer);
    if (error->status != STATUS_DISCONNECTED || peer->lacked_memory) {
        if (!*child->how)
            snprintf(child->how, sizeof child->how, "%s",
                     peer->lacked_memory ? "was killed, as the daemon had no memory to talk to it"
                                         : "sent a malformed message");
        child_set_deadline(child, 0, "");
        return;
    }
    child_set_deadline(child, CHILD_GRACE_MILLISECONDS, "hung while it was ending");
    note_ending(child);
}

void child_stop(struct child *child) {
    if (child->exited)
        return;
    shutdown(child->peer.socket.fd, SHUT_WR);
    child_set_deadline(child, CHILD_GRACE_MILLISECONDS, "did not end when told to, and was killed");
}

static void describe(struct child_log *log, struct bytes *name, struct strv *fields) {
    const struct child *child = CONTAINER_OF(log, struct child, log);
    if (child->handlers->describe)
        child->handlers->describe(child, name, fields);
    else
        bytes_printf(name, "a %s (process %d)", child->role, child->process.pid);
}

static bool spawn(struct child *child, uv_loop_t *loop, int output, struct error *error) {
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return fail_errno(error, "socketpair");
    SCOPED_FD theirs = pair[1];
    if (!rpc_peer_open(&child->peer, loop, pair[0], &child->peer_handlers, error)) {
        close(pair[0]);
        return false;
    }
    SCOPED_FD parent_death_fd = parent_death_pipe(&child->parent_death_fd, error);
    if (parent_death_fd < 0)
        return false;
    bool is_for_log = output == STDERR_FILENO;
    SCOPED_FD logged = is_for_log ? child_log_open(&child->log, loop, describe, error) : -1;
    output = is_for_log ? logged : output;
    if (output < 0)
        return false;

    uv_stdio_container_t files[] = {
        {UV_IGNORE},
        {UV_INHERIT_FD, {.fd = output}},
        {UV_INHERIT_FD, {.fd = output}},
        [PARENT_FD] = {UV_INHERIT_FD, {.fd = theirs}},
        [PARENT_DEATH_FD] = {UV_INHERIT_FD, {.fd = parent_death_fd}},
    };
    uv_process_options_t options = {
        .exit_cb = on_process_exit,
        /* This is still the running program after an upgrade has replaced its file. */
        .file = "/proc/self/exe",
        .args = (char *[]){"gpud", "--child", (char *)child->role, NULL},
        /* A Ctrl-C at the terminal is for the supervisor alone. */
        .flags = UV_PROCESS_DETACHED,
        .stdio_count = COUNT_OF(files),
        .stdio = files,
    };
    int result = uv_spawn(loop, &child->process, &options);
    return result == 0 || fail(error, STATUS_SYSTEM_ERROR, "%s", uv_strerror(result));
}

void child_spawn(struct child *child, uv_loop_t *loop, const char *role, int output,
                 const struct child_handlers *handlers) {
    *child = (struct child){.handlers = handlers,
                            .peer_handlers = {handlers->on_call, on_peer_end},
                            .role = role,
                            .parent_death_fd = -1};
    uv_timer_init(loop, &child->deadline);
    SCOPED_ERROR(error);
    child->was_spawned = spawn(child, loop, output, &error);
    if (child->was_spawned)
        return;
    snprintf(child->how, sizeof child->how, "could not be started: %s", error_text(&error));
    finish(child);
}

void child_request(struct child *child, struct rpc_call *call, const struct method *method,
                   const void *params, int fd) {
    SCOPED_ERROR(error);
    if (!child_is_ending(child) && !rpc_request(&child->peer, call, method, params, fd, &error))
        call->on_reply(call, NULL, &error);
}
