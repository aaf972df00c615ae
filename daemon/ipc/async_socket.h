/* A socket on the event loop, with its input and output queued.
 *
 * libuv's own pipes drop passed descriptors silently, so this polls and does its own I/O. */
#pragma once

#include "daemon/ipc/snapshot.h"
#include "proto/frame.h"
#include "util/descriptor.h"
#include "util/list.h"

#include <uv.h>

struct async_socket {
    uv_poll_t poll;
    int fd;
    int watched; /* the events that `poll` is set to */
    bool paused;
    struct frame_reader reader;
    struct fd_queue *received; /* NULL when the peer may pass no descriptor */
    struct bytes output;
    uint64_t sent;           /* bytes so far */
    struct list descriptors; /* those that wait in `output` */
    size_t descriptor_count;
    void (*on_ready)(struct async_socket *socket);
    void (*on_closed)(struct async_socket *socket);
};

/* Takes `fd` on success. `on_ready` runs when the socket can be read or written, or has hung up. */
bool async_socket_open(struct async_socket *socket, uv_loop_t *loop, int fd,
                       void (*on_ready)(struct async_socket *socket), struct error *error);
/* Its memory may be freed in `on_closed`. */
void async_socket_close(struct async_socket *socket,
                        void (*on_closed)(struct async_socket *socket));

/* Reads once, at most `limit` bytes. The end of the input is STATUS_DISCONNECTED. */
bool async_socket_receive(struct async_socket *socket, size_t limit, struct error *error);
/* Sends what the socket takes now, and asks for `on_ready` if more is left. */
bool async_socket_flush(struct async_socket *socket, struct error *error);
/* Passes a copy of `fd` with the next message that is put in `output`. */
bool async_socket_attach(struct async_socket *socket, int fd, struct error *error);
/* A paused socket reports only room to write and a hang-up. */
void async_socket_pause(struct async_socket *socket, bool paused);
bool async_socket_hung_up(const struct async_socket *socket);

/* All that waits in it. To restore, open it first. */
void async_socket_snapshot(struct snapshot *snapshot, struct async_socket *socket);
/* Blocks until its output is sent, or for at most a second. */
void async_socket_drain(struct async_socket *socket);
