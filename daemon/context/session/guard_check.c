#include "daemon/context/session/guard_check.h"

#include "daemon/context/sched/default_stream.h"
#include "daemon/context/sched/verdict.h"
#include "daemon/context/session/arguments.h"
#include "daemon/context/session/buffer.h"
#include "daemon/context/session/module.h"

#include <inttypes.h>
#include <string.h>

struct inspect_op {
    struct op op;
    struct verdict_op *verdict;
    const struct function *function;
    struct buffer *buffer; /* held */
    uint64_t id;
    bool has_begun;
    struct pointer_argument argument;
    char *guards[2]; /* where the host can read them */
};

/* Comes before the launch, so that it is not blamed for what another client has done. */
struct reset_op {
    struct op op;
    struct inspect_op *inspect;
};

static void name_buffer(const struct inspect_op *inspect, struct error *finding) {
    if (inspect->id)
        error_append(finding, " buffer %" PRIu64, inspect->id);
    else
        error_append(finding, " an array");
    SCOPED_BYTES(parameter);
    pointer_argument_describe(&inspect->argument, &parameter);
    error_append(finding, "%s, which has %zu bytes", bytes_text(&parameter), inspect->buffer->size);
}

static void report(const struct inspect_op *inspect, size_t distance, const char *side) {
    struct error *finding = &inspect->verdict->finding;
    if (distance == 0)
        return;
    if (finding->status == STATUS_OK)
        error_set(finding, STATUS_OVERRUN, "%s wrote", inspect->function->label);
    else
        error_append(finding, "; and");
    error_append(finding, " %s%zu byte%s %s of", distance == GUARD_SIZE ? "at least " : "",
                 distance, distance == 1 ? "" : "s", side);
    name_buffer(inspect, finding);
}

static void compare_guards(const struct inspect_op *inspect) {
    const struct buffer *buffer = inspect->buffer;
    size_t before = GUARD_SIZE, after = GUARD_SIZE, end = GUARD_SIZE + buffer->size;
    while (before > 0 && inspect->guards[0][GUARD_SIZE - before] ==
                             buffer_guard_byte(buffer, GUARD_SIZE - before))
        before--;
    while (after > 0 && inspect->guards[1][after - 1] == buffer_guard_byte(buffer, end + after - 1))
        after--;
    report(inspect, before, "before the start");
    report(inspect, after, "past the end");
    if (inspect->buffer->host)
        buffer_set_host_guards(inspect->buffer);
}

static void finish_inspect(struct op *op, struct queue *queue, struct failure *failure) {
    (void)queue;
    const struct inspect_op *inspect = (struct inspect_op *)op;
    if (!failure)
        compare_guards(inspect);
    inspect->buffer->checks -= inspect->has_begun;
    object_release(&inspect->buffer->object);
}

static char *device_guard(const struct buffer *buffer, size_t side) {
    return side ? buffer->address + buffer->size : buffer->address - GUARD_SIZE;
}

/* While another check is under way, damage may be its kernel's, and must stay to be found. */
static enum op_step submit_reset(struct op *op, struct queue *queue) {
    struct inspect_op *inspect = ((struct reset_op *)op)->inspect;
    struct buffer *buffer = inspect->buffer;
    inspect->has_begun = true;
    if (buffer->checks++ > 0)
        return OP_PASSED;
    if (buffer->host) {
        buffer_set_host_guards(buffer);
        return OP_PASSED;
    }
    return queue_submitted(queue, op, buffer_set_device_guards(buffer, queue->hw->handle));
}

/* Setting the guards anew keeps a kernel on another stream from being blamed too. */
static enum op_step submit_inspect(struct op *op, struct queue *queue) {
    struct inspect_op *inspect = (struct inspect_op *)op;
    const struct buffer *buffer = inspect->buffer;
    char *bounce = hw_stream_take_bounce(queue->hw, 2 * GUARD_SIZE);
    if (!bounce)
        return OP_NEEDS_DRAIN;
    hipError_t result = hipSuccess;
    for (size_t side = 0; side < 2 && result == hipSuccess; side++) {
        inspect->guards[side] = bounce + side * GUARD_SIZE;
        result = hip.hipMemcpyAsync(inspect->guards[side], device_guard(buffer, side), GUARD_SIZE,
                                    hipMemcpyDefault, queue->hw->handle);
    }
    if (result == hipSuccess)
        result = buffer_set_device_guards(buffer, queue->hw->handle);
    return queue_submitted(queue, op, result);
}

static enum op_step submit_host_inspect(struct op *op, struct queue *queue) {
    struct inspect_op *inspect = (struct inspect_op *)op;
    inspect->guards[0] = inspect->buffer->host->host;
    inspect->guards[1] = inspect->guards[0] + GUARD_SIZE + inspect->buffer->size;
    return list_empty(&queue->inflight) ? OP_PASSED : OP_NEEDS_DRAIN;
}

