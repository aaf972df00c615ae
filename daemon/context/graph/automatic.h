/* Automatic graphs: launches that wait in a stream's queue go to the driver together, as a chain.
 * Nothing waits for a batch to fill or for a chain to be built; meanwhile launches go singly. */
#pragma once

#include "daemon/context/sched/stream.h"

/* The ops at the head of a queue that are submitted in one step. */
struct batch {
    unsigned length;
    struct cost cost; /* of them all */
};

/* The stream's first op, whose cost is estimated, and those that could go with it. */
struct batch automatic_plan(struct stream *stream, uint64_t now);
/* For a batch of several. Submits as many as it can, and sets `length` to that. */
enum op_step automatic_submit(struct stream *stream, unsigned *length, uint64_t now);
/* The module is about to be unloaded. */
void automatic_forget(const struct object *module);
