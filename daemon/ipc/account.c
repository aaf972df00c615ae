#include "daemon/ipc/account.h"

#include "daemon/ipc/shared_memory.h"
#include "util/list.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct account {
    struct list in_list; /* the process's, or its user's `spares` */
    uid_t uid;
    struct quota_table *quotas;
    size_t row;
    uint64_t cap;
    _Atomic uint64_t own[RESOURCE_COUNT]; /* the memory charged through this account */
    struct account *user;                 /* in a client's */
    /* Those of clients that have left. Buffers outlive clients, so these are reused, not freed. */
    struct list spares;
    bool has_client;
    size_t record_size; /* in a user's */
    char record[];
};

bool account_open(struct list *accounts, uid_t uid, int fd, size_t row, wire_bytes record,
                  struct error *error) {
    struct quota_table *quotas = shared_memory_map(fd, sizeof *quotas, error);
    if (!quotas)
        return false;
    struct account *account = malloc(sizeof *account + record.size);
    if (!account) {
        munmap(quotas, sizeof *quotas);
        return fail_no_memory(error);
    }
    *account = (struct account){.uid = uid, .quotas = quotas, .row = row, .cap = UINT64_MAX};
    list_init(&account->spares);
    if ((account->record_size = record.size))
        memcpy(account->record, record.data, record.size);
    list_append(accounts, &account->in_list);
    return true;
}

struct account *account_find(const struct list *accounts, uid_t uid) {
    list_for_each(account, accounts, struct account, in_list)
        if (account->uid == uid)
            return account;
    return NULL;
}

struct account *account_for_client(const struct list *accounts, uid_t uid) {
    struct account *user = account_find(accounts, uid);
    if (!user)
        return NULL;
    list_for_each(spare, &user->spares, struct account, in_list) {
        if (!spare->own[RESOURCE_DEVICE_MEMORY] && !spare->own[RESOURCE_PINNED_MEMORY]) {
            list_remove(&spare->in_list);
            spare->has_client = false;
            return spare;
        }
    }
    struct account *account = malloc(sizeof *account);
    if (account)
        *account =
            (struct account){.uid = uid, .quotas = user->quotas, .row = user->row, .user = user};
    return account;
}

void account_leave(struct account *account) {
    if (account)
        list_prepend(&account->user->spares, &account->in_list);
}

void account_set_cap(struct account *account, uint64_t cap) {
    account->cap = cap;
}

uid_t account_uid(const struct account *account) {
    return account->uid;
}

struct stats *account_stats(const struct account *account) {
    return &account->quotas->stats[account->row];
}

uint64_t account_limit(const struct account *account, enum resource resource) {
    return account->quotas->limits[resource];
}

uint64_t account_total(const struct account *account, enum resource resource) {
    return quota_table_total(account->quotas, resource);
}

enum scope {
    SCOPE_USER,
    SCOPE_CONTAINER,
    SCOPE_CLIENT
};

struct bound {
    enum scope scope;
    uint64_t limit, held;
};

/* The limit that leaves the least. `counted` is in the totals already, and is left out. */
static struct bound tightest(const struct account *account, enum resource resource,
                             uint64_t counted) {
    uint64_t limit = account_limit(account, resource);
    struct bound least = {SCOPE_USER, limit,
                          limit == UINT64_MAX ? 0 : account_total(account, resource) - counted};
    if (resource != RESOURCE_DEVICE_MEMORY)
        return least;
    const struct quota_table *quotas = account->quotas;
    uint64_t container = quotas->rows[account->row].container;
    const struct bound caps[] = {
        {SCOPE_CONTAINER, container ? quotas->rows[account->row].container_limit : UINT64_MAX,
         container ? quota_table_container_memory(quotas, container) - counted : 0},
        {SCOPE_CLIENT, account->cap, account->own[resource] - counted}};
    for (const struct bound *cap = caps; cap < caps + COUNT_OF(caps); cap++)
        if (cap->limit != UINT64_MAX &&
            quota_left(cap->limit, cap->held) < quota_left(least.limit, least.held))
            least = *cap;
    return least;
}

