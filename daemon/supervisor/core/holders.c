#include "daemon/supervisor/core/holders.h"

#include "daemon/identity/process.h"

#include <stdlib.h>

struct holder {
    struct list in_all;
    pid_t pid;
    unsigned long long start_time; /* in case another process gets the pid */
};

static void holder_free(struct holder *holder) {
    list_remove(&holder->in_all);
    free(holder);
}

bool holders_add(struct list *holders, pid_t pid, struct error *error) {
    list_for_each(holder, holders, struct holder, in_all)
        if (holder->pid == pid || process_has_ended(holder->pid))
            holder_free(holder);
    /* A process outside the daemon's pid namespace cannot be watched. */
    if (pid <= 0)
        return true;
    struct holder *holder = malloc(sizeof *holder);
    if (!holder)
        return fail_no_memory(error);
    *holder = (struct holder){.pid = pid, .start_time = process_start_time(pid)};
    list_append(holders, &holder->in_all);
    return true;
}

bool holders_are_alive(struct list *holders) {
    list_for_each(holder, holders, struct holder, in_all)
        if (process_has_ended(holder->pid) || process_start_time(holder->pid) != holder->start_time)
            holder_free(holder);
    return !list_empty(holders);
}

void holders_snapshot(struct snapshot *snapshot, struct list *holders) {
    snapshot_for_each(snapshot, holder, holders, struct holder, in_all) {
        if (!holder) {
            holder = snapshot_allocate(snapshot, sizeof *holder);
            list_append(holders, &holder->in_all);
        }
        SNAPSHOT(snapshot, holder->pid);
        SNAPSHOT(snapshot, holder->start_time);
    }
}
