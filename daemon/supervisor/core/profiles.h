/* The profiles that are being recorded. Each collects its clients' spans until its reader takes
 * them, and ends when that stops asking. A client belongs to one at most. */
#pragma once

#include "daemon/supervisor/core/clients.h"

struct profile {
    struct list in_all;
    struct supervisor *supervisor;
    uint64_t id; /* random, since a client that knows it may join */
    uid_t uid;   /* its reader's */
    uv_timer_t expiry;
    msgpack_zone zone; /* for the texts of `spans` */
    struct bytes spans;
    uint64_t dropped;
};

struct profile *profile_start(struct supervisor *supervisor, uid_t uid, struct error *error);
struct profile *profile_find(const struct supervisor *supervisor, uint64_t id);
void profile_add_client(struct profile *profile, struct client *client);
/* What it has collected. That lasts until `profile_forget`, which also keeps the profile going. */
wire_profile profile_read(const struct profile *profile);
void profile_forget(struct profile *profile);
void profile_end(struct profile *profile);

/* From a context, which is not trusted. */
void profiles_add_spans(const struct context *context, const struct spans_params *params);
/* The context's clients have waited for its new process since then. */
void profiles_note_pause(const struct context *context, uint64_t since);
