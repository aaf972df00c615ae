/* The way to one client: its socket, and once attached, its ring. */
#pragma once

#include "daemon/context/memory/host.h"
#include "daemon/ipc/async_socket.h"
#include "proto/ring.h"

struct channel {
    struct async_socket socket;
    struct host_memory *shared; /* NULL without a ring */
    struct ring ring;
    struct frame_reader requests;
    struct bytes replies;
    struct error error; /* the first; it ends the connection */
    int import_socket;  /* -1 unless the client has asked to pass a descriptor */
};

/* Makes the ring. From now on requests come through it, and replies go through it. */
bool channel_attach_ring(struct channel *channel, struct host_heap *heap, struct error *error);
void channel_clear(struct channel *channel);

/* A client passes a descriptor only through a socket of its own, so that the connection's can
 * refuse all. The first returns the client's end, and the second what has come; -1 on an error. */
int channel_open_import(struct channel *channel, struct error *error);
int channel_take_import(struct channel *channel, struct error *error);

static inline struct frame_reader *channel_reader(struct channel *channel) {
    return channel->shared ? &channel->requests : &channel->socket.reader;
}

static inline struct bytes *channel_output(struct channel *channel) {
    return channel->shared ? &channel->replies : &channel->socket.output;
}

static inline bool channel_is_broken(const struct channel *channel) {
    return channel->error.status != STATUS_OK;
}

/* The output that the client has not taken yet. */
static inline size_t channel_backlog(const struct channel *channel) {
    return bytes_size(&channel->replies) + bytes_size(&channel->socket.output);
}

/* None of these blocks; each records a failure in `error`. The first two say whether bytes moved.
 */
bool channel_receive(struct channel *channel);
bool channel_flush(struct channel *channel);
/* Takes in the doorbells, and notices a hang-up. */
void channel_serve_socket(struct channel *channel);
/* Wakes the client if it sleeps. */
void channel_wake(struct channel *channel);
/* Tells the client why the channel is broken, if its socket takes that now. */
void channel_send_closing(struct channel *channel);

/* Leaves the channel to the event loop. Returns false if there is something to do already, which
 * includes input only when `reading`. */
bool channel_sleep(struct channel *channel, bool reading);

/* To restore, open its socket first. */
void channel_snapshot(struct snapshot *snapshot, struct channel *channel, struct host_heap *heap);
