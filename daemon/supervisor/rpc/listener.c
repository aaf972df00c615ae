#include "daemon/supervisor/rpc/listener.h"

#include "daemon/identity/container.h"
#include "daemon/ipc/log.h"
#include "proto/address.h"
#include "util/descriptor.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#define ACCEPTS_PER_WAKEUP 64
#define PAUSE_MILLISECONDS 100

static bool choose_path(struct listener *listener, const char *path, struct error *error) {
    bool is_system = !path && geteuid() == 0;
    listener->path = path        ? strdup(path)
                     : is_system ? strdup(SYSTEM_SOCKET)
                                 : address_user_socket();
    if (!listener->path)
        return fail_no_memory(error);
    if (!is_system)
        return path || address_check_private(listener->path, true, error);
    char copy[] = SYSTEM_SOCKET;
    const char *directory = dirname(copy);
    return mkdir(directory, 0755) == 0 || errno == EEXIST ||
           fail_errno(error, "cannot create %s", directory);
}

/* The lock makes it safe to replace a socket that a killed daemon has left. */
static bool claim_path(struct listener *listener, struct error *error) {
    SCOPED_TEXT lock_path = text_format("%s.lock", listener->path);
    if (!lock_path)
        return fail_no_memory(error);
    listener->lock_fd = open(lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (listener->lock_fd < 0)
        return fail_errno(error, "cannot create %s", lock_path);
    if (flock(listener->lock_fd, LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK
                   ? fail(error, STATUS_EXISTS, "another gpud already serves %s", listener->path)
                   : fail_errno(error, "cannot lock %s", lock_path);
    return true;
}

static bool remove_stale(const struct sockaddr_un *address, struct error *error) {
    const char *path = address->sun_path;
    struct stat status;
    if (lstat(path, &status) < 0)
        return true;
    if (!S_ISSOCK(status.st_mode))
        return fail(error, STATUS_EXISTS, "%s exists and is no socket", path);
    SCOPED_FD fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && (connect(fd, (const void *)address, sizeof *address) == 0 || errno == EAGAIN))
        return fail(error, STATUS_EXISTS, "another program already listens on %s", path);
    return unlink(path) == 0 || fail_errno(error, "cannot remove the stale socket %s", path);
}

static bool take_from_systemd(struct listener *listener, int fd, struct error *error) {
    struct sockaddr_un address = {0};
    socklen_t size = sizeof address - 1;
    if (sd_is_socket_unix(fd, SOCK_STREAM, 1, NULL, 0) <= 0)
        return fail(error, STATUS_INVALID_ARGUMENT, "systemd must pass one listening Unix socket");
    listener->fd = fd;
    listener->network = containers_watch(listener->fd);
    getsockname(listener->fd, (void *)&address, &size);
    listener->path = strdup(address.sun_path);
    return listener->path || fail_no_memory(error);
}

bool listener_set_mode(const struct listener *listener, mode_t mode) {
    return !listener->owns_path || chmod(listener->path, mode ? mode : listener->first_mode) == 0;
}

bool listener_open(struct listener *listener, int activated, const char *path, mode_t mode,
                   struct error *error) {
    *listener = (struct listener){.fd = -1, .lock_fd = -1};
    if (activated >= 0)
        return take_from_systemd(listener, activated, error);

    struct sockaddr_un address;
    if (!choose_path(listener, path, error) ||
        !address_from_path(&address, listener->path, error) || !claim_path(listener, error) ||
        !remove_stale(&address, error))
        return false;
    listener->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    listener->network = containers_watch(listener->fd);
    listener->owns_path =
        listener->fd >= 0 && bind(listener->fd, (void *)&address, sizeof address) == 0;
    struct stat status;
    bool is_bound = listener->owns_path && stat(listener->path, &status) == 0;
    listener->first_mode = is_bound ? status.st_mode & ACCESSPERMS : 0;
    return (is_bound && (!mode || listener_set_mode(listener, mode)) &&
            listen(listener->fd, SOMAXCONN) == 0) ||
           fail_errno(error, "cannot listen on %s", listener->path);
}

static void on_readable(uv_poll_t *poll, int status, int events);

static void resume(uv_timer_t *timer) {
    uv_poll_start(&CONTAINER_OF(timer, struct listener, pause)->poll, UV_READABLE, on_readable);
}

static void on_readable(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct listener *listener = CONTAINER_OF(poll, struct listener, poll);
    for (int count = 0; count < ACCEPTS_PER_WAKEUP; count++) {
        int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0) {
            listener->on_client(listener, fd);
            continue;
        }
        /* Out of descriptors or memory: the client waits in the backlog until some are free. */
        if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
            log_line("cannot accept a client: %s", strerror(errno));
            uv_poll_stop(poll);
            uv_timer_start(&listener->pause, resume, PAUSE_MILLISECONDS, 0);
        }
        return;
    }
}

bool listener_start(struct listener *listener, uv_loop_t *loop,
                    void (*on_client)(struct listener *listener, int fd), struct error *error) {
    errno = -uv_poll_init(loop, &listener->poll, listener->fd);
    if (errno)
        return fail_errno(error, "cannot watch %s", listener->path);
    listener->on_client = on_client;
    uv_timer_init(loop, &listener->pause);
    resume(&listener->pause);
    return true;
}

void listener_suspend(struct listener *listener) {
    uv_poll_stop(&listener->poll);
    uv_timer_stop(&listener->pause);
}

void listener_resume(struct listener *listener) {
    resume(&listener->pause);
}

void listener_snapshot(struct snapshot *snapshot, struct listener *listener) {
    snapshot_fd(snapshot, &listener->fd);
    snapshot_fd(snapshot, &listener->lock_fd);
    SNAPSHOT(snapshot, listener->owns_path);
    SNAPSHOT(snapshot, listener->first_mode);
    wire_bytes path =
        snapshot_span(snapshot, listener->path, listener->path ? strlen(listener->path) : 0);
    if (!snapshot->is_restoring)
        return;
    listener->path = snapshot_need(snapshot, strndup(path.data, path.size));
    listener->network = containers_watch(listener->fd);
}

bool listener_has_waiting(const struct listener *listener) {
    return poll(&(struct pollfd){.fd = listener->fd, .events = POLLIN}, 1, 0) > 0;
}

void listener_close(struct listener *listener) {
    if (listener->on_client) {
        uv_close((uv_handle_t *)&listener->poll, NULL);
        uv_close((uv_handle_t *)&listener->pause, NULL);
    }
    if (listener->owns_path)
        unlink(listener->path);
    fd_close(&listener->fd);
    /* The lock's file stays: two daemons could each lock one if it were ever made anew. */
    fd_close(&listener->lock_fd);
    free(listener->path);
    listener->path = NULL;
    listener->on_client = NULL;
    listener->owns_path = false;
}
