/* A graph in the driver whose kernel nodes run one after another. Every node is set anew for each
 * launch, its kernel too, so one chain serves any run of launches of its length. */
#pragma once

#include "daemon/context/memory/reaper.h"
#include "daemon/context/sched/lane.h"
#include "daemon/context/sched/quiet.h"

#define CHAIN_LONGEST 64

struct launch_op;

struct chain {
    struct list in_cache;
    unsigned length;
    unsigned launches;
    uint64_t build_time;
    hipGraph_t graph;
    hipGraphExec_t instance;
    hipGraphNode_t nodes[CHAIN_LONGEST];
    /* Those of the instance's nodes, and last that of the graph's. */
    const struct object *modules[CHAIN_LONGEST + 1];
    const struct lane *lane; /* of its last launch */
    unsigned last_call;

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
/* Submits the launches at the head of the stream's queue. On a failure none of them has run. */
bool chain_launch(struct chain *chain, struct stream *stream);
