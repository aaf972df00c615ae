#include "daemon/supervisor/core/users.h"

#include "daemon/ipc/shared_memory.h"
#include "daemon/supervisor/core/clients.h"
#include "daemon/supervisor/core/context_user.h"
#include "daemon/supervisor/core/supervisor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* One account can have 65,536 subordinate uids, and a user costs a descriptor and a mapping. */
#define DENIED_USER_LIMIT 64
/* Containers come and go without end. So many idle ones keep their cache and their metrics. */
#define IDLE_CONTAINER_LIMIT 32

static void publish_limits(struct user *user) {
    struct quota_table *quotas = user->quotas;
    quotas->limits[RESOURCE_DEVICE_MEMORY] = user->limits.device_memory;
    quotas->limits[RESOURCE_PINNED_MEMORY] = user->limits.pinned_memory;
    quotas->limits[RESOURCE_QUEUED_WORK] = user->limits.queued_work;
    quotas->limits[RESOURCE_OBJECTS] = user->limits.objects;
    memcpy(quotas->holder, user->title, sizeof quotas->holder);
}

static void update_limits(struct user *user) {
    struct supervisor *supervisor = user->supervisor;
    user->limits =
        policy_limits(supervisor->policy, &user->identity, devices_total_memory(supervisor));
    list_for_each(client, &supervisor->clients, struct client, in_all) {
        if (client->user != user || !user_container(user))
            continue;
        struct identity joined = {.container = client->container};
        limits_tighten(&user->limits, policy_limits(supervisor->policy, &joined,
                                                    devices_total_memory(supervisor)));
    }
    publish_limits(user);
}

bool user_note_container(struct user *user, const struct container *container) {
    struct container *known = &user->identity.container;
    if (!user_container(user) || (!*container->own_name && !*known->own_name))
        return false;
    struct limits old = user->limits;
    *known = *container;
    update_limits(user);
    /* These are the limits that a client's settings follow from. */
    return old.client_memory != user->limits.client_memory || old.weight != user->limits.weight ||
           old.priority != user->limits.priority || old.high_priority != user->limits.high_priority;
}

void users_update_limits(struct supervisor *supervisor) {
    list_for_each(user, &supervisor->users, struct user, in_all)
        update_limits(user);
    list_for_each(context, &supervisor->contexts, struct context, in_all)
        context_publish_container_limit(context);
}

bool user_note_groups(struct user *user, const struct identity *identity, bool *changed,
                      struct error *error) {
    struct identity *known = &user->identity;
    size_t kept = user->clients + user->connections > 0 ? known->group_count : 0;
    gid_t *groups = reallocarray(known->groups, kept + identity->group_count, sizeof *groups);
    if (!groups)
        return fail_no_memory(error);
    known->groups = groups;
    known->group_count = kept;
    for (size_t i = 0; i < identity->group_count; i++)
        if (!identity_has_group(known, identity->groups[i]))
            groups[known->group_count++] = identity->groups[i];
    *changed = known->group_count > kept;
    if (*changed)
        update_limits(user);
    return true;
}

void user_note_error(struct user *user, const struct error *error) {
    user->refusals[REFUSAL_OVER_LIMIT] += error->status == STATUS_OVER_LIMIT;
    user->refusals[REFUSAL_DENIED] += error->status == STATUS_DENIED;
    user->refusals[REFUSAL_UNAVAILABLE] += error->status == STATUS_UNAVAILABLE;
}

void user_sum_stats(const struct user *user, struct stats *sum) {
    stats_merge(sum, &user->past);
    for (size_t row = 0; row < QUOTA_TABLE_ROWS; row++)
        if (user->row_taken[row])
            stats_merge(sum, &user->quotas->stats[row]);
}

uint64_t user_gpu_us(const struct user *user) {
    uint64_t sum = 0;
    for (size_t i = 0; i < user->supervisor->device_count; i++)
        sum += user->gpu_us[i];
    return sum;
}

const char *user_container(const struct user *user) {
    return user->identity.container.has_own_quotas ? user->identity.container.name : NULL;
}

static struct user *user_find(struct supervisor *supervisor, const struct identity *identity) {
    list_for_each(user, &supervisor->users, struct user, in_all) {
        const char *container = user_container(user);
        if (identity->container.has_own_quotas
                ? container && strcmp(container, identity->container.name) == 0
                : !container && user->uid == identity->uid)
            return user;
    }
    return NULL;
}

