/* Overwrites with spaces what the device does not need, so that all else keeps its place. */
#pragma once

#include "daemon/compiler/prune/outline.h"

void erase_directive(const struct directive *directive);
/* One macro may make a kernel and also the host function that launches it. */
void erase_host_functions_in_macros(const struct outline *outline);
/* As in `struct Options {...} options;`, of which the device may need the type. */
void erase_host_variables_after_types(const struct outline *outline);
/* Erases the pieces that are not kept, and changes `unit` and the headers' files to match. */
bool erase_and_write(const struct outline *outline, struct bytes *unit, struct error *error);
