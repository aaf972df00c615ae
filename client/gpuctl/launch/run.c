#include "launch/run.h"

#include "common/failure.h"
#include "common/memory.h"

static const gpud_arg *pack_arguments(const struct binding *binding) {
    const gpud_signature *signature = binding->signature;
    gpud_arg *args = allocate(signature->param_count, sizeof *args);
    for (size_t i = 0; i < signature->param_count; i++)
        args[i] = gpud_arg_bytes(binding->param_bytes[i], signature->params[i]->size);
    /* Only inside a struct does a buffer have to travel as a bare address. */
    for (const struct slot *slot = binding->slots; slot < binding->slots + binding->slot_count;
         slot++)
        if (slot->is_buffer && slot->param == signature->params[slot->position])
            args[slot->position] = gpud_arg_buffer(slot->buffer, 0);
    return args;
}

bool run_prepare(gpud_connection *connection, gpud_launch_options *options) {
    return succeeds(gpud_event_create(connection, NULL, &options->start)) &&
           succeeds(gpud_event_create(connection, NULL, &options->stop));
}

bool run_kernel(gpud_connection *connection, gpud_kernel kernel, const gpud_launch_options *options,
                const struct binding *binding, double *milliseconds) {
    return succeeds(gpud_launch(connection, kernel, options, pack_arguments(binding),
                                binding->signature->param_count)) &&
           succeeds(gpud_stream_wait(connection, GPUD_DEFAULT_STREAM)) &&
           succeeds(gpud_event_elapsed(connection, options->start, options->stop, milliseconds)) &&
           succeeds(gpud_event_destroy(connection, options->start)) &&
           succeeds(gpud_event_destroy(connection, options->stop));
}
