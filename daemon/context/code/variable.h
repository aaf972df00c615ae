/* A module's variable. The driver owns its memory, which therefore ends with the process and cannot
 * be read after a fault. So the host keeps a copy, from which a successor sets it again. */
#pragma once

#include "daemon/device/hip.h"
#include "daemon/ipc/snapshot.h"

struct variable {
    void *address; /* NULL if the runtime does not find it */
    size_t size;
    char *copy; /* NULL until it may have changed */
    /* What the loader has put there, if that may hold addresses. Those differ in each process. */
    char *initial;
    bool is_looked_up;      /* so a client may have read it */
    bool had_other_initial; /* in the last process */
};

/* These can block, and wait for `stream`. The first is for a variable that was just loaded. */
bool variable_note_pointers(struct variable *variable, hipStream_t stream, struct error *error);
bool variable_take_copy(struct variable *variable, hipStream_t stream, struct error *error);
/* After a restore has finished. */
bool variable_apply_copy(const struct variable *variable, hipStream_t stream, struct error *error);
void variable_clear(struct variable *variable);

/* To restore, load it first. */
void variable_snapshot(struct snapshot *snapshot, struct variable *variable, bool has_copy);