/* The parameter is saved as its positions in the signature, from 1. */
static void argument_snapshot(struct snapshot *snapshot, struct pointer_argument *argument,
                              const struct function *function) {
    const wire_param *params = function->info.signature.params.items;
    size_t param =
        snapshot_number(snapshot, argument->param ? (size_t)(argument->param - params) + 1 : 0);
    size_t field = snapshot_number(
        snapshot, argument->param && argument->field
                      ? (size_t)(argument->field - argument->param->fields.items) + 1
                      : 0);
    argument->param = param ? &params[param - 1] : NULL;
    argument->field = param && field ? &params[param - 1].fields.items[field - 1] : NULL;
    SNAPSHOT(snapshot, argument->position);
    SNAPSHOT(snapshot, argument->matches);
}

static void snapshot_inspect(struct snapshot *snapshot, struct op *op, struct queue *queue) {
    struct inspect_op *inspect = (struct inspect_op *)op;
    op_snapshot(snapshot, op->pool, queue, &inspect->verdict);
    function_snapshot(snapshot, &inspect->function);
    object_snapshot(snapshot, &inspect->buffer);
    SNAPSHOT(snapshot, inspect->id);
    argument_snapshot(snapshot, &inspect->argument, inspect->function);
}

static void snapshot_reset(struct snapshot *snapshot, struct op *op, struct queue *queue) {
    op_snapshot(snapshot, op->pool, queue, &((struct reset_op *)op)->inspect);
}

static const struct op_type inspect_type = {submit_inspect, finish_inspect, .uses_hw_stream = true,
                                            .awaited = true, .snapshot = snapshot_inspect};
static const struct op_type host_inspect_type = {submit_host_inspect, finish_inspect,
                                                 .snapshot = snapshot_inspect};
static const struct op_type reset_type = {submit_reset, .uses_hw_stream = true,
                                          .snapshot = snapshot_reset};
SNAPSHOT_CONSTANT(inspect_type);
SNAPSHOT_CONSTANT(host_inspect_type);
SNAPSHOT_CONSTANT(reset_type);

/* Queues the buffer's reset, and returns its inspection. */
static struct inspect_op *begin_inspection(struct queue *queue, const struct handle *handle,
                                           struct verdict_op *verdict, struct error *error) {
    struct buffer *buffer = (struct buffer *)handle->object;
    struct reset_op *reset = queue_new_op(queue, &reset_type, sizeof *reset, "a check", error);
    struct inspect_op *inspect =
        reset ? queue_new_op(queue, buffer->host ? &host_inspect_type : &inspect_type,
                             sizeof *inspect, "a check", error)
              : NULL;
    if (!inspect) {
        op_free(reset ? &reset->op : NULL);
        return NULL;
    }
    *inspect = (struct inspect_op){inspect->op, verdict, .buffer = buffer, handle->id};
    object_retain(&buffer->object);
    reset->inspect = inspect;
    queue_push(queue, &reset->op);
    return inspect;
}

bool guard_check_begin(struct guard_check *check, struct queue *queue,
                       const struct launch_op *launch, const struct handle_table *handles,
                       struct error *error) {
    *check = (struct guard_check){queue};
    list_init(&check->inspections);
    if (!queue_before_work(queue, error) || !(check->verdict = verdict_op_new(queue, error)))
        return false;
    check->before = queue->client->work.last_sequence;
    for (const struct handle *handle = NULL;
         (handle = handle_table_next(handles, handle, &buffer_type));) {
        const struct buffer *buffer = (struct buffer *)handle->object;
        if (!buffer->guard || buffer->is_read_only)
            continue;
        struct inspect_op *inspect = begin_inspection(queue, handle, check->verdict, error);
        if (!inspect)
            return false;
        inspect->function = launch->function;
        inspect->argument =
            arguments_find_pointer(launch->function, launch->arguments,
                                   (uintptr_t)inspect->buffer->address, inspect->buffer->size);
        list_append(&check->inspections, &inspect->op.in_queue);
    }
    return true;
}

void guard_check_end(struct guard_check *check) {
    if (!check->verdict)
        return;
    for (struct op *op; (op = list_pop(&check->inspections, struct op, in_queue));)
        queue_push(check->queue, op);
    queue_push(check->queue, &check->verdict->op);
    queue_after_work(check->queue);
    queue_group(check->queue, check->before);
}

bool guard_check_push(struct queue *queue, struct launch_op *launch,
                      const struct handle_table *handles, struct error *error) {
    struct guard_check check;
    bool ok = guard_check_begin(&check, queue, launch, handles, error);
    if (ok)
        ok = queue_push_work(queue, &launch->op, error);
    else
        op_free(&launch->op);
    guard_check_end(&check);
    return ok;
}
