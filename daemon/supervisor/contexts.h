/* The context processes: one for each device, owner and name, started when first asked for. */
#pragma once

#include "daemon/common/peer.h"
#include "daemon/supervisor/devices.h"
#include "daemon/supervisor/users.h"

#define NAME_SIZE 64

struct context_key {
    const struct device *device;
    struct user *owner; /* NULL when a group shares it */
    const struct shared_context *shared;
    char name[NAME_SIZE + 1];
    bool isolated;
};

/* A client on its way to a context. */
struct handover {
    struct context_key key;
    struct user *user;
    char name[NAME_SIZE + 1];
    wire_terms terms;
    int fd;
    wire_bytes received;
    /* The context has the client, or with an error it never will. The socket is still open. */
    void (*done)(struct handover *handover, const struct error *error);

    struct context *context;
    struct list in_context;
    struct peer_call call;
    unsigned attempts;
};

void contexts_hand_over(struct handover *handover);
/* Whether there is such a context, which has served the user and has not been seen to end. */
bool contexts_has(uint64_t token, uid_t uid);
void contexts_stop(void);

/* Whether the client may enter a context with that key. */
bool context_key_admits(const struct context_key *key, const struct identity *identity);
