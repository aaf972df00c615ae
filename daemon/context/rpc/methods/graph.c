/* Methods of captures and graphs. */
#include "daemon/context/rpc/handlers.h"

#include "daemon/context/session/address_set.h"
#include "daemon/context/session/arguments.h"
#include "daemon/context/session/capture.h"
#include "daemon/context/session/enqueue.h"
#include "proto/codec.h"

#include <inttypes.h>
#include <string.h>

static struct graph *find_graph(const struct call *call, uint64_t id, struct error *error) {
    return handle_table_get(&call->session->handles, id, &graph_type, error);
}

HANDLER(capture_begin) {
    struct stream *stream = session_stream(call->session, params->stream, error);
    return stream && (capture_begin(stream, error) ||
                      fail_within(error, "stream %" PRIu64 ": ", params->stream));
}

static bool has_kernel(const struct graph *graph) {
    for (size_t i = 0; i < graph->count; i++)
        if (launch_op_from(graph->nodes[i].op))
            return true;
    return false;
}

HANDLER(capture_end) {
    struct handle_table *handles = &call->session->handles;
    struct stream *stream = session_stream(call->session, params->stream, error);
    struct graph *graph = stream ? capture_end(stream, error) : NULL;
    if (!graph)
        return stream && fail_within(error, "stream %" PRIu64 ": ", params->stream);
    if (!has_kernel(graph) || address_set_hold(handles, &graph->addressed, error))
        return handle_table_add(handles, params->id, &graph->object, error);
    object_release(&graph->object);
    return false;
}

HANDLER(graph_instantiate) {
    struct graph *graph = find_graph(call, params->graph, error);
    struct graph *clone = graph ? graph_clone(graph, error) : NULL;
    return clone && handle_table_add(&call->session->handles, params->id, &clone->object, error);
}

static bool check_node(const struct graph *graph, uint64_t id, uint64_t node, struct error *error) {
    return node < graph->count ||
           fail(error, STATUS_OUT_OF_RANGE,
                "there is no node %" PRIu64 "; graph %" PRIu64 " has %zu", node, id, graph->count);
}

static struct launch_op *kernel_node(struct op *op, uint64_t node, struct error *error) {
    struct launch_op *launch = launch_op_from(op);
    if (!launch)
        error_set(error, STATUS_INVALID_ARGUMENT, "node %" PRIu64 " is %s, not a kernel", node,
                  op->label);
    return launch;
}

static bool set_arguments(struct stream *stream, struct op *op, size_t node, const wire_any *args,
                          struct error *error) {
    if (args->type == MSGPACK_OBJECT_NIL)
        return true;
    if (args->type != MSGPACK_OBJECT_ARRAY)
        return fail(error, STATUS_INVALID_ARGUMENT, "'args' element %zu must be an array or nil",
                    node);
    struct launch_op *launch = kernel_node(op, node, error);
    if (!launch)
        return false;
    memset(launch->arguments, 0, launch->function->arguments_size);
    return arguments_pack(launch->function, args->via.array.ptr, args->via.array.size,
                          stream_lookup(stream), launch->arguments, error) ||
           fail_within(error, "node %zu, %s: ", node, launch->function->info.signature.name);
}

static void free_ops(struct list *ops) {
    for (struct op *op; (op = list_pop(ops, struct op, in_queue));)
        op_free(op);
}

static bool enqueue_ops(struct stream *stream, struct list *ops, struct error *error) {
    for (struct op *op; (op = list_pop(ops, struct op, in_queue));)
        if (!stream_enqueue(stream, op, error))
            return false;
    return true;
}

HANDLER(graph_launch) {
    struct stream *stream = session_stream(call->session, params->stream, error);
    const struct graph *graph = stream ? find_graph(call, params->graph, error) : NULL;
    size_t given = params->args.count;
    if (!graph || (given > 0 && !check_node(graph, params->graph, given - 1, error)) ||
        (stream->capture && !ref_set_add_all(capture_refs(stream), &graph->addressed, error)))
        return false;
    /* All are made before any is queued, so that a wrong argument lets none run. */
    CLEANUP(free_ops) struct list ops = LIST_INITIALIZER(ops);
    for (size_t i = 0; i < graph->count; i++) {
        const struct node *node = &graph->nodes[i];
        struct op *op = op_clone(node->op, error);
        if (!op)
            return false;
        list_append(&ops, &op->in_queue);
        if ((stream->capture && !ref_set_add_all(capture_refs(stream), &node->refs, error)) ||
            (i < given && !set_arguments(stream, op, i, &params->args.items[i], error)))
            return false;
        /* A captured op takes the refs that were noted for it, and an error ends the capture. */
        if (stream->capture && !enqueue_ops(stream, &ops, error))
            return false;
    }
    return enqueue_ops(stream, &ops, error);
}

static wire_dim3 dim3_of(const unsigned size[3]) {
    return (wire_dim3){size[0], size[1], size[2]};
}

static bool has_partial_blocks(const struct launch_dims *dims) {
    for (int axis = 0; axis < 3; axis++)
        if (dims->threads[axis] % dims->block[axis] != 0)
            return true;
    return false;
}

static struct launch_params updated_launch(const struct graph_update_params *params,
                                           const struct launch_dims *old) {
    struct launch_params launch = {.args = {params->args.count, params->args.items},
                                   .grid = params->grid,
                                   .threads = params->threads,
                                   .block = params->block,
                                   .shared_bytes = params->shared_bytes,
                                   .packed = params->packed,
                                   .partial_blocks = has_partial_blocks(old),
                                   .cooperative = old->cooperative};
    if (!params->grid.x && !params->threads.x) {
        launch.grid = launch.partial_blocks ? (wire_dim3){0} : dim3_of(old->grid);
        launch.threads = launch.partial_blocks ? dim3_of(old->threads) : (wire_dim3){0};
        launch.block = params->block.x ? params->block : dim3_of(old->block);
        launch.shared_bytes = params->shared_bytes ? params->shared_bytes : old->shared_bytes;
    }
    return launch;
}

HANDLER(graph_update) {
    struct session *session = call->session;
    struct graph *graph = find_graph(call, params->graph, error);
    if (!graph || !check_node(graph, params->graph, params->node, error))
        return false;
    const struct launch_op *old = kernel_node(graph->nodes[params->node].op, params->node, error);
    if (!old)
        return false;

    CLEANUP(ref_set_clear) struct ref_set refs = {0};
    struct launch_params launch_params = updated_launch(params, &old->dims);
    struct prepared_launch launch;
    bool ok = ref_set_add(&refs, old->function->module, error) &&
              address_set_hold(&session->handles, &refs, error) &&
              launch_prepare(session, (struct lookup){&session->handles, &refs}, old->function,
                             &launch_params, &launch, error);
    return ok && graph_replace(graph, params->node, &launch.op->op, &refs, &session->sched, error);
}

HANDLER(graph_info) {
    const struct graph *graph = find_graph(call, params->graph, error);
    if (!graph)
        return false;
    wire_text *labels = zone_allocate(call->zone, graph->count, sizeof *labels);
    if (!labels)
        return fail_no_memory(error);
    for (size_t i = 0; i < graph->count; i++)
        labels[i] = graph->nodes[i].op->label;
    return call_reply(call, &(wire_graph){{graph->count, labels}});
}

HANDLER(graph_destroy) {
    return handle_table_remove_id(&call->session->handles, params->graph, &graph_type, error);
}
