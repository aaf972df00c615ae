/* Keeps the host's copies of a session's variables (code/variable.h) up to date. They are taken
 * whenever the session has nothing in the device, but seldom enough to cost it no time. */
#pragma once

#include "daemon/context/base/worker.h"
#include "daemon/ipc/snapshot.h"

struct session;

/* Zeroed, there is nothing to copy. */
struct variable_copies {
    bool kernels_write; /* it has loaded variables that are not constant */
    bool are_published; /* so others may write them unseen */
    uint64_t taken_at;  /* the session's `variable_writes`, as the last copies were begun */
    uint64_t begun_at;  /* the same for those under way */
    uint64_t pause, not_before;
    bool is_copying, has_failed;
    struct bytes modules; /* pointers, held while the worker reads them */
    struct work work;
};

/* Some of its work has finished. */
void variable_copies_note_progress(struct session *session);
/* Starts at once, whatever it costs, unless they are up to date or under way. */
void variable_copies_hurry(struct session *session);
bool variable_copies_are_current(const struct session *session);
void variable_copies_snapshot(struct snapshot *snapshot, struct variable_copies *copies);
