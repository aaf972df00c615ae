/* The messages between the daemon's processes, as C structs and tables. */
#pragma once

#include "proto/protocol.h"

#define SCHEMA_NAME internal
#define SCHEMA_FILE "daemon/common/internal.def"
#include "proto/schema_declare.h"

/* Where a child finds its socket to the supervisor. */
#define PARENT_FD 3

/* With its headers. */
static inline size_t source_size(const wire_source *source) {
    size_t size = source->text.size;
    for (size_t i = 0; i < source->headers.count; i++)
        size += source->headers.items[i].content.size;
    return size;
}
