/* A call that is parked until markers are done. It never holds up the client's other requests. */
#pragma once

#include "daemon/context/rpc/call.h"
#include "daemon/context/sched/marker.h"

enum wait_until {
    WAIT_ALL_OR_ERROR,
    WAIT_ANY,
    WAIT_ALL, /* and clear every error */
};

struct wait;

struct wait *wait_new(struct connection *connection, size_t capacity, enum wait_until until,
                      struct error *error);
/* For a wait that is not started. */
void wait_free(struct wait *wait);

/* Adds the queue's earlier work. The reply clears the error that it returns. */
bool wait_add_queue(struct wait *wait, struct queue *queue, struct error *error);
void wait_add_marker(struct wait *wait, struct marker *marker);

/* Takes the wait. The reply is the position of what ended it, if the method has a result. */
bool wait_start(struct wait *wait, struct call *call, uint64_t timeout_us);

/* Ends them all, even those for another process's event. `error` is NULL if the client has gone. */
void waits_fail(struct connection *connection, const struct error *error);
void waits_snapshot(struct snapshot *snapshot, struct connection *connection);
