/* A graph in the driver whose kernel nodes run one after another. Every node is set anew for each
 * launch, its kernel too, so one chain serves any run of launches of its length. */
#pragma once

#include "daemon/context/memory/reaper.h"
#include "daemon/context/sched/lane.h"
#include "daemon/context/sched/quiet.h"

/* Lengths are powers of two. */
#define CHAIN_LENGTHS 7
#define CHAIN_LONGEST (1U << (CHAIN_LENGTHS - 1))

struct launch_op;

struct chain {
    struct list in_stock;
    unsigned length;
    unsigned launches;
    /* Of its last launch. */
    uint64_t tune; /* a hash of the kernels */
    const struct lane *lane;
    unsigned last_call;

    uint64_t build_time;
    hipGraph_t graph;
    hipGraphExec_t instance;
    hipGraphNode_t nodes[CHAIN_LONGEST];
    /* Those of the instance's nodes, and last that of the graph's. */
    const struct object *modules[CHAIN_LONGEST + 1];

    struct launch_op *pattern;
    void (*on_built)(struct chain *chain, bool ok);
    struct quiet_job building;
    struct chore release;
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
/* Takes a launch for each node. On a failure none of them has run. */
bool chain_launch(struct chain *chain, struct launch_op *const *launches, struct lane *lane);
