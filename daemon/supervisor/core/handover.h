/* Passes a client's socket to its context.
 *
 * The client waits while the context starts. If a context that had started ends before it
 * acknowledges a client, its successor gets that client, so a connect does not fail for another
 * client's fault. */
#pragma once

#include "daemon/supervisor/core/clients.h"

struct handover {
    struct context_key key;
    struct user *user;
    char name[CONTEXT_NAME_LIMIT + 1];
    struct slurm_job slurm_job;
    struct container container; /* the client's own; the key's may be another's */
    struct requested_settings requested;
    wire_client_settings settings;
    int fd;
    wire_bytes received;
    /* The context has the client, or with an error it never will. The socket is still open. */
    void (*done)(struct handover *handover, const struct error *error);

    struct context *context;
    struct list in_context;
    struct rpc_call call;
    unsigned attempts;
};

/* The caller sets the first group of fields. `done` may run before this returns. */
void handover_start(struct handover *handover);
/* The context has started: sends it the clients that waited. */
void handovers_send_all(struct context *context);
/* Its context is being replaced, and it will start again. */
void handover_forget_client(struct handover *handover);
/* The context has ended: its unacknowledged clients go to a successor, or get its failure. */
void handovers_abort_all(struct context *context, bool may_retry);
