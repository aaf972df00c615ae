/* The text that compilers see: the prelude, the user's macros, the source, and the entries. */
#pragma once

#include "daemon/compiler/catalog.h"
#include "daemon/compiler/options.h"

void unit_begin(struct bytes *unit, const wire_source *source, const struct options *options);
/* Adds an entry for each kernel that has an address, in order, and returns their number. */
size_t unit_add_entries(struct bytes *unit, const struct catalog *catalog);
