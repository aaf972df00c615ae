#include "daemon/context/ops/launch.h"

#include "daemon/context/sched/lane.h"
#include "proto/limits.h"

#include <string.h>

static enum op_step submit(struct op *op, struct stream *stream) {
    /* Every parameter has at least one byte. */
    static void *pointers[ARGUMENTS_SIZE_LIMIT];
    struct launch_op *launch = (struct launch_op *)op;
    const wire_signature *signature = &launch->function->info.signature;
    for (size_t i = 0; i < signature->params.count; i++)
        pointers[i] = launch->arguments + signature->params.items[i].offset;
    const struct launch_shape *shape = &launch->shape;
    return stream_submitted(
        stream, op,
        hip.hipModuleLaunchKernel(launch->function->handle, shape->grid[0], shape->grid[1],
                                  shape->grid[2], shape->block[0], shape->block[1], shape->block[2],
                                  shape->shared_bytes, stream->lane->handle, pointers, NULL));
}

struct launch_op *launch_op_new(const struct function *function, const struct launch_shape *shape,
                                struct error *error) {
    static const struct op_type type = {.submit = submit, .uses_lane = true};
    struct launch_op *launch =
        op_new(&type, sizeof *launch + function->arguments_size, function->label, error);
    if (launch) {
        launch->function = function;
        launch->shape = *shape;
        memset(launch->arguments, 0, function->arguments_size);
    }
    return launch;
}
