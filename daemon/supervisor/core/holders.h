/* Processes that keep --idle-exit from stopping the daemon, though they may have no connection. A
 * program can compute for an hour before its first HIP call. */
#pragma once

#include "daemon/ipc/snapshot.h"
#include "util/error.h"
#include "util/list.h"

#include <sys/types.h>

/* `holders` is a list that these functions own the items of. */
bool holders_add(struct list *holders, pid_t pid, struct error *error);
bool holders_are_alive(struct list *holders);
void holders_snapshot(struct snapshot *snapshot, struct list *holders);
