#include "daemon/context/ops/check.h"

#include "daemon/context/objects/buffer.h"
#include "daemon/context/sched/lane.h"
#include "daemon/context/sched/order.h"

#include <inttypes.h>
#include <string.h>

/* It follows the inspections, and fails the stream with what they found. */
struct verdict_op {
    struct op op;
    const struct function *function;
    struct error finding;
};

struct inspect_op {
    struct op op;
    struct verdict_op *verdict;
    const struct buffer *buffer;
    uint64_t id;
    const wire_param *param, *field; /* through which the kernel got the buffer, if it did */
    char *guards[2];                 /* where the host can read them */
};

static void name_buffer(const struct inspect_op *inspect, struct error *finding) {
    if (inspect->id)
        error_append(finding, " buffer %" PRIu64, inspect->id);
    else
        error_append(finding, " an array");
    if (inspect->param)
        error_append(finding, " (parameter '%s%s%s')", inspect->param->name,
                     inspect->field ? "." : "", inspect->field ? inspect->field->name : "");
    error_append(finding, ", which has %zu bytes", inspect->buffer->size);
}

static void report(const struct inspect_op *inspect, size_t distance, const char *side) {
    struct error *finding = &inspect->verdict->finding;
    if (distance == 0)
        return;
    if (finding->status == STATUS_OK)
        error_set(finding, STATUS_OVERRUN, "%s wrote", inspect->verdict->function->label);
    else
        error_append(finding, "; and");
    error_append(finding, " %s%zu byte%s %s of", distance == GUARD_SIZE ? "at least " : "",
                 distance, distance == 1 ? "" : "s", side);
    name_buffer(inspect, finding);
}

static void finish_inspect(struct op *op, struct stream *stream, struct failure *failure) {
    (void)stream;
    const struct inspect_op *inspect = (struct inspect_op *)op;
    if (failure)
        return;
    size_t before = GUARD_SIZE, after = GUARD_SIZE;
    while (before > 0 && inspect->guards[0][GUARD_SIZE - before] == (char)GUARD_BYTE)
        before--;
    while (after > 0 && inspect->guards[1][after - 1] == (char)GUARD_BYTE)
        after--;
    report(inspect, before, "before the start");
    report(inspect, after, "past the end");
    if (inspect->buffer->host)
        buffer_set_host_guards(inspect->buffer);
}

/* Setting the guards anew keeps the next kernel from being blamed too. */
static enum op_step submit_inspect(struct op *op, struct stream *stream) {
    struct inspect_op *inspect = (struct inspect_op *)op;
    const struct buffer *buffer = inspect->buffer;
    char *bounce = lane_take_bounce(stream->lane, 2 * GUARD_SIZE);
    if (!bounce)
        return OP_NEEDS_DRAIN;
    hipError_t result = hipSuccess;
    for (size_t side = 0; side < 2 && result == hipSuccess; side++) {
        char *guard = side ? buffer->address + buffer->size : buffer->address - GUARD_SIZE;
        inspect->guards[side] = bounce + side * GUARD_SIZE;
        result = hip.hipMemcpyAsync(inspect->guards[side], guard, GUARD_SIZE, hipMemcpyDefault,
                                    stream->lane->handle);
        if (result == hipSuccess)
            result = hip.hipMemsetD8Async(guard, GUARD_BYTE, GUARD_SIZE, stream->lane->handle);
    }
    return stream_submitted(stream, op, result);
}

static enum op_step submit_host_inspect(struct op *op, struct stream *stream) {
    struct inspect_op *inspect = (struct inspect_op *)op;
    inspect->guards[0] = inspect->buffer->host->host;
    inspect->guards[1] = inspect->guards[0] + GUARD_SIZE + inspect->buffer->size;
    return list_empty(&stream->flight) ? OP_PASSED : OP_NEEDS_DRAIN;
}

static enum op_step submit_verdict(struct op *op, struct stream *stream) {
    const struct verdict_op *verdict = (struct verdict_op *)op;
    if (!list_empty(&stream->flight))
        return OP_NEEDS_DRAIN;
    if (verdict->finding.status == STATUS_OK)
        return OP_PASSED;
    stream->failure = failure_new(&verdict->finding);
    return OP_FAILED;
}

static void finish_verdict(struct op *op, struct stream *stream, struct failure *failure) {
    (void)stream, (void)failure;
    error_clear(&((struct verdict_op *)op)->finding);
}

static bool points_into(const wire_param *param, const char *base, const struct buffer *buffer) {
    uintptr_t address;
    if (!slot_of(param).takes_pointer)
        return false;
    memcpy(&address, base + param->offset, sizeof address);
    return address - (uintptr_t)buffer->address <= buffer->size;
}

/* Prefers a pointer that the kernel may write through. */
static void find_param(struct inspect_op *inspect, const struct launch_op *launch) {
    const wire_signature *signature = &launch->function->info.signature;
    for (size_t i = 0; i < signature->params.count; i++) {
        const wire_param *param = &signature->params.items[i];
        if (points_into(param, launch->arguments, inspect->buffer) &&
            (!inspect->param || inspect->param->read_only))
            inspect->param = param;
        for (size_t k = 0; k < param->fields.count && !inspect->param; k++) {
            if (points_into(&param->fields.items[k], launch->arguments + param->offset,
                            inspect->buffer)) {
                inspect->param = param;
                inspect->field = &param->fields.items[k];
            }
        }
    }
}

bool check_push(struct stream *stream, const struct launch_op *launch, const struct table *objects,
                struct error *error) {
    static const struct op_type on_device = {submit_inspect, finish_inspect, .uses_lane = true,
                                             .awaited = true};
    static const struct op_type on_host = {submit_host_inspect, finish_inspect};
    static const struct op_type verdict_type = {submit_verdict, finish_verdict};
    struct verdict_op *verdict = op_new(&verdict_type, sizeof *verdict, "a check", error);
    if (!verdict)
        return false;
    *verdict = (struct verdict_op){verdict->op, launch->function};

    bool ok = true;
    for (const struct handle *handle = NULL;
         ok && (handle = table_next(objects, handle, &buffer_type));) {
        const struct buffer *buffer = (struct buffer *)handle->object;
        if (!buffer->guard)
            continue;
        struct inspect_op *inspect =
            op_new(buffer->host ? &on_host : &on_device, sizeof *inspect, "a check", error);
        ok = inspect != NULL;
        if (ok) {
            *inspect = (struct inspect_op){inspect->op, verdict, buffer, handle->id};
            find_param(inspect, launch);
            stream_push(stream, &inspect->op);
        }
    }
    stream_push(stream, &verdict->op);
    order_after_work(stream);
    return ok;
}
