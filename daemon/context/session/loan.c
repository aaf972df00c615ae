#include "daemon/context/session/loan.h"

#include "proto/message.h"
#include "util/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* For the clients that are yet to come. */
#define SPARE_DESCRIPTORS 256

struct loan {
    struct list in_context; /* in the lender */
    struct buffer *buffer;  /* which the lender holds */
    int lease;
    uv_poll_t poll;
    char label[SHARE_TEXT_LIMIT + 1];
};

static void free_loan(uv_handle_t *poll) {
    free(CONTAINER_OF(poll, struct loan, poll));
}

void loan_end(struct loan *loan) {
    if (!loan)
        return;
    list_remove(&loan->in_context);
    uv_close((uv_handle_t *)&loan->poll, free_loan);
    fd_close(&loan->lease);
}

const char *loan_label(const struct loan *loan) {
    return loan->label;
}

void import_charge(struct buffer *buffer) {
    buffer->charge.resource = buffer->host ? RESOURCE_PINNED_MEMORY : RESOURCE_DEVICE_MEMORY;
    charge_adjust(&buffer->charge, buffer->size);
}

static void on_hang_up(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct loan *loan = CONTAINER_OF(poll, struct loan, poll);
    struct buffer *buffer = loan->buffer;
    if (buffer->loan == loan) {
        uv_poll_stop(poll);
        import_charge(buffer);
        return;
    }
    loan_end(loan);
    object_release(&buffer->object);
}

/* Takes `lease` if it succeeds. */
static struct loan *loan_new(struct buffer *buffer, int lease, struct error *error) {
    struct loan *loan = calloc(1, sizeof *loan);
    if (!loan || (errno = -uv_poll_init(buffer->context->config.loop, &loan->poll, lease))) {
        error_set_errno(error, "cannot watch a lease");
        free(loan);
        return NULL;
    }
    loan->buffer = buffer;
    loan->lease = lease;
    list_init(&loan->in_context);
    uv_poll_start(&loan->poll, UV_DISCONNECT, on_hang_up);
    return loan;
}

bool loan_begin(struct buffer *buffer, int lease, const char *label, struct error *error) {
    if (!(buffer->loan = loan_new(buffer, lease, error))) {
        close(lease);
        return false;
    }
    snprintf(buffer->loan->label, sizeof buffer->loan->label, "%s", label ? label : "");
    return true;
}

static int find_storage(const struct context *context, const char *name, wire_storage *storage,
                        struct buffer **buffer, struct error *error) {
    const struct share *share = share_find(&context->shares, name);
    *buffer = share && share->object->type == &buffer_type ? (struct buffer *)share->object : NULL;
    int fd = *buffer ? buffer_storage(*buffer, storage) : -1;
    if (!*buffer)
        error_set(error, STATUS_NOT_FOUND, "no buffer is published as '%s' any more", name);
    else if (fd < 0)
        error_set(error, STATUS_NOT_FOUND,
                  "'%s' is in context '%s', and %s cannot leave its context; connect there", name,
                  context->name,
                  (*buffer)->module ? "a module's variable" : "this device's memory");
    return fd;
}

void loan_lend(struct context *context, const char *name, int lease) {
    SCOPED_ERROR(error);
    SCOPED_BYTES(answer);
    wire_storage storage;
    struct buffer *buffer;
    int fd = find_storage(context, name, &storage, &buffer, &error);
    if (fd >= 0 && !fd_leaves_room(lease, SPARE_DESCRIPTORS))
        error_set(&error, STATUS_OVER_LIMIT, "context '%s' has no more descriptors", context->name);
    if (error.status == STATUS_OK && !message_write_result(&answer, 0, method_lend(), &storage))
        error_set_no_memory(&error);
    struct loan *loan =
        buffer && error.status == STATUS_OK ? loan_new(buffer, lease, &error) : NULL;
    if (loan) {
        buffer->used = true;
        object_retain(&buffer->object);
        list_append(&context->loans, &loan->in_context);
    }
    if (!loan)
        bytes_clear(&answer);
    if (loan || message_write_error(&answer, 0, &error))
        socket_send(lease, bytes_data(&answer), bytes_size(&answer), loan ? fd : -1);
    if (!loan)
        close(lease);
}

