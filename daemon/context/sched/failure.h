/* An error in queued work. The queues and markers that it has reached share it. */
#pragma once

#include "daemon/ipc/snapshot.h"
#include "util/error.h"

struct failure {
    unsigned references;
    bool reported; /* a wait has returned it */
    struct error error;
};

/* Never NULL: without memory it is a failure that says so. */
struct failure *failure_new(const struct error *error);
/* Both take NULL. */
struct failure *failure_retain(struct failure *failure);
void failure_release(struct failure *failure);

/* It may be NULL. A restored one holds a reference. */
void failure_snapshot(struct snapshot *snapshot, struct failure **failure);
