#include "daemon/supervisor/core/context_user.h"

#include "daemon/supervisor/core/clients.h"
#include "daemon/supervisor/core/supervisor.h"

#include <stdlib.h>
#include <string.h>

/* 0 unless a container that this user has made has a context. */
static uint64_t container_number(const struct user *user, const struct container *container) {
    list_for_each(context, &user->supervisor->contexts, struct context, in_all)
        if (context->key.owner == user && strcmp(context->key.container.name, container->name) == 0)
            return context->container_number;
    return 0;
}

uint64_t context_choose_container_number(const struct context_key *key) {

    if (!*key->container.name || key->container.has_own_quotas)
        return 0;
    uint64_t number = container_number(key->owner, &key->container);
    return number ? number : ++key->device->supervisor->last_container_number;
}

uint64_t user_container_memory(const struct user *user, const struct container *container) {
    return quota_table_container_memory(user->quotas, container_number(user, container));
}

/* Containers that are joined share a context, which gets the lowest of their limits. */
static uint64_t container_limit(const struct context *context) {
    struct supervisor *supervisor = context->supervisor;
    const struct policy *policy = supervisor->policy;
    uint64_t total = devices_total_memory(supervisor);
    uint64_t cap = policy_container_memory(policy, &context->key.container, total);
    if (!context->container_number)
        return cap;
    list_for_each(client, &supervisor->clients, struct client, in_all)
        if (client->context == context)
            cap = MIN(cap, policy_container_memory(policy, &client->container, total));
    return cap;
}

static void publish_container_limit(const struct context *context,
                                    const struct context_user *context_user) {
    struct quota_table *quotas = context_user->user->quotas;
    quotas->rows[context_user->row].container_limit = container_limit(context);
    quotas->rows[context_user->row].container = context->container_number;
}

void context_publish_container_limit(const struct context *context) {
    list_for_each(context_user, &context->users, struct context_user, in_context)
        publish_container_limit(context, context_user);
}

struct user *context_find_user(const struct context *context, uid_t uid) {
    list_for_each(context_user, &context->users, struct context_user, in_context)
        if (context_user->uid == uid)
            return context_user->user;
    return NULL;
}

bool context_serves(const struct context *context, uid_t uid) {
    return context_find_user(context, uid) != NULL;
}

bool context_add_user(struct context *context, struct user *user, uid_t uid, struct error *error) {
    if (context_serves(context, uid))
        return true;
    SCOPED_BYTES(record);
    record_seal_user(context, user, uid, &record);
    struct context_user *context_user = record.failed ? NULL : malloc(sizeof *context_user);
    if (!context_user)
        return fail_no_memory(error);
    *context_user = (struct context_user){.user = user, .uid = uid};
    if (!user_take_row(user, &context_user->row, error)) {
        free(context_user);
        return false;
    }
    list_append(&context->users, &context_user->in_context);
    publish_container_limit(context, context_user);
    rpc_notify_with(&context->child.peer, method_account(),
                    &(struct account_params){
                        uid, context_user->row, {bytes_data(&record), bytes_size(&record)}},
                    user->quotas_fd);
    return true;
}

void context_remove_users(struct context *context) {
    for (struct context_user *context_user;
         (context_user = list_pop(&context->users, struct context_user, in_context));) {
        user_return_row(context_user->user, context_user->row);
        free(context_user);
    }
}
