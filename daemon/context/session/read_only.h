/* Makes a device buffer read-only. The driver protects whole chunks, so a buffer that shares its
 * chunk is first copied into one of its own. */
#pragma once

#include "daemon/context/session/buffer.h"

/* The caller sets `done`, and keeps the session alive until then. */
struct protection {
    /* May be called before `protection_start` returns. `error` is NULL on success. */
    void (*done)(struct protection *protection, const struct error *error);
    struct session *session;
    struct buffer *buffer, *copy;
    struct deferred after_work;
    struct buffer_request request;
    struct work work;
};

bool protection_check(const struct buffer *buffer, struct error *error);
/* It waits for the session's earlier work. */
void protection_start(struct protection *protection, struct session *session,
                      struct buffer *buffer);
