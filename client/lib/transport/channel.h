/* MessagePack-RPC for many threads, over a socket and then over the ring.
 *
 * No thread is set aside to receive: whoever waits receives for all. A waiter first spins on the
 * ring. Of those that then sleep, one, the leader, polls the socket; the others follow on a
 * condition variable until it finds their wait over, or leaves and passes the lead on.
 *
 * A sender waits for room. One that must not block leaves its message in `unsent`, which goes out
 * ahead of later ones, by whichever thread next sends or receives.
 *
 * `send_lock` is taken before `state_lock`, which is never held across anything that blocks.
 * channel.c holds the life cycle, channel_send.c, channel_receive.c and channel_wait.c the rest. */
#pragma once

#include "client/lib/transport/poller.h"
#include "client/lib/transport/printf_buffer.h"
#include "proto/frame.h"
#include "proto/protocol.h"
#include "proto/ring.h"
#include "util/descriptor.h"
#include "util/list.h"

#include <pthread.h>

#define NEVER UINT64_MAX
#define SILENT_DAEMON                                                                              \
    "the daemon has not answered in time; see whether one of its processes is stopped, or give "   \
    "it more seconds in GPUD_CONNECT_TIMEOUT"

struct channel {
    struct list in_process;
    int socket;
    bool forked;
    bool torn;               /* forked while a thread was changing it */
    struct ring_pair *rings; /* NULL while the socket carries everything */
    struct ring ring;
    uint64_t deadline;               /* when waiting fails the channel; 0 for never */
    _Atomic uint64_t last_long_wait; /* nanoseconds */
    /* May replace `reason` with a better one. Called once, with no state lock held. */
    void (*explain_end)(struct channel *channel, struct error *reason);

    _Atomic bool failed;
    _Atomic bool is_interrupted;
    struct error failure; /* constant once `failed` */

    pthread_mutex_t send_lock;
    struct bytes output;
    int attachment; /* a descriptor, not owned, to go with the next bytes on the socket; or -1 */
    _Atomic uint32_t last_call;

    pthread_mutex_t state_lock;
    struct list calls, sleepers;
    void *calls_by_id; /* a search tree */
    size_t background_calls;
    struct bytes unsent; /* may start within a message, but only while `output` is empty */
    _Atomic bool has_unsent;
    bool has_leader;
    struct frame_reader from_socket, from_ring;
    struct fd_queue descriptors;
    struct printf_buffer printf_buffer;
    struct error interruption; /* the latest */
    struct poller poller;
};

/* A request. The caller sets what it needs of the first group and zeroes the rest. */
struct call {
    const struct method *method;
    const void *params;
    uint64_t *new_id;   /* a parameter that gets a new object id as the request is sent */
    void *result;       /* may be NULL; bytes in it last only for the two hooks */
    msgpack_zone *zone; /* for a result's strings and lists */
    int *descriptor;    /* for a reply that brings one */
    bool in_background; /* an event loop must be woken for the reply, since no thread waits */
    /* May be NULL. Runs under the state lock once `result` is there, and can still fail the call.
     */
    bool (*on_result)(const struct call *call, struct error *error);
    /* Runs under the state lock when a call of `channel_start` ends, and may free the call. */
    void (*on_end)(struct call *call, const struct error *failure);

    struct list in_channel;
    uint32_t id;
};

static inline void channel_lock(struct channel *channel) {
    pthread_mutex_lock(&channel->state_lock);
}

static inline void channel_unlock(struct channel *channel) {
    pthread_mutex_unlock(&channel->state_lock);
}

/* Makes a socket that is not yet connected. Close the channel even if this fails. */
bool channel_open(struct channel *channel, struct error *error);
/* Calls that have not ended are dropped. */
void channel_close(struct channel *channel);
/* Maps memory that the daemon shares and that a child must not inherit. */
void *channel_map(int descriptor, size_t size, int protection, struct error *error);
/* No other thread may be using the channel. */
bool channel_attach_ring(struct channel *channel, struct error *error);

/* Both fail in a child, and the second also once the channel has failed. They take no lock. */
bool channel_check_owner(const struct channel *channel, struct error *error);
bool channel_check(const struct channel *channel, struct error *error);

/* Fails while the daemon drops the connection's work. Call it without the state lock. */
bool channel_check_interruption(struct channel *channel, struct error *error);

bool channel_notify(struct channel *channel, const struct method *method, const void *params,
                    struct error *error);
/* If this succeeds `on_end` runs exactly once, and otherwise never. */
bool channel_start(struct channel *channel, struct call *call, struct error *error);
/* The same, but it waits neither for room nor for another sender. It draws no `new_id`. */
bool channel_post(struct channel *channel, struct call *call, struct error *error);
bool channel_call(struct channel *channel, struct call request, struct error *error);

/* What a wait is for. A reply makes it true, or a write to shared memory that a doorbell follows.
 * Any thread may test it, with or without the state lock. */
struct condition {
    bool (*holds)(const void *subject);
    const void *subject;
};

/* These receive until the condition holds or the channel fails. The first spins for a moment. */
bool channel_wait(struct channel *channel, struct condition condition, struct error *error);
bool channel_sleep(struct channel *channel, struct condition condition, struct error *error);
/* These also end at a time on the monotonic clock, and return whether the condition holds. */
bool channel_wait_until(struct channel *channel, struct condition condition, uint64_t until);
bool channel_sleep_until(struct channel *channel, struct condition condition, uint64_t until);
/* Receives until the socket may have room. */
bool channel_wait_writable(struct channel *channel, struct error *error);
/* Handles the replies that are in the ring. */
void channel_drain(struct channel *channel);
/* Also handles what is on the socket, without waiting, unless another thread is about to. */
void channel_pump(struct channel *channel);
/* Drains if there is a ring, and otherwise pumps. */
void channel_catch_up(struct channel *channel);

/* For the channel's own files, under the state lock. */
bool channel_add_call(struct channel *channel, struct call *call, struct error *error);
/* Sends what fits, unless another thread is sending; that one then will. */
void channel_send_unsent(struct channel *channel);
void channel_receive_ring(struct channel *channel);
/* Only for the leader. Returns false at the end of the stream. */
bool channel_receive_socket(struct channel *channel);
/* The first reason stays, and ends every call and wait. */
void channel_fail(struct channel *channel, const struct error *reason);
