/* Automatic graphs: launches that wait in a stream's queue go to the driver together, as a chain.
 * So does a lone one that has come often, since a graph of one node is cheaper than a plain launch.
 * Nothing waits for a batch to fill or for a chain to be built; meanwhile launches are plain. */
#pragma once

#include "daemon/context/sched/stream.h"

/* The ops at the head of a queue that are submitted in one step. */
struct batch {
    unsigned length;
    struct cost cost; /* of them all */
    bool as_graph;
};

/* The stream's first op, whose cost is estimated, and those that could go with it. */
struct batch automatic_plan(struct stream *stream, uint64_t now);
/* For a batch that is `as_graph`. Submits as many as it can, and sets `length` to that. If the
 * loop is `crowded`, a lone launch may take a beacon along. */
enum op_step automatic_submit(struct stream *stream, unsigned *length, bool crowded, uint64_t now);
