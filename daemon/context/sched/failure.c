#include "daemon/context/sched/failure.h"

#include <stdlib.h>

struct failure *failure_new(const struct error *error) {
    /* Static, because it is for when nothing can be allocated. */
    static struct failure no_memory = {.references = 1, .error = {STATUS_OUT_OF_MEMORY, NULL}};
    struct failure *failure = calloc(1, sizeof *failure);
    if (!failure) {
        no_memory.reported = false;
        return failure_retain(&no_memory);
    }
    error_copy(&failure->error, error);
    return failure_retain(failure);
}

struct failure *failure_retain(struct failure *failure) {
    if (failure)
        failure->references++;
    return failure;
}

void failure_release(struct failure *failure) {
    if (!failure || --failure->references > 0)
        return;
    error_clear(&failure->error);
    free(failure);
}

static void release(void *failure) {
    failure_release(failure);
}

void failure_snapshot(struct snapshot *snapshot, struct failure **failure) {
    if (snapshot_ref(snapshot, failure)) {
        if (snapshot->is_restoring)
            *failure = failure_retain(snapshot_add(snapshot, calloc(1, sizeof **failure), release));
        SNAPSHOT(snapshot, (*failure)->reported);
        snapshot_error(snapshot, &(*failure)->error);
    }
    if (snapshot->is_restoring)
        failure_retain(*failure);
}
