/* Finds a source's kernels and variables with libclang. */
#pragma once

#include "daemon/common/words.h"
#include "daemon/compiler/catalog.h"
#include "proto/error.h"

struct frontend_job {
    const char *unit; /* from `unit_begin` */
    const struct words *arguments;
    const wire_source *source;
    const struct words *launched; /* from `prune`; NULL until that has run */
};

/* Errors in the unit are left for the device's compiler to report. */
bool frontend_read(const struct frontend_job *job, struct catalog *catalog, msgpack_zone *zone,
                   struct error *error);
