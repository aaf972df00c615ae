#include "daemon/ipc/async_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>

struct attachment {
    struct list in_socket;
    uint64_t position; /* of the byte that it travels with */
    int fd;
};

static void on_poll(uv_poll_t *poll, int status, int events) {
    (void)events;
    struct async_socket *socket = CONTAINER_OF(poll, struct async_socket, poll);
    if (status < 0)
        socket->watched = 0; /* libuv has stopped the handle */
    socket->on_ready(socket);
}

static void watch(struct async_socket *socket) {
    int events = UV_DISCONNECT | (socket->paused ? 0 : UV_READABLE) |
                 (bytes_size(&socket->output) ? UV_WRITABLE : 0);
    if (events != socket->watched && socket->fd >= 0)
        uv_poll_start(&socket->poll, events, on_poll);
    socket->watched = events;
}

bool async_socket_open(struct async_socket *socket, uv_loop_t *loop, int fd,
                       void (*on_ready)(struct async_socket *socket), struct error *error) {
    *socket = (struct async_socket){.fd = fd, .on_ready = on_ready};
    list_init(&socket->descriptors);
    errno = -uv_poll_init(loop, &socket->poll, fd);
    if (errno)
        return fail_errno(error, "cannot watch a socket");
    watch(socket);
    return true;
}

static void drop_first_attachment(struct async_socket *socket) {
    struct attachment *attachment = list_pop(&socket->descriptors, struct attachment, in_socket);
    socket->descriptor_count--;
    close(attachment->fd);
    free(attachment);
}

static void on_close(uv_handle_t *handle) {
    struct async_socket *socket = CONTAINER_OF(handle, struct async_socket, poll);
    frame_reader_clear(&socket->reader);
    bytes_clear(&socket->output);
    while (socket->descriptor_count > 0)
        drop_first_attachment(socket);
    if (socket->on_closed)
        socket->on_closed(socket);
}

void async_socket_close(struct async_socket *socket,
                        void (*on_closed)(struct async_socket *socket)) {
    socket->on_closed = on_closed;
    uv_close((uv_handle_t *)&socket->poll, on_close);
    fd_close(&socket->fd);
}

static bool fail_transfer(struct error *error) {
    if (errno == EBADMSG)
        return fail(error, STATUS_PROTOCOL_ERROR, "a descriptor came that no message takes");
    return fail(error, STATUS_DISCONNECTED, "the other end has closed the connection");
}

bool async_socket_receive(struct async_socket *socket, size_t limit, struct error *error) {
    char *room = bytes_reserve(&socket->reader.bytes, limit);
    if (!room)
        return fail_no_memory(error);
    errno = 0;
    ssize_t size = socket_receive(socket->fd, room, limit, socket->received);
    if (size > 0)
        bytes_commit(&socket->reader.bytes, (size_t)size);
    else if (errno != EAGAIN && errno != EINTR)
        return fail_transfer(error);
    watch(socket);
    return true;
}

bool async_socket_flush(struct async_socket *socket, struct error *error) {
    while (bytes_size(&socket->output) > 0) {
        struct attachment *first = list_first(&socket->descriptors, struct attachment, in_socket);
        bool due = first && first->position == socket->sent;
        /* One call passes one descriptor, so it stops short of the following one. */
        struct attachment *next =
            due ? list_next(&socket->descriptors, first, struct attachment, in_socket) : first;
        size_t size = next ? next->position - socket->sent : bytes_size(&socket->output);
        ssize_t sent =
            socket_send(socket->fd, bytes_data(&socket->output), size, due ? first->fd : -1);
        if (sent < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        if (sent <= 0)
            return fail_transfer(error);
        if (due)
            drop_first_attachment(socket);
        bytes_consume(&socket->output, (size_t)sent);
        socket->sent += (size_t)sent;
    }
    watch(socket);
    return true;
}

bool async_socket_attach(struct async_socket *socket, int fd, struct error *error) {
    SCOPED_FD copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return fail_errno(error, "cannot pass a descriptor");
    struct attachment *attachment = malloc(sizeof *attachment);
    if (!attachment)
        return fail_no_memory(error);
    attachment->position = socket->sent + bytes_size(&socket->output);
    attachment->fd = fd_take(&copy);
    list_append(&socket->descriptors, &attachment->in_socket);
    socket->descriptor_count++;
    return true;
}

void async_socket_pause(struct async_socket *socket, bool paused) {
    socket->paused = paused;
    watch(socket);
}

bool async_socket_hung_up(const struct async_socket *socket) {
    struct pollfd watched = {.fd = socket->fd, .events = POLLRDHUP};
    return poll(&watched, 1, 0) > 0;
}

void async_socket_snapshot(struct snapshot *snapshot, struct async_socket *socket) {
    snapshot_bytes(snapshot, &socket->reader.bytes);
    snapshot_bytes(snapshot, &socket->output);
    SNAPSHOT(snapshot, socket->sent);
    SNAPSHOT(snapshot, socket->descriptor_count);
    snapshot_for_each(snapshot, attachment, &socket->descriptors, struct attachment, in_socket) {
        if (!attachment) {
            attachment = snapshot_allocate(snapshot, sizeof *attachment);
            list_append(&socket->descriptors, &attachment->in_socket);
        }
        SNAPSHOT(snapshot, attachment->position);
        snapshot_fd(snapshot, &attachment->fd);
    }
}

void async_socket_drain(struct async_socket *socket) {
    SCOPED_ERROR(error);
    while (async_socket_flush(socket, &error) && bytes_size(&socket->output) > 0 &&
           poll(&(struct pollfd){socket->fd, POLLOUT}, 1, 1000) > 0) {
    }
}
