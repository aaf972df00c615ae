/* Where the kernel language needs more than its headers. */
#pragma once

#include "daemon/compiler/catalog.h"
#include "proto/bytes.h"

/* Appends the includes on which `source` relies without asking for them. */
void language_add_implied_headers(struct bytes *unit, const wire_source *source);

/* Appends a note to the log of a failed compile that met something of another vendor's. */
void language_explain(struct bytes *log, const wire_source *source);
