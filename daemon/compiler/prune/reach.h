/* Decides which pieces of a program the device needs. */
#pragma once

#include "daemon/compiler/prune/outline.h"

/* Counts the names in `code`, such as a template's arguments, as used. */
void reach_use_code(struct outline *outline, const char *code);
/* Marks as kept the roots, and all that they lead to. */
void reach_spread(struct outline *outline);
/* Whether device code has the name of this piece of host code, and nothing else has that name. */
bool reach_misses(const struct declaration *declaration);
