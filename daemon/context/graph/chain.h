/* A graph in the driver whose kernel nodes run one after another. A node is set anew whenever its
 * launch differs, its kernel too, so one chain serves any run of launches of its length. */
#pragma once

#include "daemon/context/memory/reaper.h"
#include "daemon/context/ops/launch.h"
#include "daemon/context/sched/lane.h"
#include "daemon/context/sched/quiet.h"

/* Lengths are powers of two. */
#define CHAIN_LENGTHS 7
#define CHAIN_LONGEST (1U << (CHAIN_LENGTHS - 1))
/* A node with more is set for every launch. */
#define CHAIN_KEPT_ARGUMENTS 128

/* What the instance's node was last set to. */
struct chain_node {
    hipGraphNode_t handle;
    const struct function *function;
    struct launch_shape shape;
    char arguments[CHAIN_KEPT_ARGUMENTS];
};

struct chain {
    struct list in_stock;
    unsigned length;
    uint64_t updates; /* of nodes; 0 until its first launch */
    /* Of its last launch. */
    uint64_t tune; /* a hash of the kernels */
    const struct lane *lane;
    unsigned last_call;

    uint64_t build_time;
    hipGraph_t graph;
    hipGraphExec_t instance;
    const struct object *graph_module; /* which the graph's own nodes still refer to */

    struct launch_op *pattern;
    void (*on_built)(struct chain *chain, bool ok);
    struct quiet_job building;
    struct chore release;

    struct chain_node nodes[];
};

/* Builds one at a quiet moment, of copies of `pattern`. If this succeeds `on_built` gets the chain,
 * even a failed one. */
bool chain_build(unsigned length, const struct launch_op *pattern,
                 void (*on_built)(struct chain *chain, bool ok));
/* It may still be running. */
void chain_release(struct chain *chain);

/* The driver would make a launch on another lane wait for the last one. */
bool chain_is_free_for(const struct chain *chain, const struct lane *lane);
bool chain_uses(const struct chain *chain, const struct object *module);
bool chain_is_worn_out(const struct chain *chain);
/* Takes a launch for each node. On a failure none of them has run, and the chain is spoilt. */
bool chain_launch(struct chain *chain, struct launch_op *const *launches, struct lane *lane);
