/* Keeps the host's copies of a session's variables (code/variable.h) up to date. They are taken
 * whenever the session has nothing in the device, but seldom enough to cost it no time. */
#pragma once

#include "daemon/context/base/worker.h"
#include "util/bytes.h"

struct context;
struct module;
struct session;

/* Zeroed, there is nothing to copy. */
struct variable_copies {
    bool kernels_write; /* it has loaded variables that are not constant */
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

/* Any client may write a published variable, so no copy of its module's variables can be trusted
 * but one that is taken as the context is saved. */
void variable_copies_note_published(struct module *module);
/* Takes those if the device is idle. Otherwise the variables lose their names. */
void variable_copies_take_published(struct context *context);
/* Whether the session holds such a variable, and that copy has not been taken. */
bool variable_copies_miss_published(const struct session *session);