uint64_t account_memory_left(const struct account *account) {
    struct bound bound = tightest(account, RESOURCE_DEVICE_MEMORY, 0);
    return quota_left(bound.limit, bound.held);
}

static bool refuse(const struct account *account, enum resource resource, struct bound bound,
                   uint64_t amount, struct error *error) {
    static const char *const names[] = {
        [RESOURCE_DEVICE_MEMORY] = "bytes of device memory (device_memory)",
        [RESOURCE_PINNED_MEMORY] = "bytes of pinned memory (pinned_memory)",
        [RESOURCE_QUEUED_WORK] = "bytes of queued work (queued_work)",
        [RESOURCE_OBJECTS] = "objects (objects)",
    };
    const char *holders[] = {[SCOPE_USER] = account->quotas->holder,
                             [SCOPE_CONTAINER] = "this container",
                             [SCOPE_CLIENT] = "this client"};
    const char *unit = bound.scope == SCOPE_CLIENT
                           ? "bytes of device memory (its memory limit, or client_memory)"
                           : names[resource];
    return fail(error, STATUS_OVER_LIMIT,
                "%.*s has a quota of %" PRIu64 " %s, holds %" PRIu64 " and asks for %" PRIu64
                " more",
                (int)sizeof account->quotas->holder, holders[bound.scope], bound.limit, unit,
                bound.held, amount);
}

bool charge_take(struct charge *charge, struct account *account, enum resource resource,
                 uint64_t amount, struct error *error) {
    *charge = (struct charge){account, resource, 0};
    /* Counting first means that of two contexts at the limit, at least one sees the other. */
    if (amount <= account_limit(account, resource))
        charge_adjust(charge, amount);
    struct bound bound = tightest(account, resource, charge->amount);
    if (charge->amount == amount && amount <= bound.limit && bound.held <= bound.limit - amount)
        return true;
    charge_release(charge);
    return refuse(account, resource, bound, amount, error);
}

void charge_adjust(struct charge *charge, uint64_t amount) {
    struct account *account = charge->account;
    if (account) {
        account->quotas->rows[account->row].amounts[charge->resource] += amount - charge->amount;
        if (charge->resource == RESOURCE_DEVICE_MEMORY ||
            charge->resource == RESOURCE_PINNED_MEMORY)
            account->own[charge->resource] += amount - charge->amount;
    }
    charge->amount = amount;
}

void charge_release(struct charge *charge) {
    charge_adjust(charge, 0);
}

void accounts_list_records(const struct list *accounts, struct bytes *records) {
    list_for_each(user, accounts, struct account, in_list)
        bytes_append(records, &(wire_bytes){user->record, user->record_size}, sizeof(wire_bytes));
}

void accounts_detach(const struct list *accounts) {
    list_for_each(user, accounts, struct account, in_list)
        if (mmap(user->quotas, sizeof *user->quotas, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
            abort();
}

void account_join(struct account *account) {
    account->has_client = true;
}

static void leave_unless_joined(void *account) {
    if (!((struct account *)account)->has_client)
        account_leave(account);
}

void account_snapshot(struct snapshot *snapshot, struct list *accounts, struct account **account) {
    if (!snapshot_ref(snapshot, account))
        return;
    uid_t uid = (uid_t)snapshot_number(snapshot, *account ? (*account)->uid : 0);
    if (!*account)
        *account = snapshot_add(snapshot, account_for_client(accounts, uid), leave_unless_joined);
    SNAPSHOT(snapshot, (*account)->cap);
}

void charge_snapshot(struct snapshot *snapshot, struct list *accounts, struct charge *charge) {
    account_snapshot(snapshot, accounts, &charge->account);
    SNAPSHOT(snapshot, charge->resource);
    uint64_t amount = snapshot_number(snapshot, charge->amount);
    if (snapshot->is_restoring)
        charge_adjust(charge, amount);
}
