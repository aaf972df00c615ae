/* A session is interrupted when its work is cut off, or when some of its state cannot be carried
 * into a successor. All its work then fails, until its client has taken note and recovers. */
#pragma once

#include "daemon/ipc/snapshot.h"
#include "proto/protocol.h"

struct session;

/* What its client is told then. Zeroed, it is empty. */
struct interruption {
    struct bytes half_done; /* of struct cut_call */
    struct bytes lost;      /* texts, each with its NUL */
};

/* Fails all its work. Nothing changes if it is interrupted already. */
void session_interrupt(struct session *session, const char *reason);
/* Adds to what `session_recover` reports. */
PRINTF_LIKE(2) void session_note_loss(struct session *session, const char *format, ...);
/* Whether a successor would lack some of its state, apart from variables that have no copy yet.
 * With `notes`, that is noted. */
bool session_would_lose_state(struct session *session, bool notes);
/* In a successor: notes what has moved although its client may have the address. */
bool session_note_moved_addresses(struct session *session);
/* For a session with nothing in the device. The report is in `zone`. */
bool session_recover(struct session *session, wire_interruption *report, msgpack_zone *zone,
                     struct error *error);

/* The cause, with the first loss. The caller frees it; NULL without memory. */
char *interruption_explain(const struct interruption *interruption, const char *cause);
void interruption_clear(struct interruption *interruption);
void interruption_snapshot(struct snapshot *snapshot, struct interruption *interruption);
