/* A user's quotas and a client's cap, as one process charges them. */
#pragma once

#include "daemon/ipc/quota_table.h"
#include "daemon/ipc/snapshot.h"
#include "util/error.h"
#include "util/list.h"

#include <sys/types.h>

struct account;

/* Takes `fd`, the user's quota table. An account lasts as long as the process. */
bool account_open(struct list *accounts, uid_t uid, int fd, size_t row, wire_bytes record,
                  struct error *error);
struct account *account_find(const struct list *accounts, uid_t uid);
/* One client's part of a user's account; NULL if there is no such user, or no memory. Charges may
 * outlast account_leave(). */
struct account *account_for_client(const struct list *accounts, uid_t uid);
void account_leave(struct account *account);
/* Limits the device memory that is charged through a client's account. */
void account_set_cap(struct account *account, uint64_t cap);
/* The device memory that the quota and the caps still allow. */
uint64_t account_memory_left(const struct account *account);
uid_t account_uid(const struct account *account);
struct stats *account_stats(const struct account *account);
uint64_t account_limit(const struct account *account, enum resource resource);
uint64_t account_total(const struct account *account, enum resource resource);

/* A charge is a member of the thing that it pays for, so freeing that thing refunds it. Zeroed, it
 * is empty. */
struct charge {
    struct account *account;
    enum resource resource;
    uint64_t amount;
};

/* `charge` must be empty. */
bool charge_take(struct charge *charge, struct account *account, enum resource resource,
                 uint64_t amount, struct error *error);
/* For what is in use already, so it cannot be refused. */
void charge_adjust(struct charge *charge, uint64_t amount);
void charge_release(struct charge *charge);

static inline struct charge charge_move(struct charge *charge) {
    struct charge moved = *charge;
    charge->amount = 0;
    return moved;
}

/* Appends each user's record from `account_open`, as a wire_bytes. */
void accounts_list_records(const struct list *accounts, struct bytes *records);
/* From now on this process counts in private, so that its successor can be charged in its place. */
void accounts_detach(const struct list *accounts);

/* For a client's account, or NULL. A restored one has been left, unless `account_join` follows. */
void account_snapshot(struct snapshot *snapshot, struct list *accounts, struct account **account);
void account_join(struct account *account);
/* A restored charge is never refused. */
void charge_snapshot(struct snapshot *snapshot, struct list *accounts, struct charge *charge);
