/* After an error in a declaration's head, libclang skips to the next semicolon outside braces, and
 * so over any number of functions. A semicolon after each function confines the damage. */
#pragma once

#include "daemon/compiler/prune/outline.h"

/* Whether libclang has skipped a piece, and more semicolons may help. */
bool confine_is_needed(const struct outline *outline);
/* Adds them to `unit` and to the headers' files, which must then be parsed again. */
bool confine_errors(const struct outline *outline, struct bytes *unit, struct error *error);
