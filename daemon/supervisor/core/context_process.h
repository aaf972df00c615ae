/* The supervisor's record of a context process.
 *
 * There is one context for each key: a device, an owner and a name. It is started when a client
 * first asks for it (handover.h), is replaced when it faults (succession.h), and ends when it is no
 * longer needed (shutdown.h). A process can take long to leave the driver, so the end has two
 * steps: its clients are released as soon as it stops serving, and its memory is refunded and the
 * record freed when it has exited.
 *
 * Opening a device is slow, so a new key gets a process that is open already where there is one:
 * for a run, the empty context of the same user's earlier run, and otherwise the device's standby
 * (standby.h). An empty context holds nothing of a client's. */
#pragma once

#include "daemon/identity/slurm_job.h"
#include "daemon/ipc/context_page.h"
#include "daemon/supervisor/child/child.h"
#include "daemon/supervisor/core/devices.h"
#include "daemon/supervisor/core/records.h"
#include "daemon/supervisor/core/users.h"
#include "proto/limits.h"

struct context_key {
    struct device *device;
    struct user *owner; /* NULL when a group shares it, and in a standby */
    const struct shared_context *shared;
    uid_t uid; /* 0 in a group's; each user in a container has contexts of their own */
    char name[CONTEXT_NAME_LIMIT + 1];
    bool isolated;
    bool bound; /* its clients have shown access to the device, so it ends with their job */
    struct slurm_job slurm_job; /* none unless it is bound */
    struct container container;
};

/* Each state can also lead straight to CONTEXT_ENDED. */
enum context_state {
    CONTEXT_STARTING,     /* it is opening the device, and its clients wait */
    CONTEXT_START_FAILED, /* it has said why it cannot start, and is exiting */
    CONTEXT_CANCELLED,    /* it was told to stop before it had started */
    CONTEXT_RESTORING,    /* it has opened the device, and is taking a predecessor's clients over */
    CONTEXT_RUNNING,
    CONTEXT_STOPPING, /* it has started, and was told to stop */
    CONTEXT_ENDED,    /* it serves no more, though its process may still be there */
};

struct context {
    struct supervisor *supervisor;
    struct list in_all;
    struct context_key key;
    enum context_state state;
    uint64_t token;            /* by which its clients can ask why it ended */
    uint64_t container_number; /* for the quotas, in a container that a user has made */
    struct child child;
    struct context_page *page;
    struct rpc_call start;
    struct error failure;     /* why it did not start, or was lost */
    struct error termination; /* what it was asked to tell its clients */

    unsigned char secret[RECORD_SECRET_SIZE];
    struct lifeline *lifeline;     /* NULL in a standby */
    struct succession *succession; /* NULL unless it has yet to take over */
    struct rpc_call restore;
    struct context *spare, *spare_for; /* a standby that is to be the other's successor */

    struct list handovers; /* not yet acknowledged */
    struct list users;     /* of struct context_user */
    unsigned clients;      /* with those that are being handed over */
    unsigned connections;  /* the clients that are still connected */
    int persistent_buffers;
    int use_count; /* acknowledged clients, persistent buffers, and a succession */
    uv_timer_t linger;
    uint64_t linger_milliseconds; /* what that was last started with */

    struct timeslice_entity timeslice;
    struct rpc_call get_usage, sync;
    bool awaits_usage;
    unsigned syncs_owed;
};

/* Finds the context that takes clients for that key, or starts one. */
struct context *context_get(const struct context_key *key, struct error *error);
/* Starts a standby. */
struct context *context_spawn(struct device *device, struct error *error);
/* Its clients wait until `context_begin_service`. `spare` is a standby, or NULL. */
struct context *context_new_successor(const struct context_key *key, struct context *spare,
                                      uint64_t token, const unsigned char *secret,
                                      struct error *error);
void context_begin_service(struct context *context);
/* For one whose clients a successor has. */
void context_end_quietly(struct context *context);
/* It has interrupted clients, and goes on or is replaced. */
void context_note_cut_off(struct context *context, const char *cause);
void context_stop(struct context *context);
/* Whether the next run may have it once it is empty. What kernels have taken with malloc() lasts as
 * long as the context, and on NVIDIA would be missing from the next run's heap. */
bool context_can_pass_on(const struct context *context);
void context_count_uses(struct context *context, int change);
bool context_is_empty(const struct context *context);
/* Adds what the journal keeps with an entry about it. */
void context_list_fields(const struct context *context, struct strv *fields);

/* One that is on its way out takes no client, and does not count against its owner's quota. */
bool context_takes_clients(const struct context *context);

static inline bool context_is_standby(const struct context *context) {
    return !context->key.owner && !context->key.shared;
}

static inline bool context_has_started(const struct context *context) {
    return context->state == CONTEXT_RUNNING || context->state == CONTEXT_STOPPING;
}

static inline bool context_was_told_to_stop(const struct context *context) {
    return context->state == CONTEXT_CANCELLED || context->state == CONTEXT_STOPPING;
}

static inline bool context_can_be_stopped(const struct context *context) {
    return !context_was_told_to_stop(context) && context->state != CONTEXT_ENDED;
}

/* Whether there is such a context, which has served the user and has not been seen to end. */
bool contexts_has(struct supervisor *supervisor, uint64_t token, uid_t uid);
/* The user's record is about to be freed. */
void contexts_forget_user(const struct user *user);

/* If the key is a run's, an empty context of another such run that could serve it; else NULL.
 * `except` may be NULL. */
struct context *contexts_find_spare(const struct context_key *key, const struct context *except);

struct load {
    uint64_t contexts, clients;
    uint64_t persistent_buffers; /* but for those whose context is ending */
    uint64_t memory;             /* bytes on the device */
    uint64_t freed_memory;       /* more of them, which contexts have yet to return */
};

/* With NULL, of all devices. A standby counts only where a drain waits for its exit. */
struct load contexts_load(const struct supervisor *supervisor, const struct device *device);

bool context_key_is_runs(const struct context_key *key);
/* Whether both are of one group, or of one user in one container. */
bool context_key_same_tenant(const struct context_key *a, const struct context_key *b);
