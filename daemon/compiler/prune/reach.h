/* Decides which pieces of a program the device needs. */
#pragma once

#include "daemon/compiler/prune/outline.h"

/* Counts the names in `code`, such as a template's arguments, as used. */
void reach_use_code(struct outline *outline, const char *code);
/* Marks as kept the roots, and all that they lead to. Without `all_kernels`, a kernel is a root
 * only if its name is used. */
void reach_spread(struct outline *outline, bool all_kernels);
/* Whether device code has the name of this piece of host code, and nothing else has that name. */
bool reach_misses(const struct declaration *declaration);
/* Whether this function is kept, and none of its name has a definition. */
bool reach_lacks_body(const struct declaration *declaration);
