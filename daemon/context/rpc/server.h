/* A context's connections. One that has had traffic lately is polled by the loop, so that its
 * client never has to ring the doorbell. Any other sleeps, and costs nothing until its socket is
 * ready. */
#pragma once

#include "daemon/context/session/context.h"

struct server {
    struct context *context;
    struct list connections; /* oldest first */
    struct list polled;
    unsigned polled_last_round;

    uv_timer_t idle_timer;
    char closing_reason[80];
    uv_timer_t stall_timer;
    uv_timer_t suspects_timer;
    unsigned inheriting;   /* persistent buffers that are still being mapped */
    uint32_t restore_call; /* the id of a `restore` that waits for those, or 0 */
};

void server_init(struct server *server, struct context *context);

/* Reads and handles the polled connections' requests. These two return whether anything happened.
 */
bool server_serve(struct server *server, uint64_t now);
bool server_flush(struct server *server);
void server_close_broken(struct server *server);

static inline bool server_is_polling(const struct server *server) {
    return !list_empty(&server->polled);
}

/* From now on, closes each connection once it is idle. */
void server_close_when_idle(struct server *server, const char *reason);
/* The context is about to end. */
void server_send_last_output(struct server *server);
void server_send_closing(struct server *server, enum status status, const char *reason);
