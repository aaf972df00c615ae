/* Finds out who keeps faulting, and keeps them apart (sched/exclusion.h).
 *
 * A fault does not say whose it was, so each client with work in the device gets a strike, and so
 * does its name. With two strikes it is kept apart, as is any later client of that name. The next
 * fault then has only one suspect, which clears all the others. So a busy neighbour is interrupted
 * twice. */
#pragma once

#include "daemon/ipc/snapshot.h"
#include "proto/limits.h"

#define SUSPECT_LIMIT 64

struct context;
struct session;

/* Zeroed, it suspects nobody. */
struct suspects {
    uint64_t last_fault;
    size_t count;
    struct suspect {
        char name[CONTEXT_NAME_LIMIT + 1];
        unsigned strikes;
        bool is_convicted; /* it has been a fault's only suspect */
        bool is_spreading; /* another client of that name, connected before, has followed */
    } items[SUSPECT_LIMIT];
};

/* Call at a fault, while the work is still in flight. */
void suspects_note_fault(struct context *context);
/* Decides whether a new or restored session is kept apart. */
void suspects_judge(struct session *session, bool is_new);
/* Forgets all once no fault has come for long. Returns the nanoseconds until then, or 0. */
uint64_t suspects_expire(struct context *context);
void suspects_snapshot(struct snapshot *snapshot, struct suspects *suspects);
