#include "daemon/context/session/transfer.h"

#include "daemon/context/sched/default_stream.h"

#include <stdlib.h>
#include <string.h>

#define PIECE_SIZE (HW_STREAM_BOUNCE_SIZE / 2)

struct upload_op {
    struct op op;
    char *to;
    size_t size;
    char data[];
};

struct download_op {
    struct op op;
    const char *from;
    size_t offset, size;
    const char *landed; /* in the bounce buffer, or in the host buffer itself */
    char *whole;        /* where several pieces are joined; the last one frees it */
    size_t whole_size;
    const struct download_ops *ops; /* set in the last piece */
    void *owner;
};

static enum op_step submit_upload(struct op *op, struct queue *queue) {
    const struct upload_op *upload = (struct upload_op *)op;
    char *bounce = hw_stream_take_bounce(queue->hw, upload->size);
    if (!bounce)
        return OP_NEEDS_DRAIN;
    memcpy(bounce, upload->data, upload->size);
    return queue_submitted(
        queue, op,
        hip.hipMemcpyAsync(upload->to, bounce, upload->size, hipMemcpyDefault, queue->hw->handle));
}

static enum op_step submit_host_upload(struct op *op, struct queue *queue) {
    const struct upload_op *upload = (struct upload_op *)op;
    if (!list_empty(&queue->inflight))
        return OP_NEEDS_DRAIN;
    memcpy(upload->to, upload->data, upload->size);
    return OP_PASSED;
}

static void snapshot_upload(struct snapshot *snapshot, struct op *op, struct queue *queue) {
    (void)queue;
    struct upload_op *upload = (struct upload_op *)op;
    snapshot_address(snapshot, &upload->to);
    upload->size = op->size - sizeof *upload;
    snapshot_raw(snapshot, upload->data, upload->size);
}

static const struct op_type upload_type = {submit_upload, .uses_hw_stream = true,
                                           .snapshot = snapshot_upload};
static const struct op_type host_upload_type = {submit_host_upload, .snapshot = snapshot_upload};
SNAPSHOT_CONSTANT(upload_type);
SNAPSHOT_CONSTANT(host_upload_type);

bool upload_push(struct queue *queue, const struct buffer_range *to, const void *data, size_t size,
                 struct error *error) {
    for (size_t offset = 0; offset < size; offset += PIECE_SIZE) {
        size_t piece = MIN(size - offset, PIECE_SIZE);
        struct upload_op *upload = queue_new_op(queue, to->host ? &host_upload_type : &upload_type,
                                                sizeof *upload + piece, "a write", error);
        if (!upload)
            return false;
        upload->to = buffer_range_copy_address(to) + offset;
        upload->size = piece;
        upload->op.changes_memory = true;
        upload->op.writes_variables = to->buffer->module != NULL;
        if (!to->host)
            upload->op.cost = cost_of_transfer(piece, true);
        memcpy(upload->data, (const char *)data + offset, piece);
        if (!queue_push_work(queue, &upload->op, error))
            return false;
    }
    return true;
}

static enum op_step submit_download(struct op *op, struct queue *queue) {
    struct download_op *download = (struct download_op *)op;
    char *bounce = hw_stream_take_bounce(queue->hw, download->size);
    if (!bounce)
        return OP_NEEDS_DRAIN;
    download->landed = bounce;
    return queue_submitted(queue, op,
                           hip.hipMemcpyAsync(bounce, download->from, download->size,
                                              hipMemcpyDefault, queue->hw->handle));
}

/* Draining first makes `finish` follow at once, before later work can change the buffer. */
static enum op_step submit_host_download(struct op *op, struct queue *queue) {
    struct download_op *download = (struct download_op *)op;
    download->landed = download->from;
    return list_empty(&queue->inflight) ? OP_PASSED : OP_NEEDS_DRAIN;
}

static void finish_download(struct op *op, struct queue *queue, struct failure *failure) {
    struct download_op *download = (struct download_op *)op;
    if (download->whole && !failure)
        memcpy(download->whole + download->offset, download->landed, download->size);
    if (!download->ops)
        return;
    download->ops->done(download->owner, queue,
                        download->whole ? download->whole : download->landed,
                        download->offset + download->size, failure);
    free(download->whole);
}

/* The pieces before the first that is left have arrived in `whole`. */
static void snapshot_download(struct snapshot *snapshot, struct op *op, struct queue *queue) {
    (void)queue;
    struct download_op *download = (struct download_op *)op;
    snapshot_address(snapshot, &download->from);
    SNAPSHOT(snapshot, download->offset);
    SNAPSHOT(snapshot, download->size);
    SNAPSHOT(snapshot, download->whole_size);
    if (snapshot_ref(snapshot, &download->whole)) {
        if (snapshot->is_restoring)
            download->whole = snapshot_add(snapshot, malloc(download->whole_size), NULL);
        snapshot_raw(snapshot, download->whole, download->offset);
    }
    snapshot_constant(snapshot, &download->ops);
    if (download->ops)
        download->ops->snapshot(snapshot, &download->owner);
}

static const struct op_type download_type = {
    submit_download, finish_download,      .uses_hw_stream = true,       .awaited = true,
    .replies = true, .sends_output = true, .snapshot = snapshot_download};
static const struct op_type host_download_type = {submit_host_download, finish_download,
                                                  .replies = true, .snapshot = snapshot_download};
SNAPSHOT_CONSTANT(download_type);
SNAPSHOT_CONSTANT(host_download_type);

static bool make_pieces(const struct queue *queue, struct list *pieces,
                        const struct buffer_range *from, size_t size, char *whole,
                        struct error *error) {
    size_t offset = 0;
    do {
        struct download_op *piece =
            queue_new_op(queue, from->host || size == 0 ? &host_download_type : &download_type,
                         sizeof *piece, "a read", error);
        if (!piece)
            return false;
        *piece = (struct download_op){piece->op, buffer_range_copy_address(from) + offset, offset,
                                      MIN(size - offset, PIECE_SIZE)};
        piece->whole = whole;
        piece->whole_size = size;
        piece->op.charge += whole ? piece->size : 0;
        list_append(pieces, &piece->op.in_queue);
        offset += piece->size;
    } while (offset < size);
    return true;
}

bool download_push(struct queue *queue, const struct buffer_range *from, size_t size,
                   const struct download_ops *ops, void *owner, struct error *error) {
    char *whole = size > PIECE_SIZE ? malloc(size) : NULL;
    if (size > PIECE_SIZE && !whole)
        return fail_no_memory(error);
    struct list pieces = LIST_INITIALIZER(pieces);
    bool ok =
        make_pieces(queue, &pieces, from, size, whole, error) && queue_before_work(queue, error);
    for (struct op *op; (op = list_pop(&pieces, struct op, in_queue));) {
        if (list_empty(&pieces)) {
            ((struct download_op *)op)->ops = ops;
            ((struct download_op *)op)->owner = owner;
        }
        if (ok)
            queue_push(queue, op);
        else
            op_free(op);
    }
    if (ok)
        queue_after_work(queue);
    else
        free(whole);
    return ok;
}
