#include "daemon/context/sched/launch.h"

#include "daemon/context/sched/default_stream.h"

#include <string.h>

void launch_point_at_arguments(struct launch_op *launch, void **pointers) {
    const wire_signature *signature = &launch->function->info.signature;
    for (size_t i = 0; i < signature->params.count; i++)
        pointers[i] = launch->arguments + signature->params.items[i].offset;
}

static enum op_step submit(struct op *op, struct queue *queue) {
    void **pointers = scheduler_of(queue)->argument_pointers;
    struct launch_op *launch = (struct launch_op *)op;
    launch_point_at_arguments(launch, pointers);
    /* The op that sends the record was cancelled, and this one goes with it. */
    if (launch->function->image->program.is_checked && !launch->check_record)
        return OP_PASSED;
    pointers[launch->function->info.signature.params.count] = &launch->check_record;

    hipFunction_t function = launch->function->handle;
    const unsigned *grid = launch->dims.grid, *block = launch->dims.block;
    unsigned shared = launch->dims.shared_bytes;
    hipStream_t stream = queue->hw->handle;
    const unsigned *threads = launch->dims.threads;
    if (threads[0])
        return queue_submitted(queue, op,
                               hip.hipExtModuleLaunchKernel(
                                   function, threads[0], threads[1], threads[2], block[0], block[1],
                                   block[2], shared, stream, pointers, NULL, NULL, NULL, 0));
    return queue_submitted(
        queue, op,
        launch->dims.cooperative
            ? hip.hipModuleLaunchCooperativeKernel(function, grid[0], grid[1], grid[2], block[0],
                                                   block[1], block[2], shared, stream, pointers)
            : hip.hipModuleLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1],
                                        block[2], shared, stream, pointers, NULL));
}

static void collect_output(struct op *op, struct queue *queue, struct failure *failure) {
    (void)op;
    if (!failure)
        queue->client->ops->on_output(queue->client);
}

void launch_arguments_snapshot(struct snapshot *snapshot, const struct function *function,
                               char *arguments) {
    const wire_signature *signature = &function->info.signature;
    snapshot_raw(snapshot, arguments, function->arguments_size);
    for (size_t i = 0; i < signature->params.count; i++) {
        const wire_param *param = &signature->params.items[i];
        for (size_t at = 0;
             function->classes[i].scalar == SCALAR_NONE && at + sizeof(void *) <= param->size;
             at += sizeof(void *))
            snapshot_note_address(snapshot, arguments + param->offset + at);
    }
}

static void snapshot_launch(struct snapshot *snapshot, struct op *op, struct queue *queue) {
    (void)queue;
    struct launch_op *launch = (struct launch_op *)op;
    CONTAINER_OF(op->pool, struct scheduler, ops)
        ->config.snapshot_function(snapshot, &launch->function);
    op->label = launch->function->label;
    op->cost.model = launch->function->cost;
    snapshot_raw(snapshot, &launch->dims, sizeof launch->dims);
    SNAPSHOT(snapshot, launch->is_in_graph);
    launch_arguments_snapshot(snapshot, launch->function, launch->arguments);
}

static const struct op_type silent_launch_type = {submit, .uses_hw_stream = true,
                                                  .snapshot = snapshot_launch};
static const struct op_type printing_launch_type = {submit, collect_output, .uses_hw_stream = true,
                                                    .sends_output = true,
                                                    .snapshot = snapshot_launch};
SNAPSHOT_CONSTANT(silent_launch_type);
SNAPSHOT_CONSTANT(printing_launch_type);

void launch_collect_output(struct launch_op *launch) {
    launch->op.type = &printing_launch_type;
}

struct launch_op *launch_op_new(struct scheduler *scheduler, const struct function *function,
                                const struct launch_dims *dims, struct error *error) {
    struct launch_op *launch =
        op_new(&scheduler->ops,
               function->printing == PRINTS_TO_RING ? &printing_launch_type : &silent_launch_type,
               sizeof *launch + function->arguments_size, function->label, error);
    if (launch) {
        launch->function = function;
        launch->dims = *dims;
        launch->check_record = NULL;
        launch->is_in_graph = false;
        launch->op.cost =
            cost_of_kernel(function->cost, (uint64_t)dims->grid[0] * dims->grid[1] * dims->grid[2],
                           scheduler->config.compute_units);
        memset(launch->arguments, 0, function->arguments_size);
    }
    return launch;
}

struct launch_op *launch_op_from(struct op *op) {
    return op->type->submit == submit ? (struct launch_op *)op : NULL;
}

/* The runtime prints only when a stream is synchronised, which cannot block on an idle one. */
static enum op_step submit_flush(struct op *op, struct queue *queue) {
    if (!list_empty(&queue->inflight))
        return OP_NEEDS_DRAIN;
    if (driver_stream_is_shared(queue->hw->driver_stream) &&
        hip.hipStreamQuery(queue->hw->handle) == hipErrorNotReady) {
        scheduler_wake(queue);
        return OP_NEEDS_WAKE;
    }
    hipError_t result = hip.hipStreamSynchronize(queue->hw->handle);
    return result == hipSuccess ? OP_PASSED : queue_submitted(queue, op, result);
}

static const struct op_type flush_type = {submit_flush, collect_output, .uses_hw_stream = true};
SNAPSHOT_CONSTANT(flush_type);

bool launch_push_printf_flush(struct queue *queue, struct error *error) {
    struct op *op = queue_new_op(queue, &flush_type, sizeof *op, "printing", error);
    return op && queue_push_work(queue, op, error);
}
