/* A request that is being answered. A handler either answers before it returns, or parks the call
 * and finishes it later.
 *
 * A slow call has changed nothing that counts until it is answered. So it keeps its request, which
 * a successor handles again. So does a call that has failed only because the device had faulted. */
#pragma once

#include "daemon/context/rpc/connection.h"

struct call {
    struct connection *connection;
    struct session *session; /* the connection's */
    const struct method *method;
    uint64_t parked_at; /* 0 after a restore */
    uint32_t id;
    bool wants_reply, answered, slow;
    msgpack_zone *zone; /* for results; gone once the handler returns */
    wire_bytes request; /* as it was sent; empty if it cannot be handled again */
    int fd;             /* -1, or a descriptor that came for it; not owned */
    bool owns_request;
    struct list in_connection; /* while it is parked with a request */
};

/* Each returns true, so that a handler can end with it. */
bool call_reply(struct call *call, const void *result);
/* A slow call counts towards the client's limit of those. */
bool call_park(struct call *parked, struct call *call, bool slow);

/* The reply goes on the socket, with a copy of `fd`. */
bool call_reply_with_descriptor(struct call *call, const void *result, int fd, struct error *error);

/* Ends a parked call with `error` or, when that is NULL, with `result`. */
void call_finish(struct call *parked, const void *result, const struct error *error);
/* The same, for an error that belongs to this call and should carry its name. */
void call_finish_failed(struct call *parked, const struct error *error);

/* Replies with the error, or for a notification gives it to `stream`. Either invalidates a capture.
 */
void call_fail(struct call *call, struct stream *stream, const struct error *error);

/* A slow call has queued work, with which it is saved from now on. */
void call_commit(struct call *parked);
/* After a handler: copies the request of the slow call that it has parked, if any. */
void calls_keep_request(struct connection *connection);
/* Whether `call_fail` would leave it to a successor. */
bool call_will_repeat(const struct call *call, const struct error *error);
/* Leaves it to a successor, and returns true. */
bool call_repeat(struct call *call);

/* For a parked call without a request. */
void call_snapshot(struct snapshot *snapshot, struct call *parked);
/* The requests to handle again. A restore puts them all into `repeats`. */
void calls_snapshot_requests(struct snapshot *snapshot, struct connection *connection);

struct repeat {
    struct list in_connection;
    int fd;
    size_t size;
    char request[];
};

void repeat_free(struct repeat *repeat);
