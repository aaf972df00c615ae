#include "daemon/context/ops/transfer.h"

#include "daemon/context/sched/lane.h"
#include "daemon/context/sched/order.h"

#include <stdlib.h>
#include <string.h>

#define PIECE_SIZE (LANE_BOUNCE_SIZE / 2)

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
    const char *landed;  /* in the lane's memory, or in the host buffer itself */
    char *whole;         /* where several pieces are joined; the last one frees it */
    download_done *done; /* set in the last piece */
    void *owner;
};

static enum op_step submit_upload(struct op *op, struct stream *stream) {
    const struct upload_op *upload = (struct upload_op *)op;
    char *bounce = lane_take_bounce(stream->lane, upload->size);
    if (!bounce)
        return OP_NEEDS_DRAIN;
    memcpy(bounce, upload->data, upload->size);
    return stream_submitted(stream, op,
                            hip.hipMemcpyAsync(upload->to, bounce, upload->size, hipMemcpyDefault,
                                               stream->lane->handle));
}

static enum op_step submit_host_upload(struct op *op, struct stream *stream) {
    const struct upload_op *upload = (struct upload_op *)op;
    if (!list_empty(&stream->flight))
        return OP_NEEDS_DRAIN;
    memcpy(upload->to, upload->data, upload->size);
    return OP_PASSED;
}

bool upload_push(struct stream *stream, const struct place *to, const void *data, size_t size,
                 struct error *error) {
    static const struct op_type to_device = {.submit = submit_upload, .uses_lane = true};
    static const struct op_type to_host = {.submit = submit_host_upload};
    for (size_t offset = 0; offset < size; offset += PIECE_SIZE) {
        size_t piece = MIN(size - offset, PIECE_SIZE);
        struct upload_op *upload =
            op_new(to->host ? &to_host : &to_device, sizeof *upload + piece, "a write", error);
        if (!upload)
            return false;
        upload->to = place_copy_address(to) + offset;
        upload->size = piece;
        if (!to->host)
            upload->op.cost = cost_of_transfer(piece, true);
        memcpy(upload->data, (const char *)data + offset, piece);
        if (!order_push(stream, &upload->op, error))
            return false;
    }
    return true;
}

static enum op_step submit_download(struct op *op, struct stream *stream) {
    struct download_op *download = (struct download_op *)op;
    char *bounce = lane_take_bounce(stream->lane, download->size);
    if (!bounce)
        return OP_NEEDS_DRAIN;
    download->landed = bounce;
    return stream_submitted(stream, op,
                            hip.hipMemcpyAsync(bounce, download->from, download->size,
                                               hipMemcpyDefault, stream->lane->handle));
}

/* Draining first makes `finish` follow at once, before later work can change the buffer. */
static enum op_step submit_host_download(struct op *op, struct stream *stream) {
    struct download_op *download = (struct download_op *)op;
    download->landed = download->from;
    return list_empty(&stream->flight) ? OP_PASSED : OP_NEEDS_DRAIN;
}

static void finish_download(struct op *op, struct stream *stream, struct failure *failure) {
    struct download_op *download = (struct download_op *)op;
    if (download->whole && !failure)
        memcpy(download->whole + download->offset, download->landed, download->size);
    if (!download->done)
        return;
    download->done(download->owner, stream, download->whole ? download->whole : download->landed,
                   download->offset + download->size, failure);
    free(download->whole);
}

static bool make_pieces(struct list *pieces, const struct place *from, size_t size, char *whole,
                        struct error *error) {
    static const struct op_type from_device = {submit_download, finish_download, .uses_lane = true,
                                               .awaited = true, .replies = true, .publishes = true};
    static const struct op_type from_host = {submit_host_download, finish_download,
                                             .replies = true};
    size_t offset = 0;
    do {
        struct download_op *piece = op_new(from->host || size == 0 ? &from_host : &from_device,
                                           sizeof *piece, "a read", error);
        if (!piece)
            return false;
        *piece = (struct download_op){piece->op, place_copy_address(from) + offset, offset,
                                      MIN(size - offset, PIECE_SIZE)};
        piece->whole = whole;
        piece->op.charge += whole ? piece->size : 0;
        list_append(pieces, &piece->op.in_stream);
        offset += piece->size;
    } while (offset < size);
    return true;
}

bool download_push(struct stream *stream, const struct place *from, size_t size,
                   download_done *done, void *owner, struct error *error) {
    char *whole = size > PIECE_SIZE ? malloc(size) : NULL;
    if (size > PIECE_SIZE && !whole)
        return fail_no_memory(error);
    struct list pieces = LIST_INITIALIZER(pieces);
    bool ok = make_pieces(&pieces, from, size, whole, error) && order_before_work(stream, error);
    for (struct op *op; (op = list_pop(&pieces, struct op, in_stream));) {
        if (list_empty(&pieces)) {
            ((struct download_op *)op)->done = done;
            ((struct download_op *)op)->owner = owner;
        }
        if (ok)
            stream_push(stream, op);
        else
            op_free(op);
    }
    if (ok)
        order_after_work(stream);
    else
        free(whole);
    return ok;
}
