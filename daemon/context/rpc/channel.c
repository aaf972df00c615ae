#include "daemon/context/rpc/channel.h"

#include "proto/message.h"
#include "proto/protocol.h"

#include <sys/socket.h>

/* A client's reads start small, so that idle ones hold little memory. */
#define SMALL_READ (4 * KIB)
#define LARGE_READ (256 * KIB)

static void find_rings(struct channel *channel) {
    struct ring_pair *pair = (void *)channel->shared->host;
    channel->ring = (struct ring){.in = &pair->requests, .out = &pair->replies};
}

bool channel_attach_ring(struct channel *channel, struct host_heap *heap, struct error *error) {
    if (channel->shared)
        return fail(error, STATUS_EXISTS, "this connection has its ring already");
    channel->shared = host_memory_new(heap, sizeof(struct ring_pair), HOST_SHARED, error);
    if (!channel->shared)
        return false;
    find_rings(channel);
    return true;
}

/* The client's descriptors may be waiting in it, and are closed with it. */
static void close_import(struct channel *channel) {
    fd_close_aside(fd_take(&channel->import_socket));
}

int channel_open_import(struct channel *channel, struct error *error) {
    int ends[2];
    close_import(channel);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        error_set_errno(error, "cannot create a socket");
        return -1;
    }
    channel->import_socket = ends[0];
    return ends[1];
}

int channel_take_import(struct channel *channel, struct error *error) {
    struct fd_queue received = {0};
    socket_receive(channel->import_socket, &(char){0}, 1, &received);
    close_import(channel);
    if (received.count > 0)
        return fd_queue_take(&received);
    error_set(error, STATUS_INVALID_ARGUMENT,
              "first send exactly one descriptor through the socket from import_socket");
    return -1;
}

void channel_clear(struct channel *channel) {
    close_import(channel);
    host_memory_release(channel->shared);
    frame_reader_clear(&channel->requests);
    bytes_clear(&channel->replies);
    error_clear(&channel->error);
}

void channel_wake(struct channel *channel) {
    /* A doorbell must not land inside a message, and that message will wake the client anyway. */
    if (channel->shared && bytes_size(&channel->socket.output) == 0)
        ring_wake_peer(&channel->ring, channel->socket.fd);
}

bool channel_receive(struct channel *channel) {
    struct bytes *input = &channel_reader(channel)->bytes;
    size_t before = bytes_size(input);
    if (channel_is_broken(channel))
        return false;
    if (!channel->shared) {
        async_socket_receive(&channel->socket, before < SMALL_READ ? SMALL_READ : LARGE_READ,
                             &channel->error);
    } else if (ring_has_input(&channel->ring)) {
        ring_read(&channel->ring, input, &channel->error);
        channel_wake(channel); /* it may be waiting for room */
    }
    return bytes_size(input) != before;
}

bool channel_flush(struct channel *channel) {
    size_t before = channel_backlog(channel);
    if (before == 0 || channel_is_broken(channel))
        return false;
    if (async_socket_flush(&channel->socket, &channel->error) &&
        bytes_size(&channel->replies) > 0 &&
        ring_write(&channel->ring, &channel->replies, &channel->error) &&
        channel_backlog(channel) != before)
        channel_wake(channel);
    return channel_backlog(channel) != before;
}

void channel_serve_socket(struct channel *channel) {
    struct async_socket *socket = &channel->socket;
    if (channel_is_broken(channel))
        return;
    if (socket->paused && async_socket_hung_up(socket))
        error_set(&channel->error, STATUS_DISCONNECTED, "the client has gone");
    if (!channel->shared || socket->paused ||
        !async_socket_receive(socket, SMALL_READ, &channel->error))
        return;

    struct bytes *doorbells = &socket->reader.bytes;
    for (size_t i = 0; i < bytes_size(doorbells); i++)
        if (bytes_data(doorbells)[i] != *DOORBELL)
            error_set(&channel->error, STATUS_PROTOCOL_ERROR,
                      "once the ring is attached, requests must go through it");
    bytes_consume(doorbells, bytes_size(doorbells));
}

void channel_send_closing(struct channel *channel) {
    SCOPED_ERROR(ignored);
    struct closing_params closing = {channel->error.status, error_text(&channel->error)};
    if (message_write_notification(&channel->socket.output, method_closing(), &closing))
        async_socket_flush(&channel->socket, &ignored);
}

bool channel_sleep(struct channel *channel, bool reading) {
    if (channel->shared) {
        ring_announce_sleep(&channel->ring);
        if ((reading && ring_has_input(&channel->ring)) ||
            (bytes_size(&channel->replies) > 0 && ring_has_room(&channel->ring))) {
            ring_announce_awake(&channel->ring);
            return false;
        }
    }
    async_socket_pause(&channel->socket, !reading && !channel->shared);
    bytes_trim(&channel_reader(channel)->bytes);
    bytes_trim(channel_output(channel));
    return true;
}

void channel_snapshot(struct snapshot *snapshot, struct channel *channel, struct host_heap *heap) {
    async_socket_snapshot(snapshot, &channel->socket);
    snapshot_fd(snapshot, &channel->import_socket);
    host_memory_snapshot(snapshot, heap, &channel->shared, false);
    if (!channel->shared)
        return;
    if (snapshot->is_restoring)
        find_rings(channel);
    channel->ring.read = (uint32_t)snapshot_number(snapshot, channel->ring.read);
    SNAPSHOT(snapshot, channel->ring.written);
    SNAPSHOT(snapshot, channel->ring.peer_read);
    snapshot_bytes(snapshot, &channel->requests.bytes);
    snapshot_bytes(snapshot, &channel->replies);
}
