/* Data that travels inside messages. It reaches the device in pieces, through a hardware stream's
 * bounce buffer, because the drivers block on pageable memory. */
#pragma once

#include "daemon/context/session/buffer.h"

/* Copies `data`. */
bool upload_push(struct queue *queue, const struct buffer_range *to, const void *data, size_t size,
                 struct error *error);

/* For whoever waits for a download. It is a SNAPSHOT_CONSTANT. */
struct download_ops {
    /* `data` lasts for this call only. It runs when the download is at the head of its queue, so it
     * may report the failure. */
    void (*done)(void *owner, struct queue *queue, const void *data, size_t size,
                 struct failure *failure);
    void (*snapshot)(struct snapshot *snapshot, void **owner);
};

/* `done` is called if, and only if, this succeeds. */
bool download_push(struct queue *queue, const struct buffer_range *from, size_t size,
                   const struct download_ops *ops, void *owner, struct error *error);
