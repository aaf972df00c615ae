/* A plan: a problem with a loaded algorithm, and the workspace for it. */
#pragma once

#include "daemon/context/session/buffer.h"
#include "daemon/conv/provider.h"

struct plan {
    struct object object;
    struct context *context;
    struct session *session;
    struct solver *solver;
    struct algorithm algorithm;
    struct buffer *workspace; /* NULL for none */
    struct cost_model cost;
    struct deferred_free release;

    /* A vendor's solver and the workspace serve one stream at a time; see forward.c. */
    struct queue *holder;
    unsigned holder_ops;
    struct list waiting;

    struct quiesce_work reload;
    bool is_reloading;
    struct failure *reload_failure; /* until a forward takes it */
};

extern const struct object_type plan_type;

/* It has no solver yet. */
struct plan *plan_new(struct session *session, struct algorithm algorithm, struct error *error);
wire_plan plan_describe(const struct plan *plan);

static inline bool plan_is_vendors(const struct plan *plan) {
    return plan->algorithm.provider != &builtin_provider;
}
