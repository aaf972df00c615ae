/* One connection: its channel, its objects and its work.
 *
 * A client that has spoken lately is hot, and the loop polls it. Any other costs nothing until its
 * socket stirs. */
#pragma once

#include "daemon/common/internal.h"
#include "daemon/context/channel.h"
#include "daemon/context/objects/table.h"
#include "daemon/context/output/output.h"
#include "daemon/context/sched/stream.h"

struct client {
    unsigned references;
    bool greeted, closed;
    bool checked; /* its buffers have guards */
    struct channel channel;
    struct table objects;
    struct tenant tenant;
    struct fences *fences;
    struct output output;
    struct list captures, waits;
    unsigned slow_calls; /* those that wait for the worker or a compiler */
    bool congested;
    uint64_t last_active; /* 0 for "just now" */
    struct list in_context, in_hot;
    struct deferred drained;
};

/* Takes `fd`. */
void client_adopt(int fd, const struct adopt_params *params);
void client_retain(struct client *client);
void client_release(struct client *client);

/* It has output to send, or may be able to go on. */
void client_heat(struct client *client);
/* 0 is the default stream. */
struct stream *client_stream(struct client *client, uint64_t id, struct error *error);

/* Reads and handles the hot clients' requests. These two return whether anything happened. */
bool clients_serve(uint64_t now);
bool clients_flush(void);
bool clients_are_cold(void);
/* The context is about to end: a failed assert's text is the one clue to why. */
void clients_send_last_output(void);
