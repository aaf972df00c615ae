#include "daemon/context/session/copy.h"

#include "daemon/context/sched/scheduler.h"

#include <string.h>

#define HOST_COPY_SLICE (256 * KIB)

struct copy_op {
    struct op op;
    char *to;
    const char *from;
    struct copy_extent extent;
    size_t copied;
};

struct fill_op {
    struct op op;
    char *to;
    uint32_t value;
    size_t width, count;
};

static enum op_step submit_copy(struct op *op, struct queue *queue) {
    const struct copy_op *copy = (struct copy_op *)op;
    const struct copy_extent *extent = &copy->extent;
    hipStream_t stream = queue->hw->handle;
    return queue_submitted(
        queue, op,
        extent->rows == 1
            ? hip.hipMemcpyAsync(copy->to, copy->from, extent->size, hipMemcpyDefault, stream)
            : hip.hipMemcpy2DAsync(copy->to, extent->to_pitch, copy->from, extent->from_pitch,
                                   extent->size, extent->rows, hipMemcpyDefault, stream));
}

/* The drivers block their caller for a copy from host to host, so the loop does it, in slices. */
static enum op_step submit_host_copy(struct op *op, struct queue *queue) {
    struct copy_op *copy = (struct copy_op *)op;
    const struct copy_extent *extent = &copy->extent;
    if (!list_empty(&queue->inflight))
        return OP_NEEDS_DRAIN;
    size_t total = extent->size * extent->rows;
    for (size_t end = MIN(total, copy->copied + HOST_COPY_SLICE); copy->copied < end;) {
        size_t row = copy->copied / extent->size, column = copy->copied % extent->size;
        size_t size = MIN(extent->size - column, end - copy->copied);
        memcpy(copy->to + row * extent->to_pitch + column,
               copy->from + row * extent->from_pitch + column, size);
        copy->copied += size;
    }
    if (copy->copied == total)
        return OP_PASSED;
    scheduler_wake(queue);
    return OP_NEEDS_WAKE;
}

static void snapshot_copy(struct snapshot *snapshot, struct op *op, struct queue *queue) {
    (void)queue;
    struct copy_op *copy = (struct copy_op *)op;
    snapshot_address(snapshot, &copy->to);
    snapshot_address(snapshot, &copy->from);
    snapshot_raw(snapshot, &copy->extent, sizeof copy->extent);
    SNAPSHOT(snapshot, copy->copied);
}

static const struct op_type copy_type = {submit_copy, .uses_hw_stream = true,
                                         .snapshot = snapshot_copy};
static const struct op_type host_copy_type = {submit_host_copy, .snapshot = snapshot_copy};
SNAPSHOT_CONSTANT(copy_type);
SNAPSHOT_CONSTANT(host_copy_type);

struct op *copy_op_new(const struct buffer_range *to, const struct buffer_range *from,
                       struct copy_extent extent, struct error *error) {
    struct copy_op *copy = op_new(&to->buffer->context->scheduler.ops,
                                  to->host && from->host ? &host_copy_type : &copy_type,
                                  sizeof *copy, "a copy", error);
    if (!copy)
        return NULL;
    *copy = (struct copy_op){copy->op, buffer_range_copy_address(to),
                             buffer_range_copy_address(from), extent, 0};
    copy->op.writes_variables = to->buffer->module != NULL;
    if (!to->host || !from->host)
        copy->op.cost = cost_of_transfer(extent.size * extent.rows, to->host || from->host);
    return &copy->op;
}

static enum op_step submit_fill(struct op *op, struct queue *queue) {
    const struct fill_op *fill = (struct fill_op *)op;
    hipStream_t stream = queue->hw->handle;
    hipError_t result;
    if (fill->width == 1)
        result = hip.hipMemsetD8Async(fill->to, (uint8_t)fill->value, fill->count, stream);
    else if (fill->width == 2)
        result = hip.hipMemsetD16Async(fill->to, (uint16_t)fill->value, fill->count, stream);
    else
        result = hip.hipMemsetD32Async(fill->to, (int)fill->value, fill->count, stream);
    return queue_submitted(queue, op, result);
}

/* The same holds for a fill of host memory. */
static enum op_step submit_host_fill(struct op *op, struct queue *queue) {
    struct fill_op *fill = (struct fill_op *)op;
    if (!list_empty(&queue->inflight))
        return OP_NEEDS_DRAIN;
    size_t size = MIN(fill->count * fill->width, HOST_COPY_SLICE);
    memcpy(fill->to, &fill->value, fill->width);
    for (size_t done = fill->width; done < size; done *= 2)
        memcpy(fill->to + done, fill->to, MIN(done, size - done));
    fill->to += size;
    fill->count -= size / fill->width;
    if (fill->count == 0)
        return OP_PASSED;
    scheduler_wake(queue);
    return OP_NEEDS_WAKE;
}

static void snapshot_fill(struct snapshot *snapshot, struct op *op, struct queue *queue) {
    (void)queue;
    struct fill_op *fill = (struct fill_op *)op;
    snapshot_address(snapshot, &fill->to);
    SNAPSHOT(snapshot, fill->value);
    SNAPSHOT(snapshot, fill->width);
    SNAPSHOT(snapshot, fill->count);
}

static const struct op_type fill_type = {submit_fill, .uses_hw_stream = true,
                                         .snapshot = snapshot_fill};
static const struct op_type host_fill_type = {submit_host_fill, .snapshot = snapshot_fill};
SNAPSHOT_CONSTANT(fill_type);
SNAPSHOT_CONSTANT(host_fill_type);

struct op *fill_op_new(const struct buffer_range *to, uint32_t value, size_t width, size_t count,
                       struct error *error) {
    struct fill_op *fill =
        op_new(&to->buffer->context->scheduler.ops, to->host ? &host_fill_type : &fill_type,
               sizeof *fill, "a fill", error);
    if (!fill)
        return NULL;
    *fill = (struct fill_op){fill->op, buffer_range_copy_address(to), value, width, count};
    fill->op.writes_variables = to->buffer->module != NULL;
    if (!to->host)
        fill->op.cost = cost_of_transfer(width * count, false);
    return &fill->op;
}
