/* The clients that the contexts serve: for quotas, `clients` and `evict`. */
#pragma once

#include "daemon/supervisor/context.h"

/* Gives the client its id, and counts it against its user's quotas. */
struct resident *resident_add(struct context *context, struct handover *handover,
                              struct error *error);
struct resident *resident_find(const struct context *context, uint64_t id);
void resident_remove(struct resident *resident);
/* The context has ended. */
void residents_remove_all(struct context *context);
