/* The supervisor's record of each client, from its hello until all its work has ended.
 *
 * The context serves the client; this record counts it against its user's quotas, and keeps what is
 * needed to list it, evict it, or change its settings after a reload. */
#pragma once

#include "daemon/supervisor/core/context_process.h"

struct handover;

/* What a client has asked for, of the settings that a reload can change. */
struct requested_settings {
    int64_t priority;
    uint64_t timeout_us, memory_limit;
};

struct client {
    struct list in_all;
    struct context *context;
    struct user *user;
    struct container container;
    struct requested_settings requested;
    wire_client_settings settings;
    char name[CONTEXT_NAME_LIMIT + 1], slurm_job[SLURM_JOB_ID_SIZE];
    uint64_t recorded_id; /* in its sealed record, which an earlier supervisor may have made */
    bool connected, is_adopted;
    char *
        eviction; /* why it was evicted, or NULL. A context that was being replaced may not know. */
    bool may_end_context;
    int socket;       /* a copy, to hang up for a context that cannot; or -1 */
    bool is_outdated; /* the policy has changed while its context was starting */
    wire_usage usage; /* as its context last reported it */
    char waiting_for[128];
};

/* Gives the client its id, and counts it against its user's quotas. */
struct client *client_add(struct context *context, struct handover *handover, struct error *error);
struct client *clients_find(struct supervisor *supervisor, uint64_t id);
/* NULL unless it is that context's. */
struct client *client_find(const struct context *context, uint64_t id);
/* Call when its context has accepted it. */
void client_keep_socket(struct client *client, int fd);
/* Its connection is closed, and its work may go on. */
void client_disconnect(struct client *client);
void client_evict(struct client *client, const char *reason, bool may_end_context);
void client_remove(struct client *client);
/* The context has ended. */
void clients_remove_all(struct context *context);
/* Gives it the settings that it would get now, or evicts it if it would not be admitted. */
void client_update_settings(struct client *client);
/* The same for a user's clients, or with NULL for all. */
void clients_update_settings(struct supervisor *supervisor, const struct user *user);

/* For a successor; see succession.h. */
void clients_move(struct context *from, struct context *to);
/* Adds a client that an earlier supervisor has admitted. It keeps its id if that is free. */
void client_add_recorded(struct context *context, const wire_client_record *record);
/* Appends a wire_renumbering for each of the context's that has not. */
void clients_list_renumbered(const struct context *context, struct bytes *list);
/* The context has restored them: tells it what its predecessor may have missed. */
void clients_catch_up(struct context *context);
