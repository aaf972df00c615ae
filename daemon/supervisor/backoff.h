/* Keeps clients from starting, again and again, a context that cannot start. */
#pragma once

#include "daemon/supervisor/contexts.h"

/* Fails, with the last cause, while that owner must wait before trying that device again. */
bool backoff_check(const struct context_key *key, struct error *error);
/* `failure` is NULL when a context has started. */
void backoff_note(const struct context_key *key, const struct error *failure);
void backoff_forget(const struct device *device);
