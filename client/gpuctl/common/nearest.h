/* What the user may have meant by a name that does not exist. */
#pragma once

#include "common/memory.h"

/* Such as "; did you mean 'launch'?", or "" when no name is close. */
const char *nearest_hint(const char *word, const struct words *names);

/* That hint, or else "; " and `lead` before a list of the names. */
const char *nearest_hint_or_list(const char *word, const struct words *names, const char *lead);
