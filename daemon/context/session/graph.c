#include "daemon/context/session/graph.h"

#include "daemon/context/sched/launch.h"
#include "daemon/context/session/context.h"

#include <stdlib.h>

#define NODE_LIMIT 100000

struct retired_node {
    struct deferred deferred;
    struct node node;
};

static void node_clear(struct node *node) {
    op_free(node->op);
    ref_set_clear(&node->refs);
    charge_release(&node->charge);
}

static struct node node_take(struct op *op, struct ref_set *refs) {
    struct node node = {op, *refs};
    struct launch_op *launch = launch_op_from(op);
    if (launch)
        launch->is_in_graph = true;
    *refs = (struct ref_set){0};
    return node;
}

static void destroy(struct object *object) {
    struct graph *graph = (struct graph *)object;
    for (size_t i = 0; i < graph->count; i++)
        node_clear(&graph->nodes[i]);
    ref_set_clear(&graph->addressed);
    free(graph->nodes);
    free(graph);
}

static void node_snapshot(struct snapshot *snapshot, struct node *node) {
    struct context *context = snapshot->owner;
    ref_set_snapshot(snapshot, &node->refs);
    charge_snapshot(snapshot, &context->accounts, &node->charge);
    op_snapshot(snapshot, &context->scheduler.ops, NULL, &node->op);
}

static void *snapshot_graph(struct snapshot *snapshot, void *object) {
    SCOPED_ERROR(error);
    struct graph *graph = object ? object : object_restored(snapshot, graph_new(NULL, &error));
    account_snapshot(snapshot, &((struct context *)snapshot->owner)->accounts, &graph->account);
    ref_set_snapshot(snapshot, &graph->addressed);
    SNAPSHOT(snapshot, graph->count);
    if (snapshot->is_restoring) {
        graph->capacity = graph->count;
        graph->nodes = snapshot_allocate(snapshot, graph->count * sizeof *graph->nodes);
    }
    for (size_t i = 0; i < graph->count; i++)
        node_snapshot(snapshot, &graph->nodes[i]);
    return graph;
}

const struct object_type graph_type = {"graph", destroy, .snapshot = snapshot_graph};
SNAPSHOT_CONSTANT(graph_type);

struct graph *graph_new(struct account *account, struct error *error) {
    struct graph *graph = malloc(sizeof *graph);
    if (graph)
        *graph = (struct graph){.object = object_new(&graph_type), .account = account};
    else
        error_set_no_memory(error);
    return graph;
}

static bool make_room(struct graph *graph, struct error *error) {
    if (graph->count == NODE_LIMIT)
        return fail(error, STATUS_OVER_LIMIT, "a graph has at most %d nodes", NODE_LIMIT);
    if (graph->count < graph->capacity)
        return true;
    size_t capacity = MAX(2 * graph->capacity, 8);
    struct node *nodes = reallocarray(graph->nodes, capacity, sizeof *nodes);
    if (!nodes)
        return fail_no_memory(error);
    graph->nodes = nodes;
    graph->capacity = capacity;
    return true;
}

bool graph_append(struct graph *graph, struct op *op, struct ref_set *refs, struct error *error) {
    struct node node = node_take(op, refs);
    if (!make_room(graph, error) ||
        !charge_take(&node.charge, graph->account, RESOURCE_OBJECTS, 1, error)) {
        node_clear(&node);
        return false;
    }
    graph->nodes[graph->count++] = node;
    return true;
}

struct graph *graph_clone(const struct graph *graph, struct error *error) {
    struct graph *clone = graph_new(graph->account, error);
    bool ok = clone && ref_set_add_all(&clone->addressed, &graph->addressed, error);
    for (size_t i = 0; ok && i < graph->count; i++) {
        CLEANUP(ref_set_clear) struct ref_set refs = {0};
        struct op *op = ref_set_add_all(&refs, &graph->nodes[i].refs, error)
                            ? op_clone(graph->nodes[i].op, error)
                            : NULL;
        ok = op && graph_append(clone, op, &refs, error);
    }
    if (!ok && clone)
        object_release(&clone->object);
    return ok ? clone : NULL;
}

static void release_retired(struct deferred *deferred) {
    struct retired_node *retired = CONTAINER_OF(deferred, struct retired_node, deferred);
    node_clear(&retired->node);
    free(retired);
}

bool graph_replace(struct graph *graph, size_t index, struct op *op, struct ref_set *refs,
                   struct sched_client *client, struct error *error) {
    struct node node = node_take(op, refs);
    struct retired_node *retired = malloc(sizeof *retired);
    if (!(retired || fail_no_memory(error)) ||
        !charge_take(&node.charge, graph->account, RESOURCE_OBJECTS, 1, error)) {
        free(retired);
        node_clear(&node);
        return false;
    }
    retired->node = graph->nodes[index];
    graph->nodes[index] = node;
    sched_client_defer(client, &retired->deferred, release_retired);
    return true;
}

void graphs_snapshot_retired(struct snapshot *snapshot, struct sched_client *client) {
    if (!snapshot->is_restoring) {
        list_for_each(deferred, &client->work.deferred, struct deferred, in_client)
            if (deferred->run == release_retired && snapshot_number(snapshot, true))
                node_snapshot(snapshot,
                              &CONTAINER_OF(deferred, struct retired_node, deferred)->node);
    }
    while (snapshot_number(snapshot, false)) {
        struct retired_node *retired = snapshot_allocate(snapshot, sizeof *retired);
        node_snapshot(snapshot, &retired->node);
        sched_client_restore_deferred(client, &retired->deferred, release_retired);
    }
}