static bool is_idle_container(const struct user *user) {
    if (!user_container(user) || user->connections || user->clients || user->compiles_size ||
        user->compiles_running || memchr(user->row_taken, true, sizeof user->row_taken))
        return false;
    list_for_each(context, &user->supervisor->contexts, struct context, in_all)
        if (context->key.owner == user)
            return false;
    return true;
}

static void forget_old_containers(struct supervisor *supervisor) {
    size_t idle = 0;
    list_for_each(user, &supervisor->users, struct user, in_all)
        idle += is_idle_container(user);
    list_for_each(user, &supervisor->users, struct user, in_all) {
        if (idle <= IDLE_CONTAINER_LIMIT || !is_idle_container(user))
            continue;
        idle--;
        supervisor->hooks->on_user_removed(user);
        contexts_forget_user(user);
        for (size_t i = 0; i < DEVICE_LIMIT; i++)
            backoff_reset(&user->backoffs[i]);
        list_remove(&user->in_all);
        munmap(user->quotas, sizeof *user->quotas);
        close(user->quotas_fd);
        free(user->identity.groups);
        free(user);
    }
}

struct user *user_get(struct supervisor *supervisor, const struct identity *identity,
                      struct error *error) {
    struct user *user = user_find(supervisor, identity);
    if (user)
        return user;
    forget_old_containers(supervisor);
    user = malloc(sizeof *user);
    if (!user) {
        error_set_no_memory(error);
        return NULL;
    }
    *user = (struct user){
        .supervisor = supervisor, .uid = identity->uid, .identity.uid = identity->uid};
    if (identity->container.has_own_quotas) {
        user->identity.container = identity->container;
        snprintf(user->title, sizeof user->title, "container %s", identity->container.name);
    } else {
        snprintf(user->title, sizeof user->title, "user %u", user->uid);
    }
    user->quotas = shared_memory_create(sizeof *user->quotas, &user->quotas_fd, error);
    if (!user->quotas) {
        free(user);
        return NULL;
    }
    list_append(&supervisor->users, &user->in_all);
    update_limits(user);
    return user;
}

void users_note_denied(struct supervisor *supervisor, const struct identity *identity,
                       const struct error *error) {
    SCOPED_ERROR(ignored);
    struct user *user = user_find(supervisor, identity);
    if (!user && supervisor->denied_users < DENIED_USER_LIMIT &&
        (user = user_get(supervisor, identity, &ignored)))
        supervisor->denied_users++;
    if (user)
        user_note_error(user, error);
}

bool user_check_quota(const struct user *user, const char *unit, uint64_t limit, uint64_t held,
                      uint64_t wanted, struct error *error) {
    return (wanted <= limit && held <= limit - wanted) ||
           fail(error, STATUS_OVER_LIMIT,
                "%s has a quota of %" PRIu64 " %s, holds %" PRIu64 " and asks for %" PRIu64 " more",
                user->title, limit, unit, held, wanted);
}

bool user_take_row(struct user *user, size_t *row, struct error *error) {
    size_t free_row = 0, end = 0;
    while (free_row < QUOTA_TABLE_ROWS && user->row_taken[free_row])
        free_row++;
    if (free_row == QUOTA_TABLE_ROWS)
        return fail(error, STATUS_OVER_LIMIT, "a user can be in at most %d contexts",
                    QUOTA_TABLE_ROWS);
    user->row_taken[free_row] = true;
    *row = free_row;

    /* Written anew each time, since any of the user's contexts may have overwritten it. */
    for (size_t i = 0; i < QUOTA_TABLE_ROWS; i++)
        end = user->row_taken[i] ? i + 1 : end;
    user->quotas->rows_in_use = end;
    user->quotas->rows[free_row].container = 0;
    publish_limits(user);
    return true;
}

void user_return_row(struct user *user, size_t row) {
    user->row_taken[row] = false;
    stats_merge(&user->past, &user->quotas->stats[row]);
    user->quotas->stats[row] = (struct stats){0};
    for (size_t resource = 0; resource < RESOURCE_COUNT; resource++)
        user->quotas->rows[row].amounts[resource] = 0;
}
