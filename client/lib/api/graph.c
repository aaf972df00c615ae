#include "client/lib/api/info.h"
#include "client/lib/api/launch.h"

gpud_status gpud_capture_begin(gpud_connection *connection, gpud_stream stream) {
    struct capture_begin_params params = {stream};
    return connection_request(connection, method_capture_begin(), &params, NULL);
}

gpud_status gpud_capture_end(gpud_connection *connection, gpud_stream stream, gpud_graph *graph) {
    SCOPED_ERROR(error);
    struct capture_end_params params = {.stream = stream};
    struct call call = {method_capture_end(), &params};
    bool ok =
        api_require(graph, "graph", &error) && connection_create(connection, call, graph, &error);
    return api_status(ok, &error);
}

gpud_status gpud_graph_instantiate(gpud_connection *connection, gpud_graph graph,
                                   gpud_graph *instance) {
    SCOPED_ERROR(error);
    struct graph_instantiate_params params = {.graph = graph};
    struct call call = {method_graph_instantiate(), &params};
    bool ok = api_require(instance, "instance", &error) &&
              connection_create(connection, call, instance, &error);
    return api_status(ok, &error);
}

gpud_status gpud_graph_launch(gpud_connection *connection, gpud_graph graph, gpud_stream stream) {
    return gpud_graph_launch_with(connection, graph, stream, NULL, 0);
}

gpud_status gpud_graph_launch_with(gpud_connection *connection, gpud_graph graph,
                                   gpud_stream stream, const gpud_node_args *nodes, size_t count) {
    SCOPED_ERROR(error);
    SCOPED_ARGUMENTS(arguments);
    if (!connection_check(connection, &error))
        return api_status(false, &error);
    if (!arguments_convert_nodes(&arguments, connection, nodes, count, &error))
        return api_status(fail_within(&error, "graph_launch: "), &error);
    struct graph_launch_params params = {stream, graph, {count, arguments.values}};
    bool ok =
        channel_notify(&connection->transport.channel, method_graph_launch(), &params, &error);
    return api_status(ok, &error);
}

gpud_status gpud_graph_update(gpud_connection *connection, gpud_graph graph, uint64_t node,
                              const gpud_launch_options *options, const gpud_arg *args,
                              size_t count) {
    SCOPED_ERROR(error);
    SCOPED_ARGUMENTS(arguments);
    struct launch_params launch;
    if (!launch_prepare(connection, 0, options, &launch, &error) ||
        !arguments_convert(&arguments, connection, args, count, ARRAYS_REFUSED, &error))
        return api_status(fail_within(&error, "graph_update: "), &error);
    struct graph_update_params params = {
        .graph = graph,
        .node = node,
        .args = {count, arguments.values},
        .grid = launch.grid,
        .threads = launch.threads,
        .block = launch.block,
        .shared_bytes = launch.shared_bytes,
    };
    return connection_request(connection, method_graph_update(), &params, NULL);
}

gpud_status gpud_graph_describe(gpud_connection *connection, gpud_graph graph,
                                const gpud_graph_info **info) {
    SCOPED_ERROR(error);
    SCOPED_INFO(result);
    if (!api_require(info, "info", &error) || !info_create(&result, sizeof **info, &error))
        return api_status(false, &error);
    wire_graph reply = {0};
    struct graph_info_params params = {graph};
    struct call call = {method_graph_info(), &params, .result = &reply, .zone = result.zone};
    if (!connection_call(connection, call, &error))
        return api_status(false, &error);
    *(gpud_graph_info *)result.value = (gpud_graph_info){reply.nodes.count, reply.nodes.items};
    *info = info_take(&result);
    return GPUD_OK;
}

gpud_status gpud_graph_destroy(gpud_connection *connection, gpud_graph graph) {
    struct graph_destroy_params params = {graph};
    return connection_request(connection, method_graph_destroy(), &params, NULL);
}
