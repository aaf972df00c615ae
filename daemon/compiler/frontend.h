/* Finds a source's kernels and variables with libclang. */
#pragma once

#include "daemon/common/words.h"
#include "daemon/compiler/catalog.h"
#include "proto/error.h"

/* `unit` is from `unit_begin`. Errors in it are left for the device's compiler to report. */
bool frontend_read(const char *unit, const struct words *arguments, const wire_source *source,
                   struct catalog *catalog, msgpack_zone *zone, struct error *error);
