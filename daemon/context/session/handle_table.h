/* A session's ids. The client chooses them, in rising order, so that a call that makes an object
 * needs no reply. An id ends at once when it is freed; its object may have to wait for queued work.
 */
#pragma once

#include "daemon/context/sched/client.h"
#include "daemon/context/session/ref_set.h"
#include "daemon/ipc/account.h"
#include "util/error.h"

struct handle {
    struct handle *next_in_bucket;
    uint64_t id;
    struct object *object; /* NULL while it is being created */
    struct charge charge;
    uint64_t addressed_at; /* see address_set.h; 0 unless the client has the buffer's address */
    /* Once its id has ended, it waits for earlier work and for the address sets that hold it. */
    unsigned waits;
    struct deferred release;
    struct handle *heap[2];
};

struct handle_table {
    struct sched_client *client;
    struct account *account;
    struct handle **buckets;
    unsigned bucket_bits;
    size_t count;
    uint64_t last_id;
    uint64_t addresses_taken;
    struct list address_sets; /* oldest first */
};

/* Finds the objects that an op uses. */
struct lookup {
    const struct handle_table *handles;
    struct ref_set *refs; /* collects them, for an op that goes into a graph; otherwise NULL */
};

void handle_table_init(struct handle_table *table, struct sched_client *client,
                       struct account *account);

/* Takes a new id, whose object is bound later. */
struct handle *handle_table_reserve(struct handle_table *table, uint64_t id, struct error *error);
/* The same for an object that the client owns, but cannot name. */
struct handle *handle_table_reserve_unnamed(struct handle_table *table, struct error *error);
/* The handle takes over one reference. */
void handle_bind(struct handle *handle, struct object *object);
/* Both steps in one. Takes the reference even when it fails. */
bool handle_table_add(struct handle_table *table, uint64_t id, struct object *object,
                      struct error *error);

/* Walks the handles of one type, from NULL to NULL. */
const struct handle *handle_table_next(const struct handle_table *table,
                                       const struct handle *handle, const struct object_type *type);
/* The same for those whose id has ended, and whose object waits for the client's work. */
const struct handle *handle_table_next_ended(const struct handle_table *table,
                                             const struct handle *handle,
                                             const struct object_type *type);
/* NULL when there is no such id. */
struct handle *handle_table_lookup(const struct handle_table *table, uint64_t id);
struct handle *handle_table_find(const struct handle_table *table, uint64_t id,
                                 const struct object_type *type, struct error *error);
/* The object, which starts with its `struct object`; or NULL. */
void *handle_table_get(const struct handle_table *table, uint64_t id,
                       const struct object_type *type, struct error *error);
void *lookup_get(struct lookup lookup, uint64_t id, const struct object_type *type,
                 struct error *error);

/* The id ends now. The object is released after the client's earlier work, because a kernel can
 * reach it through an address that the daemon never saw. */
void handle_table_remove(struct handle_table *table, struct handle *handle);
/* The same for an object that no unfinished work can reach, which is released at once. */
void handle_table_remove_unused(struct handle_table *table, struct handle *handle);
/* One of the things that an ended handle waits for is over. */
void handle_release(struct handle *handle);
bool handle_table_remove_id(struct handle_table *table, uint64_t id, const struct object_type *type,
                            struct error *error);
void handle_table_clear(struct handle_table *table);

/* For a pointer to a handle that has its object, or to NULL. A restored one is in no table yet. */
void handle_snapshot(struct snapshot *snapshot, struct handle **pointer);
void handle_table_restore(struct snapshot *snapshot, struct handle_table *table,
                          struct handle *handle);
/* Leaves out the ids whose objects are still being created, and those without a name. */
void handle_table_snapshot(struct snapshot *snapshot, struct handle_table *table);
