/* The supervisor's end of the socket over which a context is replaced (context/rpc/replacement.h).
 *
 * A context lives for as long as anyone holds this end and the pipe of sandbox/parent_death.h. To
 * let the next supervisor have both, they are packed with the context's key into one descriptor.
 * That goes to systemd's store as soon as the context serves, or else across an exec. */
#pragma once

#include "daemon/supervisor/core/context_process.h"

/* How its name in the store starts. */
#define LIFELINE_PREFIX "context-"

struct lifeline {
    struct rpc_peer peer;
    struct fd_queue received;
    /* Whose it is. For one that an earlier supervisor has left, the successor that waits for it. */
    struct context *context;
    bool is_ordered;    /* it is to retire, whether or not it has asked to */
    char stored_as[48]; /* its name in the store; empty if it is not there */
    /* Only in one that an earlier supervisor has left. */
    int death_fd, process_fd;
};

/* Sets `theirs` to the context's end. */
struct lifeline *lifeline_new(struct context *context, int *theirs, struct error *error);
/* The context's process then ends too. Takes NULL. */
void lifeline_close(struct lifeline *lifeline);

/* Returns the descriptor that stands for a context, or -1. */
int lifeline_pack(struct context *context, struct error *error);
/* Puts that into systemd's store, if there is one, in place of an earlier one. */
void lifeline_store(struct context *context);

/* A context as an earlier supervisor has packed it. */
struct orphan {
    struct context_key key;
    uint64_t token;
    unsigned char secret[RECORD_SECRET_SIZE];
    bool protects; /* as its device did */
    struct lifeline *lifeline;
};

/* Fails with STATUS_UNSUPPORTED if it is of another version. `packed` stays the caller's. */
bool lifeline_unpack(struct supervisor *supervisor, int packed, struct orphan *orphan,
                     struct error *error);
