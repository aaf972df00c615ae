/* One allocation from the driver. Where the device can export memory, a descriptor stands for it,
 * and another process maps it from that. Elsewhere a successor gets a copy, at a new address. */
#pragma once

#include "daemon/context/memory/address_space.h"
#include "daemon/device/hip.h"

struct chunk {
    char *address; /* NULL until it is mapped */
    size_t size;
    int fd;              /* -1 unless it is exportable */
    struct place *place; /* NULL unless it is */
    bool is_read_only;
};

/* The caller sets `size`, and for exportable memory `place`. All of these can block. `stream` is
 * one that they may wait for. */

/* It reads as zeros. Destroy it even if this fails. */
bool chunk_create(struct chunk *chunk, hipStream_t stream, struct error *error);
/* The same for another process's memory, whose `fd` the caller sets too. */
bool chunk_import(struct chunk *chunk, struct error *error);
bool chunk_protect(struct chunk *chunk, struct error *error);
void chunk_destroy(struct chunk *chunk);

/* Copies, and waits for that. */
bool device_copy(void *to, const void *from, size_t size, hipStream_t stream, struct error *error);

void chunk_snapshot(struct snapshot *snapshot, struct chunk *chunk, hipStream_t stream);
