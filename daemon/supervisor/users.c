#include "daemon/supervisor/users.h"

#include "daemon/common/shared_memory.h"
#include "daemon/supervisor/devices.h"
#include "daemon/supervisor/supervisor.h"

#include <inttypes.h>
#include <stdlib.h>

/* One account can have 65,536 subordinate uids, and a user costs a descriptor and a mapping. */
#define STRANGER_LIMIT 64

static struct list users = LIST_INITIALIZER(users);

const struct list *users_all(void) {
    return &users;
}

static void post_limits(struct user *user) {
    struct ledger *ledger = user->ledger;
    ledger->limits[RESOURCE_DEVICE_MEMORY] = user->limits.device_memory;
    ledger->limits[RESOURCE_PINNED_MEMORY] = user->limits.pinned_memory;
    ledger->limits[RESOURCE_QUEUED_WORK] = user->limits.queued_work;
    ledger->limits[RESOURCE_OBJECTS] = user->limits.objects;
}

static void revise(struct user *user) {
    user->limits = policy_limits(supervisor_policy(), &user->identity, devices_total_memory());
    post_limits(user);
}

void users_revise(void) {
    list_for_each(user, &users, struct user, in_all)
        revise(user);
}

bool user_note_groups(struct user *user, const struct identity *identity, bool *changed,
                      struct error *error) {
    struct identity *known = &user->identity;
    size_t kept = user->clients + user->visitors > 0 ? known->group_count : 0;
    gid_t *groups = reallocarray(known->groups, kept + identity->group_count, sizeof *groups);
    if (!groups)
        return fail_no_memory(error);
    *known = (struct identity){user->uid, 0, groups, kept};
    for (size_t i = 0; i < identity->group_count; i++)
        if (!identity_has_group(known, identity->groups[i]))
            groups[known->group_count++] = identity->groups[i];
    *changed = known->group_count > kept;
    if (*changed)
        revise(user);
    return true;
}

void user_note_error(struct user *user, const struct error *error) {
    user->refusals[REFUSAL_OVER_LIMIT] += error->status == STATUS_OVER_LIMIT;
    user->refusals[REFUSAL_DENIED] += error->status == STATUS_DENIED;
    user->refusals[REFUSAL_UNAVAILABLE] += error->status == STATUS_UNAVAILABLE;
}

void user_sum_tallies(const struct user *user, struct tally *sum) {
    tally_merge(sum, &user->past);
    for (size_t row = 0; row < LEDGER_ROWS; row++)
        if (user->row_taken[row])
            tally_merge(sum, &user->ledger->tallies[row]);
}

static struct user *user_find(uid_t uid) {
    list_for_each(user, &users, struct user, in_all)
        if (user->uid == uid)
            return user;
    return NULL;
}

struct user *user_get(uid_t uid, struct error *error) {
    struct user *user = user_find(uid);
    if (user)
        return user;
    user = malloc(sizeof *user);
    if (!user) {
        error_set_no_memory(error);
        return NULL;
    }
    *user = (struct user){.uid = uid, .identity.uid = uid};
    user->ledger = shared_memory_create(sizeof *user->ledger, false, &user->ledger_fd, error);
    if (!user->ledger) {
        free(user);
        return NULL;
    }
    list_append(&users, &user->in_all);
    return user;
}

void users_note_stranger(const struct identity *identity, const struct error *error) {
    static unsigned stranger_count;
    SCOPED_ERROR(ignored);
    struct user *user = user_find(identity->uid);
    if (!user && stranger_count < STRANGER_LIMIT && (user = user_get(identity->uid, &ignored))) {
        stranger_count++;
        revise(user);
    }
    if (user)
        user_note_error(user, error);
}

bool user_check_quota(const struct user *user, const char *unit, uint64_t limit, uint64_t held,
                      uint64_t wanted, struct error *error) {
    return (wanted <= limit && held <= limit - wanted) ||
           fail(error, STATUS_OVER_LIMIT,
                "user %u has a quota of %" PRIu64 " %s, holds %" PRIu64 " and asks for %" PRIu64
                " more",
                user->uid, limit, unit, held, wanted);
}

bool user_take_row(struct user *user, size_t *row, struct error *error) {
    size_t free_row = 0, end = 0;
    while (free_row < LEDGER_ROWS && user->row_taken[free_row])
        free_row++;
    if (free_row == LEDGER_ROWS)
        return fail(error, STATUS_OVER_LIMIT, "a user can be in at most %d contexts", LEDGER_ROWS);
    user->row_taken[ *row = free_row] = true;

    /* Written anew each time, since any of the user's contexts may have scribbled on it. */
    for (size_t i = 0; i < LEDGER_ROWS; i++)
        end = user->row_taken[i] ? i + 1 : end;
    user->ledger->rows_in_use = end;
    post_limits(user);
    return true;
}

void user_return_row(struct user *user, size_t row) {
    user->row_taken[row] = false;
    tally_merge(&user->past, &user->ledger->tallies[row]);
    user->ledger->tallies[row] = (struct tally){0};
    for (size_t resource = 0; resource < RESOURCE_COUNT; resource++)
        user->ledger->rows[row].amounts[resource] = 0;
}
