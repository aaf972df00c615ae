/* Hands the context to a new process. A runtime stays broken after a fault, and only a process's
 * end stops a kernel, so both need one. So does a new release.
 *
 * After a fault, those who have work in the device are interrupted, and the rest are saved at once.
 * In every other case the context goes on serving until the supervisor has a successor ready. It
 * then lets the work in the device finish, holds all further work back, and saves that too.
 *
 * All this goes over the lifeline, a second socket to the supervisor. That outlasts the supervisor
 * itself, so a context that has lost its supervisor goes on serving until the next one calls. */
#pragma once

#include "daemon/context/rpc/server.h"

enum replacement_phase {
    REPLACEMENT_NONE,
    REPLACEMENT_AWAITING_SUCCESSOR,
    REPLACEMENT_DRAINING,
};

struct replacement {
    struct server *server;
    /* Ends the process. With a cause, the context is lost. */
    void (*leave)(struct replacement *replacement, const char *cause);
    struct rpc_peer lifeline;
    bool has_lifeline;
    _Atomic(const char *) abort_cause; /* a runtime's thread has aborted, and waits */
    _Atomic bool is_saving;

    enum replacement_phase phase;
    bool is_ordered;
    uint64_t draining_since, drained_at;
    uv_timer_t timer, orphan_timer;
};

void replacement_init(struct replacement *replacement, struct server *server,
                      void (*leave)(struct replacement *replacement, const char *cause));
/* Takes `fd`. */
bool replacement_open_lifeline(struct replacement *replacement, int fd, struct error *error);
/* The supervisor has hung up. Returns whether the context should wait for another. */
bool replacement_outlive_supervisor(struct replacement *replacement);

void replacement_act(struct replacement *replacement);

/* For each round of the loop. */
static inline void replacement_poll(struct replacement *replacement) {
    const struct scheduler *scheduler = &replacement->server->context->scheduler;
    if (scheduler->fault || scheduler->has_late || replacement->phase == REPLACEMENT_DRAINING ||
        atomic_load_explicit(&replacement->abort_cause, memory_order_relaxed))
        replacement_act(replacement);
}
