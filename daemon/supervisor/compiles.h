/* Runs each compile in a process of its own, a few at a time. */
#pragma once

#include "daemon/common/peer.h"

/* The answer goes to `requester`, as the reply to its request `id`. */
void compiles_start(struct peer *requester, uint32_t id, const wire_source *source);
/* The requester has gone. */
void compiles_cancel(const struct peer *requester);
