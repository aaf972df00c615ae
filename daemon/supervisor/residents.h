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

bool residents_evict(const struct identity *asker, uint64_t id, struct error *error);

struct resident_listing {
    struct list in_waiting;
    const struct identity *asker;
    /* `list` is NULL when memory has run out. */
    void (*done)(struct resident_listing *listing, const wire_client_list *list);
};

/* Asks the contexts for their figures. Take the listing off its list to cancel it. */
void residents_list(struct resident_listing *listing);
