#include "daemon/supervisor/users.h"

#include "daemon/common/shared_memory.h"
#include "daemon/supervisor/devices.h"
#include "daemon/supervisor/supervisor.h"

#include <inttypes.h>
#include <stdlib.h>

static struct list users = LIST_INITIALIZER(users);

struct user *user_get(uid_t uid, struct error *error) {
    list_for_each(user, &users, struct user, in_all)
        if (user->uid == uid)
            return user;

    struct user *user = malloc(sizeof *user);
    if (!user) {
        error_set_no_memory(error);
        return NULL;
    }
    *user = (struct user){
        .uid = uid, .limits = policy_limits(supervisor_policy(), uid, devices_total_memory())};
    user->ledger = shared_memory_create(sizeof *user->ledger, false, &user->ledger_fd, error);
    if (!user->ledger) {
        free(user);
        return NULL;
    }
    list_append(&users, &user->in_all);
    return user;
}

bool user_check_quota(const struct user *user, const char *key, uint64_t limit, uint64_t held,
                      uint64_t wanted, struct error *error) {
    return (wanted <= limit && held <= limit - wanted) ||
           fail(error, STATUS_OVER_LIMIT,
                "user %u has a quota of %" PRIu64 " (%s), holds %" PRIu64 " and asks for %" PRIu64
                " more",
                user->uid, limit, key, held, wanted);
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
    struct ledger *ledger = user->ledger;
    ledger->rows_in_use = end;
    ledger->limits[RESOURCE_DEVICE_MEMORY] = user->limits.device_memory;
    ledger->limits[RESOURCE_PINNED_MEMORY] = user->limits.pinned_memory;
    ledger->limits[RESOURCE_QUEUED_WORK] = user->limits.queued_work;
    ledger->limits[RESOURCE_OBJECTS] = user->limits.objects;
    return true;
}

void user_return_row(struct user *user, size_t row) {
    user->row_taken[row] = false;
    for (size_t resource = 0; resource < RESOURCE_COUNT; resource++)
        user->ledger->rows[row].amounts[resource] = 0;
}
