/* A session is all that one client has in a context: its ids and the buffers, modules, streams,
 * events and graphs behind them, its queued work, and what that is charged to. It knows nothing of
 * sockets or messages.
 *
 * Closing a session ends its ids at once. It is released when its work has ended too, and nobody
 * else holds a reference. */
#pragma once

#include "daemon/context/session/context.h"
#include "daemon/context/session/handle_table.h"
#include "daemon/context/session/interruption.h"
#include "daemon/context/session/launch_check.h"
#include "daemon/context/session/variables.h"

/* The object behind a stream's id. Its queue may outlive it, until the work in that has ended. */
struct stream {
    struct object object;
    struct session *session;
    struct queue *queue;
    struct capture_member *capture; /* NULL unless it is being captured */
};

extern const struct object_type stream_type;

struct session_ops {
    struct sched_client_ops sched;
    /* The session's memory may be freed now. */
    void (*on_released)(struct session *session);
};

struct session {
    struct context *context;
    const struct session_ops *ops;
    struct list in_context;
    char name[CONTEXT_NAME_LIMIT + 1];
    unsigned references;
    bool closed;
    bool checked;              /* its buffers have guards, and its code reports its mistakes */
    bool takes_runtime_output; /* see printf_buffer.h */
    bool may_use_high_priority;

    struct account *account;
    struct pool *pool;
    struct handle_table handles;
    struct list modules;
    struct variable_copies variables;
    struct stream default_stream;
    struct list captures; /* those under way */
    struct printf_buffer output;
    struct launch_checks checks;
    unsigned compiles, loads; /* under way */
    unsigned code_files;      /* that the client is still filling */

    struct sched_client sched;
    struct reservation reservation;
    struct deferred drained;

    unsigned strikes; /* see suspects.h */
    bool is_convicted;
    bool is_saved; /* it is in the snapshot that is being written */
    struct interruption interruption;
    struct error restore_error; /* why it cannot go on at all in this process */
};

/* `session` is zeroed. It starts with one reference, which `session_close` takes. */
bool session_init(struct session *session, struct context *context, const struct session_ops *ops,
                  const wire_client_settings *settings, struct error *error);
/* Undoes `session_init`, for a session that nothing has used. */
void session_discard(struct session *session);
/* With `finish_work` its queued work still runs; otherwise what is not submitted yet is dropped. */
void session_close(struct session *session, bool finish_work);
void session_retain(struct session *session);
void session_release(struct session *session);

/* For a session that was initialised without a reservation. */
bool session_reserve_units(struct session *session, uint64_t count, struct error *error);
/* Applies those settings that a reload can change. */
void session_update_settings(struct session *session, const wire_client_settings *settings);
/* The device, with the free memory that this client can get. */
bool session_describe_device(struct session *session, wire_device *device, struct error *error);

/* `priority` is relative to the client's own. */
bool session_add_stream(struct session *session, uint64_t id, int64_t priority, bool blocking,
                        struct error *error);
/* 0 is the default stream. */
struct stream *session_stream(struct session *session, uint64_t id, struct error *error);

/* For a call that keeps nothing of what it looks up beyond the session's queued work. */
static inline struct lookup session_lookup(const struct session *session) {
    return (struct lookup){&session->handles};
}

/* Whether it has work that the driver has not finished. */
bool session_is_in_device(const struct session *session);

/* For a pointer to a session, or to NULL. Each is added to the snapshot before any's content. */
void session_ref(struct snapshot *snapshot, struct session **session);
/* All that it holds. To restore, initialise it first. */
void session_snapshot(struct snapshot *snapshot, struct session *session);
