/* Waits with a timeout, and polls. The daemon times them, and the library abandons a wait that the
 * daemon does not answer in time, as when it is stopped or has stopped reading.
 *
 * The request of a wait that was abandoned is still answered, and that clears the error that it
 * reports. So the library keeps such a late error, and the next wait on those streams returns it.
 */
#pragma once

#include "client/lib/transport/channel.h"

/* The streams whose errors a wait clears. An event's wait has none. */
struct stream_set {
    const uint64_t *items;
    size_t count;
    bool all;
};

/* The waits that were abandoned. The lists are under the channel's state lock. */
struct late_waits {
    struct channel *channel;
    struct list unanswered, failed;
    _Atomic size_t count; /* in both lists */
    _Atomic size_t unanswered_polls, unanswered_for_all;
};

struct timed_wait {
    const struct method *method;
    const void *params;
    struct stream_set streams;
    uint64_t timeout_microseconds; /* 0 for none */
    bool poll;
    wire_uint position; /* the result, if the method has one */
};

void late_waits_init(struct late_waits *late, struct channel *channel);
void late_waits_clear(struct late_waits *late);

/* Under the state lock. */
void late_waits_forget_errors(struct late_waits *late);

/* Also serves a wait with no timeout. */
bool timed_wait_run(struct late_waits *late, struct timed_wait *wait, struct error *error);

/* Whatever has waited for a stream and found no error must ask this. It fails with a late error. */
bool late_waits_check(struct late_waits *late, uint64_t stream, struct error *error);
/* The same, but it does not wait for the answer to a gpud_wait_all() that was abandoned. */
bool late_waits_check_now(struct late_waits *late, uint64_t stream, struct error *error);
