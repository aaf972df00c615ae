/* The socket that clients connect to. */
#pragma once

#include "daemon/ipc/snapshot.h"
#include "util/error.h"

#include <uv.h>

struct listener {
    int fd, lock_fd;
    char *path;
    bool owns_path;    /* false when systemd made the socket */
    mode_t first_mode; /* as the umask left it */
    uint64_t network;  /* its network namespace */
    uv_poll_t poll;
    uv_timer_t pause;
    void (*on_client)(struct listener *listener, int fd);
};

/* `path` may be NULL and `mode` 0 for the default. `activated` is systemd's socket, or -1. Clients
 * can connect from now on, and wait to be accepted. */
bool listener_open(struct listener *listener, int activated, const char *path, mode_t mode,
                   struct error *error);
/* A restore takes the place of `listener_open`. */
void listener_snapshot(struct snapshot *snapshot, struct listener *listener);
/* 0 is the default again. It leaves systemd's socket alone. */
bool listener_set_mode(const struct listener *listener, mode_t mode);
bool listener_start(struct listener *listener, uv_loop_t *loop,
                    void (*on_client)(struct listener *listener, int fd), struct error *error);
/* Clients then wait in the backlog. */
void listener_suspend(struct listener *listener);
void listener_resume(struct listener *listener);
bool listener_has_waiting(const struct listener *listener);
/* Takes a listener in any state. */
void listener_close(struct listener *listener);
