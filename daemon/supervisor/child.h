/* A child process: this program again, in another role, with a socket to the supervisor. */
#pragma once

#include "daemon/common/peer.h"

struct child;

struct child_handlers {
    /* Optional. */
    void (*on_call)(struct peer *peer, uint32_t id, const struct method *method,
                    const union internal_params *params);
    /* The process has ended and all it said is handled. The child's memory may be freed here. */
    void (*on_exit)(struct child *child, const char *how);
};

struct child {
    struct peer peer;
    struct peer_handlers peer_handlers;
    const struct child_handlers *handlers;
    uv_process_t process;
    uv_timer_t deadline;
    int open_handles;
    bool exited;
    bool succeeded; /* it has exited with 0 */
    int signal;     /* that ended it, or 0 */
    char how[160];
};

/* `on_exit` follows in any case, even when the process cannot be made. Until then the child takes
 * calls, which a child that has ended never answers. Its standard output and error go to
 * `output`. */
void child_spawn(struct child *child, uv_loop_t *loop, const char *role, int output,
                 const struct child_handlers *handlers);
void child_request(struct child *child, struct peer_call *call, const struct method *method,
                   const void *params, int fd);
/* Kills it if it is still there after that long; `why` then becomes how it ended. */
void child_set_deadline(struct child *child, uint64_t milliseconds, const char *why);
void child_clear_deadline(struct child *child);
/* Asks it to leave, and insists shortly after. */
void child_stop(struct child *child);

static inline bool child_is_ending(const struct child *child) {
    return child->exited || child->peer.ended;
}
