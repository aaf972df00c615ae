/* A graph is a list of ops to queue again, each with the objects that it uses. The
 * order of capture is one in which every node follows those that it depends on. */
#pragma once

#include "daemon/context/sched/op.h"
#include "daemon/context/session/handle_table.h"
#include "daemon/context/session/ref_set.h"

struct node {
    struct op *op;
    struct ref_set refs;
    struct charge charge;
};

struct graph {
    struct object object;
    struct account *account; /* each node counts as an object */
    struct node *nodes;
    size_t count, capacity;
    /* A kernel can reach these through pointers that the daemon does not see. */
    struct ref_set addressed;
};

extern const struct object_type graph_type;

struct graph *graph_new(struct account *account, struct error *error);
struct graph *graph_clone(const struct graph *graph, struct error *error);
/* Takes the op and the refs, even when it fails. */
bool graph_append(struct graph *graph, struct op *op, struct ref_set *refs, struct error *error);
/* Takes the op and the refs. What the node held lives until the client's queued work is done. */
bool graph_replace(struct graph *graph, size_t index, struct op *op, struct ref_set *refs,
                   struct sched_client *client, struct error *error);
/* The nodes that `graph_replace` still keeps. */
void graphs_snapshot_retired(struct snapshot *snapshot, struct sched_client *client);
