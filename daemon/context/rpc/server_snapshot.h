/* Saves all that a context serves, and restores that in its successor. */
#pragma once

#include "daemon/context/rpc/server.h"

#define PLANNED_CAUSE "the context's process was replaced"
/* For a predecessor to leave the driver. */
#define EXIT_MILLISECONDS 30000

/* For a context whose device has no work left but what was given up. Returns the socket that holds
 * the snapshot, and sets `sender` to its other end. Appends each saved client's record, as a
 * wire_bytes, to `clients`. `on_error` is as in `struct snapshot`. */
int server_save(struct server *server, int *sender, struct bytes *clients,
                void (*on_error)(struct snapshot *snapshot, const char *cause));
/* For a context that has had no client. It ends the process if it fails. */
void server_restore(struct server *server, int socket, const struct restore_params *params);
