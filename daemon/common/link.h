/* A socket on the event loop, with its input and output queued.
 *
 * libuv's own pipes drop passed descriptors silently, so this polls and does its own I/O. */
#pragma once

#include "proto/descriptor.h"
#include "proto/frame.h"
#include "proto/list.h"

#include <uv.h>

struct link {
    uv_poll_t poll;
    int fd;
    int watched; /* the events that `poll` is set to */
    bool paused;
    struct inbox inbox;
    struct fd_queue *received; /* NULL when the peer may pass no descriptor */
    struct bytes output;
    uint64_t sent;           /* bytes so far */
    struct list descriptors; /* those that wait in `output` */
    size_t descriptor_count;
    void (*on_ready)(struct link *link);
    void (*on_closed)(struct link *link);
};

/* Takes `fd` on success. `on_ready` runs when the socket can be read or written, or has hung up. */
bool link_open(struct link *link, uv_loop_t *loop, int fd, void (*on_ready)(struct link *link),
               struct error *error);
/* The link's memory may be freed in `on_closed`. */
void link_close(struct link *link, void (*on_closed)(struct link *link));

/* Reads once, at most `limit` bytes. The end of the input is STATUS_DISCONNECTED. */
bool link_receive(struct link *link, size_t limit, struct error *error);
/* Sends what the socket takes now, and asks for `on_ready` if more is left. */
bool link_flush(struct link *link, struct error *error);
/* Passes a copy of `fd` with the next message that is put in `output`. */
bool link_attach(struct link *link, int fd, struct error *error);
/* A paused link reports only room to write and a hang-up. */
void link_pause(struct link *link, bool paused);
bool link_hung_up(const struct link *link);