enum loan_answer loan_read_answer(int lease, wire_storage *storage, int *fd, msgpack_zone *zone,
                                  struct error *error) {
    char answer[KIB];
    CLEANUP(fd_queue_clear) struct fd_queue received = {0};
    ssize_t size = socket_receive(lease, answer, sizeof answer, &received);
    if (size <= 0)
        return size < 0 && errno == EAGAIN ? LOAN_PENDING : LOAN_UNANSWERED;
    msgpack_object frame;
    struct message message;
    if (!frame_unpack(answer, (size_t)size, zone, &frame, error) ||
        !message_parse(&frame, &message, error) ||
        !message_decode_result(&message, method_lend(), storage, zone, error))
        return LOAN_REFUSED;
    if ((*fd = fd_queue_take(&received)) >= 0)
        return LOAN_GRANTED;
    error_set(error, STATUS_OVER_LIMIT, "this context has no more descriptors");
    return LOAN_REFUSED;
}

static void finish_import(struct import *import, char *start, const struct error *error) {
    struct buffer *buffer = import->buffer;
    if (error)
        object_release(&buffer->object);
    else
        buffer_place(buffer, start);
    import->done(import, error ? NULL : buffer, error);
}

static void on_block(struct heap_request *request, struct block *block, const struct error *error) {
    struct import *import = CONTAINER_OF(request, struct import, heap);
    import->buffer->block = block;
    finish_import(import, block ? block->address + import->storage.offset : NULL, error);
}

static size_t within_page(const struct import *import) {
    return import->storage.offset % (size_t)sysconf(_SC_PAGESIZE);
}

static bool pin(struct work *work, struct error *error) {
    struct import *import = CONTAINER_OF(work, struct import, work);
    struct buffer *buffer = import->buffer;
    SCOPED_FD fd = import->fd;
    struct host_source source = {0, true, fd, import->storage.offset - within_page(import),
                                 import->pool->number};
    buffer->host = host_memory_new_from(&buffer->context->host_heap,
                                        within_page(import) + buffer->size, &source, error);
    if (buffer->host)
        host_memory_try_pin(buffer->host);
    return buffer->host != NULL;
}

static void on_pinned(struct work *work, const struct error *error) {
    struct import *import = CONTAINER_OF(work, struct import, work);
    const struct host_memory *host = import->buffer->host;
    finish_import(import,
                  host ? (host->device ? host->device : host->host) + within_page(import) : NULL,
                  error);
}

void import_start(struct import *import, struct context *context, int fd) {
    const wire_storage *storage = &import->storage;
    struct buffer *buffer = import->buffer = buffer_new(context, storage->buffer.size);
    if (!buffer) {
        close(fd);
        import->done(import, NULL, &(struct error){STATUS_OUT_OF_MEMORY, NULL});
        return;
    }
    buffer->used = true;
    buffer->is_read_only = storage->buffer.read_only;
    buffer->charge.account = import->pool->account;
    import->fd = fd;
    import->heap = (struct heap_request){on_block, storage->chunk_size};
    if (storage->buffer.host)
        worker_queue(&context->worker, &import->work, pin, on_pinned);
    else
        heap_import(import->pool, &import->heap, fd, buffer->is_read_only);
}

static struct loan *loan_snapshot(struct snapshot *snapshot, struct buffer *buffer,
                                  struct loan *loan) {
    SCOPED_ERROR(error);
    int lease = loan ? loan->lease : -1;
    snapshot_fd(snapshot, &lease);
    if (!loan)
        loan = snapshot_need(snapshot, loan_new(buffer, lease, &error));
    snapshot_name(snapshot, loan->label, sizeof loan->label);
    return loan;
}

void loan_snapshot_borrowed(struct snapshot *snapshot, struct buffer *buffer) {
    if (snapshot_number(snapshot, buffer->loan != NULL))
        buffer->loan = loan_snapshot(snapshot, buffer, buffer->loan);
}

void loans_snapshot_lent(struct snapshot *snapshot, struct context *context) {
    snapshot_for_each(snapshot, loan, &context->loans, struct loan, in_context) {
        struct buffer *buffer = loan ? loan->buffer : NULL;
        object_snapshot(snapshot, &buffer);
        loan = loan_snapshot(snapshot, buffer, loan);
        if (snapshot->is_restoring)
            list_append(&context->loans, &loan->in_context);
    }
}
