/* Records a stream's operations into a graph instead of queueing them. The driver knows nothing of
 * it, so one client's capture cannot disturb another's calls. */
#pragma once

#include "daemon/context/session/event.h"
#include "daemon/context/session/graph.h"
#include "daemon/context/session/session.h"

bool capture_begin(struct stream *stream, struct error *error);
/* If `stream` began a capture, that ends, whether or not a graph comes of it. */
struct graph *capture_end(struct stream *stream, struct error *error);
void captures_clear(struct session *session);
void captures_invalidate(struct session *session, const struct error *error);
void captures_snapshot(struct snapshot *snapshot, struct session *session);
/* Fails, and invalidates them, if the session has any; or any with a blocking stream. */
bool captures_forbid(const struct session *session, bool only_blocking, const char *what,
                     struct error *error);
/* For a buffer that is freed while kernels that may have its address are being captured. */
bool captures_hold(const struct session *session, struct object *object, struct error *error);

/* The rest is for a stream with a `capture`. */

/* Where to collect what the next op uses. */
struct ref_set *capture_refs(struct stream *stream);
/* Takes `op`. */
bool capture_add(struct stream *stream, struct op *op, struct error *error);
bool capture_record(struct stream *stream, struct event *event, struct error *error);
/* `capture_end` will fail with this error, or with an earlier one. */
void capture_invalidate(struct stream *stream, const struct error *error);

/* These take any stream or event. The first two fail, and invalidate the capture, if it is in one.
 */
bool capture_forbid(struct stream *stream, const char *what, struct error *error);
bool capture_forbid_event(const struct session *session, const struct event *event,
                          struct error *error);
bool capture_owns_event(const struct session *session, const struct event *event);
/* For an event that a capture owns: the stream joins that capture, if it has not yet. */
bool capture_wait(struct stream *stream, const struct event *event, struct error *error);
