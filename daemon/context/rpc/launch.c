#include "daemon/context/rpc/handlers.h"

#include "daemon/context/context.h"
#include "daemon/context/objects/event.h"
#include "daemon/context/objects/module.h"
#include "daemon/context/rpc/arguments.h"
#include "daemon/context/rpc/shape.h"
#include "daemon/context/sched/order.h"

/* An id of 0 is no event. */
static bool find_event(const struct table *objects, uint64_t id, struct event **event,
                       struct error *error) {
    *event = id ? table_get(objects, id, &event_type, error) : NULL;
    return *event || id == 0;
}

HANDLER(launch) {
    const struct table *objects = &call->client->objects;
    struct stream *stream = client_stream(call->client, params->stream, error);
    struct kernel *kernel = stream ? table_get(objects, params->kernel, &kernel_type, error) : NULL;
    if (!kernel)
        return false;

    const struct function *function = kernel->function;
    struct shape_request request = {params->grid, params->threads, params->block,
                                    params->shared_bytes};
    struct launch_shape shape;
    struct event *start, *stop;
    struct launch_op *launch = NULL;
    if (!shape_resolve(&request, &function->info, &context.device, &shape, error) ||
        !find_event(objects, params->start, &start, error) ||
        !find_event(objects, params->stop, &stop, error) ||
        !(launch = launch_op_new(function, &shape, error)) ||
        !arguments_pack(function, params->args.items, params->args.count, objects,
                        launch->arguments, error) ||
        (start && !event_record(start, stream, error))) {
        op_free(launch ? &launch->op : NULL);
        return fail_within(error, "%s: ", function->info.signature.name);
    }
    return order_push(stream, &launch->op, error) && (!stop || event_record(stop, stream, error));
}
