/* What a later supervisor must know of a context's users and clients. A supervisor that crashes can
 * hand nothing over, so the context keeps these records and returns them with its snapshot. No
 * context is trusted, so each record is sealed with a secret that only supervisors have. */
#pragma once

#include "daemon/identity/container.h"
#include "daemon/ipc/internal.h"
#include "daemon/ipc/snapshot.h"

#define RECORD_SECRET_SIZE 32

struct client;
struct context;
struct supervisor;
struct user;

/* Both append to `sealed`. */
void record_seal_user(const struct context *context, const struct user *user, uid_t uid,
                      struct bytes *sealed);
void record_seal_client(const struct client *client, struct bytes *sealed);
/* False unless that context, or one before it, was given this record. */
bool record_unseal(const unsigned char secret[RECORD_SECRET_SIZE], wire_bytes sealed,
                   const struct wire_type *type, void *record, msgpack_zone *zone);

/* Its groups are in `zone`. */
bool record_of_user(wire_user_record *record, const struct user *user, uid_t uid,
                    msgpack_zone *zone);
struct user *record_find_user(struct supervisor *supervisor, const wire_user_record *record,
                              struct error *error);
wire_container record_of_container(const struct container *container);
struct container record_to_container(const wire_container *record);
