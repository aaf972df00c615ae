/* Data that travels inside messages. It reaches the device in pieces, through a lane's pinned
 * memory, because the drivers block on any other. */
#pragma once

#include "daemon/context/objects/buffer.h"
#include "daemon/context/sched/stream.h"

/* Copies `data`. */
bool upload_push(struct stream *stream, const struct place *to, const void *data, size_t size,
                 struct error *error);

/* `data` lasts for this call only. It runs when the download is at the head of its stream, so it
 * may report the failure. */
typedef void download_done(void *owner, struct stream *stream, const void *data, size_t size,
                           struct failure *failure);

/* `done` is called if, and only if, this succeeds. */
bool download_push(struct stream *stream, const struct place *from, size_t size,
                   download_done *done, void *owner, struct error *error);
