#include "daemon/context/account.h"

#include "daemon/common/shared_memory.h"
#include "proto/list.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

struct account {
    struct list in_context;
    uid_t uid;
    struct ledger *ledger;
    _Atomic uint64_t *amounts;
    struct tally *tally;
};

static struct list accounts = LIST_INITIALIZER(accounts);

bool account_open(uid_t uid, int fd, size_t row, struct error *error) {
    struct ledger *ledger = shared_memory_map(fd, sizeof *ledger, error);
    if (!ledger)
        return false;
    struct account *account = malloc(sizeof *account);
    if (!account) {
        munmap(ledger, sizeof *ledger);
        return fail_no_memory(error);
    }
    *account = (struct account){.uid = uid,
                                .ledger = ledger,
                                .amounts = ledger->rows[row].amounts,
                                .tally = &ledger->tallies[row]};
    list_append(&accounts, &account->in_context);
    return true;
}

struct account *account_find(uid_t uid) {
    list_for_each(account, &accounts, struct account, in_context)
        if (account->uid == uid)
            return account;
    return NULL;
}

struct tally *account_tally(const struct account *account) {
    return account->tally;
}

uint64_t account_limit(const struct account *account, enum resource resource) {
    return account->ledger->limits[resource];
}

uint64_t account_total(const struct account *account, enum resource resource) {
    return ledger_total(account->ledger, resource);
}

bool charge_take(struct charge *charge, struct account *account, enum resource resource,
                 uint64_t amount, struct error *error) {
    static const char *const names[] = {
        [RESOURCE_DEVICE_MEMORY] = "bytes of device memory (device_memory)",
        [RESOURCE_PINNED_MEMORY] = "bytes of pinned memory (pinned_memory)",
        [RESOURCE_QUEUED_WORK] = "bytes of queued work (queued_work)",
        [RESOURCE_OBJECTS] = "objects (objects)",
    };
    uint64_t limit = account_limit(account, resource);
    *charge = (struct charge){account, resource, 0};
    /* Counting first means that of two contexts at the limit, at least one sees the other. */
    if (amount <= limit)
        charge_adjust(charge, amount);
    uint64_t held = limit == UINT64_MAX ? 0 : account_total(account, resource) - charge->amount;
    if (amount <= limit && held <= limit - amount)
        return true;
    charge_release(charge);
    return fail(error, STATUS_OVER_LIMIT,
                "user %u has a quota of %" PRIu64 " %s, holds %" PRIu64 " and asks for %" PRIu64
                " more",
                account->uid, limit, names[resource], held, amount);
}

void charge_adjust(struct charge *charge, uint64_t amount) {
    if (charge->account)
        charge->account->amounts[charge->resource] += amount - charge->amount;
    charge->amount = amount;
}

void charge_release(struct charge *charge) {
    charge_adjust(charge, 0);
}
