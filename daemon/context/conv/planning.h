/* Makes a plan. All that can block happens here, so that no forward does. */
#pragma once

#include "daemon/context/conv/find_request.h"
#include "daemon/context/conv/plan.h"

struct planning {
    /* `error` is NULL on success, and the id is then bound to `plan`. This may free the planning.
     */
    void (*done)(struct planning *planning, const struct error *error);
    struct plan *plan;
    struct handle *handle;
    struct algorithm wanted;
    struct find_request find;
    size_t current; /* among its candidates */
    unsigned reclaims;

    struct rpc_call compile;
    struct quiesce_work work;
    struct buffer_request request;
    struct buffer *scratch;
    struct operands operands; /* in the scratch */
};

/* The caller sets `done`, which may be called before this returns. With no
 * provider in `algorithm`, it takes the fastest that there is memory for. */
void planning_start(struct planning *planning, struct session *session, uint64_t id,
                    const struct problem *problem, struct algorithm algorithm, bool no_cache);
