/* A point in a queue that others can wait for. Waits, events and the order between streams are all
 * made of these. A queue waits in the daemon, so no wait ever reaches the driver before its
 * signal. */
#pragma once

#include "daemon/context/sched/queue.h"
#include "daemon/ipc/snapshot.h"

enum marker_kind {
    MARKER_PLAIN,
    MARKER_TIMED,    /* the device stamps it */
    MARKER_IMPLICIT, /* passes on only a failure that nobody has been told of */
};

struct marker {
    unsigned references;
    enum marker_kind kind;
    bool done;
    struct failure *failure;
    hipEvent_t stamp; /* NULL if an earlier process had it */
    uint64_t done_at; /* for a timed one: when the host saw it done */
    struct list watchers;
    struct signal_op *signal; /* while it is in a queue */
};

struct watcher {
    struct list in_marker;
    struct marker *marker;
    void (*on_done)(struct watcher *watcher);
};

/* The caller owns a reference to what these return. */
struct marker *marker_new(enum marker_kind kind, struct error *error);
/* A marker that is done when the queue's earlier work is. */
struct marker *marker_push(struct queue *queue, enum marker_kind kind, struct error *error);
struct marker *marker_retain(struct marker *marker);
void marker_release(struct marker *marker);

static inline void marker_release_scoped(struct marker **marker) {
    marker_release(*marker);
}
#define SCOPED_MARKER CLEANUP(marker_release_scoped) struct marker *

/* Takes an untimed marker that nobody watches out of its queue. Otherwise every wait that ends
 * early would leave one behind in a queue that is blocked. */
void marker_withdraw(struct marker *marker);

void marker_complete(struct marker *marker, struct failure *failure);
/* Holds the queue's later work until the marker is done, and gives it the marker's failure. */
bool marker_push_await(struct queue *queue, struct marker *marker, struct error *error);

/* NULL unless the queue's next op is a wait for a marker. */
const struct marker *marker_awaited_by(const struct queue *queue);

/* Not called for a marker that is done already. A watcher is stopped, called or not. */
void watcher_start(struct watcher *watcher, struct marker *marker,
                   void (*on_done)(struct watcher *watcher));
void watcher_stop(struct watcher *watcher);

/* It may be NULL. A restored one holds a reference. */
void marker_snapshot(struct snapshot *snapshot, struct marker **marker);
/* For one that has been started. */
void watcher_snapshot(struct snapshot *snapshot, struct watcher *watcher,
                      void (*on_done)(struct watcher *watcher));
