/* A client's fence page, through which the device itself tells it that work is done. */
#pragma once

#include "daemon/ipc/snapshot.h"

struct fences;
struct connection;

/* Takes NULL. */
void fences_free(struct fences *fences);
/* For a connection without work: no slot stays in use. */
void fences_pass_all(struct connection *connection);
void fences_snapshot(struct snapshot *snapshot, struct connection *connection);
