#include "daemon/common/link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>

struct attachment {
    struct list in_link;
    uint64_t position; /* of the byte that it travels with */
    int fd;
};

static void on_poll(uv_poll_t *poll, int status, int events) {
    (void)events;
    struct link *link = CONTAINER_OF(poll, struct link, poll);
    if (status < 0)
        link->watched = 0; /* libuv has stopped the handle */
    link->on_ready(link);
}

static void watch(struct link *link) {
    int events = UV_DISCONNECT | (link->paused ? 0 : UV_READABLE) |
                 (bytes_size(&link->output) ? UV_WRITABLE : 0);
    if (events != link->watched && link->fd >= 0)
        uv_poll_start(&link->poll, events, on_poll);
    link->watched = events;
}

bool link_open(struct link *link, uv_loop_t *loop, int fd, void (*on_ready)(struct link *link),
               struct error *error) {
    *link = (struct link){.fd = fd, .on_ready = on_ready};
    list_init(&link->descriptors);
    errno = -uv_poll_init(loop, &link->poll, fd);
    if (errno)
        return fail_errno(error, "cannot watch a socket");
    watch(link);
    return true;
}

static void drop_first_attachment(struct link *link) {
    struct attachment *attachment = list_pop(&link->descriptors, struct attachment, in_link);
    link->descriptor_count--;
    close(attachment->fd);
    free(attachment);
}

static void on_close(uv_handle_t *handle) {
    struct link *link = CONTAINER_OF(handle, struct link, poll);
    inbox_clear(&link->inbox);
    bytes_clear(&link->output);
    while (link->descriptor_count > 0)
        drop_first_attachment(link);
    if (link->on_closed)
        link->on_closed(link);
}

void link_close(struct link *link, void (*on_closed)(struct link *link)) {
    link->on_closed = on_closed;
    uv_close((uv_handle_t *)&link->poll, on_close);
    fd_close(&link->fd);
}

static bool fail_transfer(struct error *error) {
    if (errno == EBADMSG)
        return fail(error, STATUS_PROTOCOL_ERROR, "a descriptor came that no message takes");
    return fail(error, STATUS_DISCONNECTED, "the other end has closed the connection");
}

bool link_receive(struct link *link, size_t limit, struct error *error) {
    char *room = bytes_reserve(&link->inbox.bytes, limit);
    if (!room)
        return fail_no_memory(error);
    errno = 0;
    ssize_t size = socket_receive(link->fd, room, limit, link->received);
    if (size > 0)
        bytes_commit(&link->inbox.bytes, (size_t)size);
    else if (errno != EAGAIN && errno != EINTR)
        return fail_transfer(error);
    watch(link);
    return true;
}

bool link_flush(struct link *link, struct error *error) {
    while (bytes_size(&link->output) > 0) {
        struct attachment *first = list_first(&link->descriptors, struct attachment, in_link);
        bool due = first && first->position == link->sent;
        /* One call passes one descriptor, so it stops short of the following one. */
        struct attachment *next =
            due ? list_next(&link->descriptors, first, struct attachment, in_link) : first;
        size_t size = next ? next->position - link->sent : bytes_size(&link->output);
        ssize_t sent = socket_send(link->fd, bytes_data(&link->output), size, due ? first->fd : -1);
        if (sent < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        if (sent <= 0)
            return fail_transfer(error);
        if (due)
            drop_first_attachment(link);
        bytes_consume(&link->output, (size_t)sent);
        link->sent += (size_t)sent;
    }
    watch(link);
    return true;
}

bool link_attach(struct link *link, int fd, struct error *error) {
    SCOPED_FD copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return fail_errno(error, "cannot pass a descriptor");
    struct attachment *attachment = malloc(sizeof *attachment);
    if (!attachment)
        return fail_no_memory(error);
    attachment->position = link->sent + bytes_size(&link->output);
    attachment->fd = fd_take(&copy);
    list_append(&link->descriptors, &attachment->in_link);
    link->descriptor_count++;
    return true;
}

void link_pause(struct link *link, bool paused) {
    link->paused = paused;
    watch(link);
}

bool link_hung_up(const struct link *link) {
    struct pollfd watched = {.fd = link->fd, .events = POLLRDHUP};
    return poll(&watched, 1, 0) > 0;
}
