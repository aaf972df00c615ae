/* Hands the daemon to the installed program, with no outage.
 *
 * The supervisor asks that program whether it can take over, and then becomes it with an exec.
 * Under systemd it can also just exit, since the store has all that the next one needs. Either way
 * the contexts go on serving, until the new supervisor has replaced each (core/succession.h). */
#pragma once

#include "daemon/supervisor/core/supervisor.h"

/* What `gpud --check-successor` prints if it can take over. */
#define SUCCESSOR_AGREES "this program can take over"

struct request;
struct rpc_server;

struct restart {
    struct rpc_server *server;
    char *program; /* its path when this one started */
    char **arguments;
    enum {
        RESTART_NONE,
        RESTART_CHECKING, /* the installed program is being asked */
        RESTART_SETTLING, /* connections that are under way may finish */
    } phase;
    bool exits; /* and leaves the start to systemd */
    uint64_t since, reap_until;
    struct list requests; /* that wait for the check */
    uv_process_t check;
    int check_output;
    bool has_succeeded;
    uv_timer_t timer, reap_timer;

    /* From the last supervisor, until the devices are known. */
    struct bytes packed_contexts; /* descriptors */
    struct strv drained;
};

/* `arguments` are the program's own, and must last. */
void restart_init(struct restart *restart, struct rpc_server *server, char **arguments);
/* Opens the listener, or takes it from the last supervisor or from systemd. */
bool restart_open_listener(struct restart *restart, const char *path, mode_t mode,
                           struct error *error);
static inline bool restart_has_contexts(const struct restart *restart) {
    return bytes_size(&restart->packed_contexts) > 0;
}
/* Once the devices are known. */
void restart_inherit(struct restart *restart);

/* Before the exit: removes what the last supervisor's children have left. */
void restart_finish(struct restart *restart);

/* For the signal with which systemd ends a daemon that it will start again. */
void restart_on_signal(struct restart *restart);
bool restart_is_under_way(const struct restart *restart);
