/* The users that a context serves. The context charges what it allocates for a user to one row of
 * that user's quota table, which is shared memory, so a charge needs no message. */
#pragma once

#include "daemon/supervisor/core/context_process.h"

struct context_user {
    struct list in_context;
    struct user *user;
    uid_t uid;
    size_t row;
};

/* Gives the context a row, unless it has one for that uid. */
bool context_add_user(struct context *context, struct user *user, uid_t uid, struct error *error);
/* Whose quotas it charges for that uid, or NULL. */
struct user *context_find_user(const struct context *context, uid_t uid);
bool context_serves(const struct context *context, uid_t uid);
/* Its process has exited, or counts in private: refunds all that it had charged. */
void context_remove_users(struct context *context);

/* The number under which a new context counts its container's memory; 0 for none. */
uint64_t context_choose_container_number(const struct context_key *key);
/* Writes its container's memory limit, as the policy now has it, to its rows. */
void context_publish_container_limit(const struct context *context);
/* The device memory that the contexts of a user's container hold. */
uint64_t user_container_memory(const struct user *user, const struct container *container);
