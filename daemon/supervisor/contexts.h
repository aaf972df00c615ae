/* The context processes: one for each device, user and name, started when first asked for. */
#pragma once

#include "daemon/common/peer.h"
#include "daemon/supervisor/devices.h"

#define CONTEXT_NAME_SIZE 64

struct context_key {
    const struct device *device;
    uid_t uid;
    char name[CONTEXT_NAME_SIZE + 1];
    bool isolated;
};

/* A client on its way to a context. */
struct handover {
    struct context_key key;
    int fd;
    struct adopt_params client;
    /* The context has the client, or with an error it never will. The socket is still open. */
    void (*done)(struct handover *handover, const struct error *error);

    struct context *context;
    struct list in_context;
    struct peer_call call;
    unsigned attempts;
};

void contexts_hand_over(struct handover *handover);
/* Whether the user has such a context, which has not been seen to end. */
bool contexts_has(uint64_t token, uid_t uid);
void contexts_stop(void);
