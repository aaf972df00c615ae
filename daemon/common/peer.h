/* Calls in both directions between the supervisor and one of its children. */
#pragma once

#include "daemon/common/internal.h"
#include "daemon/common/link.h"
#include "proto/message.h"

struct peer;

struct peer_call {
    struct list in_peer;
    uint32_t id;
    const struct method *method;
    /* `result` lasts for this call only, and is NULL on an error. */
    void (*on_reply)(struct peer_call *call, const void *result, const struct error *error);
};

struct peer_handlers {
    void (*on_call)(struct peer *peer, uint32_t id, const struct method *method,
                    const union internal_params *params);
    /* The other side has gone or broken the protocol. Its calls stay unanswered. */
    void (*on_end)(struct peer *peer, const struct error *error);
};

struct peer {
    struct link link;
    const struct peer_handlers *handlers;
    struct list calls;
    uint32_t last_id;
    bool ended;
    bool lacked_memory; /* on our side, which is what has ended it */
};

bool peer_open(struct peer *peer, uv_loop_t *loop, int fd, const struct peer_handlers *handlers,
               struct error *error);
/* Handles all that has arrived. */
void peer_drain(struct peer *peer);

/* `fd` is -1, or a descriptor to pass along. */
bool peer_request(struct peer *peer, struct peer_call *call, const struct method *method,
                  const void *params, int fd, struct error *error);

void peer_notify(struct peer *peer, const struct method *method, const void *params);
void peer_notify_with(struct peer *peer, const struct method *method, const void *params, int fd);
/* Sends `result`, or `error` when that is NULL. */
void peer_reply(struct peer *peer, uint32_t id, const struct method *method, const void *result,
                const struct error *error);
