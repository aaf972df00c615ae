/* Moves a context's clients to a new process.
 *
 * The context saves itself (context/rpc/replacement.h), and the supervisor passes that snapshot to
 * a successor without reading it. The successor is a new `struct context` with the same key and
 * token, which takes over the records of the clients and of what they have published. New clients
 * wait until it has restored the old ones.
 *
 * A context that an earlier supervisor has left goes on serving while its successor opens the
 * device. Of a context that has died without a snapshot, the successor gets only the persistent
 * buffers. */
#pragma once

#include "daemon/supervisor/core/lifeline.h"

/* For lifeline.c. */
void succession_on_call(struct lifeline *lifeline, const struct method *method,
                        const union internal_params *params);
void succession_on_hang_up(struct lifeline *lifeline);

/* The lifeline of an earlier supervisor's process that still serves its clients, or NULL. */
struct rpc_peer *succession_predecessor(const struct context *context);

/* For context_process.c. A standby or a successor has opened its device. */
void succession_note_start(struct context *context);
/* Its process is ending. Returns whether a successor has taken all that it served. */
bool succession_note_end(struct context *context);
/* It has died, and its clients are gone. */
void succession_keep_persistent(struct context *context);
void succession_clear(struct context *context);

/* Has each context replaced, as soon as a successor is ready. */
void contexts_replace_all(struct supervisor *supervisor);
/* Takes over a context that an earlier supervisor has packed, and takes `packed`. */
void contexts_inherit(struct supervisor *supervisor, int packed);
/* Whether any of that is under way. */
bool contexts_are_being_replaced(const struct supervisor *supervisor);
/* Whether an old process has yet to follow a restart's order, which a long kernel can delay. */
bool contexts_await_restart(const struct supervisor *supervisor);
