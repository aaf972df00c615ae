/* What each user's contexts have published, so that it can be listed and found without them. */
#pragma once

#include "daemon/supervisor/contexts.h"

/* `owner` is the key of a live context. Both return how that changes its persistent buffers. */
int shares_add(const struct context_key *owner, const wire_share *share);
/* With a NULL name, all the owner's. */
int shares_remove(const struct context_key *owner, const char *name);

/* Appends the contexts that hold `name` and have the same owner as `asker`. */
void shares_locate(const struct context_key *asker, const char *name, struct bytes *text);
