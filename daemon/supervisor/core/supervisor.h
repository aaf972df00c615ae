/* The supervisor's state: its devices, users, contexts and clients.
 *
 * The supervisor admits clients, hands each to a context process, and runs the compilers. It never
 * loads a GPU runtime, so it outlives every fault, and it trusts none of its children. All of it
 * runs on one event loop.
 *
 * Each device, user and context points back to this struct. The core knows nothing of connections,
 * compiles or systemd: it reports to those layers through `struct supervisor_hooks`. */
#pragma once

#include "daemon/supervisor/core/context_process.h"
#include "daemon/supervisor/core/exit_reasons.h"

#define STOPPING_REASON "the daemon is stopping"
#define LOST_CONTEXT_LIMIT 64

enum phase {
    PHASE_STARTING, /* it is looking for devices */
    PHASE_SERVING,
    PHASE_STOPPING, /* running work may finish */
    PHASE_STOPPED,  /* it waits only for its children to exit */
};

struct supervisor_hooks {
    /* A context has sent a request or a notification. */
    void (*on_context_call)(struct context *context, uint32_t id, const struct method *method,
                            const union internal_params *params);
    /* Its requests can no longer be answered. */
    void (*on_context_ended)(struct context *context);
    void (*on_exit_reason)(struct supervisor *supervisor, uint64_t token, uid_t uid,
                           const char *reason);
    void (*on_share_removed)(struct supervisor *supervisor, uint64_t id);
    /* The record is about to be freed. */
    void (*on_user_removed)(struct user *user);
    /* The last running probe of a device has ended. */
    void (*on_probes_done)(struct supervisor *supervisor);
    /* The last unanswered usage_query() has ended. */
    void (*on_usage_done)(struct supervisor *supervisor);
    void (*on_use_count)(struct supervisor *supervisor);
    /* A device's state or the number of contexts has changed. */
    void (*on_status_change)(struct supervisor *supervisor);
    /* The clients of `old` are now the successor's, which will ask again for what they wait for. */
    void (*on_context_replaced)(struct context *old, struct context *successor);
    /* If `has_store`: keeps a descriptor for the next supervisor, or with -1 drops it. */
    void (*store)(const char *name, int fd);
};

struct supervisor {
    uv_loop_t *loop;
    const struct supervisor_hooks *hooks;
    enum phase phase;
    uint64_t started_at;
    bool has_store;        /* systemd keeps descriptors for the service */
    struct policy *policy; /* a reload replaces it, so keep no pointer into it */
    struct error config_problem;

    struct device devices[DEVICE_LIMIT];
    size_t device_count;
    msgpack_zone *device_zone; /* for their descriptions */

    /* Each list has its oldest first. */
    struct list users, contexts, clients, shares, profiles;
    struct list group_definitions; /* see admission.c */
    struct list holders;           /* see holders.h */
    uint64_t last_client_id, last_share_id, last_container_number;
    int use_count;          /* connections, clients and persistent buffers */
    unsigned denied_users;  /* records that were made only to count a refusal */
    unsigned usage_queries; /* that contexts have yet to answer */
    uv_timer_t slurm_poll;

    struct exit_reasons exit_reasons;
    /* The keys of lost contexts that have no successor yet, for the count of restarts. */
    struct context_key lost[LOST_CONTEXT_LIMIT];
    size_t lost_count;
};

void supervisor_init(struct supervisor *supervisor, uv_loop_t *loop, struct policy *policy,
                     const struct supervisor_hooks *hooks);
/* Applies a new policy to all users and clients. The caller frees the old one. */
void supervisor_set_policy(struct supervisor *supervisor, struct policy *policy);
/* Why the last reload was refused, or NULL. */
const char *supervisor_config_problem(const struct supervisor *supervisor);
bool supervisor_is_stopping(const struct supervisor *supervisor);
uint64_t supervisor_uptime(const struct supervisor *supervisor);
/* Counts the arrival or departure of something that keeps --idle-exit from stopping the daemon. */
void supervisor_count_uses(struct supervisor *supervisor, int change);
