#include "daemon/context/session/handle_table.h"

#include "daemon/context/session/address_set.h"
#include "daemon/context/session/context.h"
#include "daemon/context/session/share.h"

#include <inttypes.h>
#include <stdlib.h>

void handle_table_init(struct handle_table *table, struct sched_client *client,
                       struct account *account) {
    *table = (struct handle_table){.client = client, .account = account};
    list_init(&table->address_sets);
}

static size_t bucket_count(const struct handle_table *table) {
    return table->buckets ? (size_t)1 << table->bucket_bits : 0;
}

/* Ids that follow each other get neighbouring buckets, so that a new one seldom misses the cache.
 * Each lap of the table starts elsewhere, which spreads ids that are far apart. */
static struct handle **bucket_of(const struct handle_table *table, uint64_t id) {
    uint64_t lap = id >> table->bucket_bits;
    uint64_t start = lap * UINT64_C(0x9e3779b97f4a7c15) >> (64 - table->bucket_bits);
    return &table->buckets[(start + id) & (bucket_count(table) - 1)];
}

static void insert(struct handle_table *table, struct handle *handle) {
    struct handle **bucket = bucket_of(table, handle->id);
    handle->next_in_bucket = *bucket;
    *bucket = handle;
}

static bool grow(struct handle_table *table) {
    struct handle **old = table->buckets;
    size_t old_count = bucket_count(table);
    unsigned bits = MAX(table->bucket_bits + 1, 4);
    struct handle **buckets = calloc((size_t)1 << bits, sizeof(struct handle *));
    if (!buckets)
        return false;
    table->buckets = buckets;
    table->bucket_bits = bits;
    for (size_t i = 0; i < old_count; i++) {
        for (struct handle *handle = old[i], *next; handle; handle = next) {
            next = handle->next_in_bucket;
            insert(table, handle);
        }
    }
    free(old);
    return true;
}

static struct handle *add_handle(struct handle_table *table, uint64_t id, struct error *error) {
    struct handle *handle =
        table->count < bucket_count(table) || grow(table) ? calloc(1, sizeof *handle) : NULL;
    if (!handle) {
        error_set_no_memory(error);
        return NULL;
    }
    if (!charge_take(&handle->charge, table->account, RESOURCE_OBJECTS, 1, error)) {
        free(handle);
        return NULL;
    }
    handle->id = id;
    insert(table, handle);
    table->count++;
    return handle;
}

struct handle *handle_table_reserve(struct handle_table *table, uint64_t id, struct error *error) {
    if (id <= table->last_id) {
        error_set(error, STATUS_INVALID_ID,
                  "the new id %" PRIu64 " must be greater than the last one, %" PRIu64, id,
                  table->last_id);
        return NULL;
    }
    table->last_id = id;
    return add_handle(table, id, error);
}

struct handle *handle_table_reserve_unnamed(struct handle_table *table, struct error *error) {
    return add_handle(table, 0, error);
}

void handle_bind(struct handle *handle, struct object *object) {
    handle->object = object;
    object->ids++;
}

bool handle_table_add(struct handle_table *table, uint64_t id, struct object *object,
                      struct error *error) {
    struct handle *handle = handle_table_reserve(table, id, error);
    if (handle)
        handle_bind(handle, object);
    else
        object_release(object);
    return handle != NULL;
}

const struct handle *handle_table_next(const struct handle_table *table,
                                       const struct handle *handle,
                                       const struct object_type *type) {
    size_t bucket = handle ? (size_t)(bucket_of(table, handle->id) - table->buckets) + 1 : 0;
    for (handle = handle ? handle->next_in_bucket : NULL; handle || bucket < bucket_count(table);) {
        if (handle && handle->object && handle->object->type == type)
            return handle;
        handle = handle ? handle->next_in_bucket : table->buckets[bucket++];
    }
    return NULL;
}

struct handle *handle_table_lookup(const struct handle_table *table, uint64_t id) {
    struct handle *handle = table->buckets && id ? *bucket_of(table, id) : NULL;
    while (handle && handle->id != id)
        handle = handle->next_in_bucket;
    return handle;
}

struct handle *handle_table_find(const struct handle_table *table, uint64_t id,
                                 const struct object_type *type, struct error *error) {
    struct handle *handle = handle_table_lookup(table, id);
    if (handle && handle->object && handle->object->type == type)
        return handle;

    if (!handle)
        error_set(error, STATUS_INVALID_ID,
                  "there is no %s %" PRIu64 ": it was freed, or is not this connection's",
                  type->name, id);
    else if (!handle->object)
        error_set(error, STATUS_INVALID_ID,
                  "%s %" PRIu64 " is still being created; wait for that reply first", type->name,
                  id);
    else
        error_set(error, STATUS_INVALID_ID, "id %" PRIu64 " is no %s: its kind is %s", id,
                  type->name, handle->object->type->name);
    return NULL;
}

void *handle_table_get(const struct handle_table *table, uint64_t id,
                       const struct object_type *type, struct error *error) {
    struct handle *handle = handle_table_find(table, id, type, error);
    return handle ? handle->object : NULL;
}

void *lookup_get(struct lookup lookup, uint64_t id, const struct object_type *type,
                 struct error *error) {
    struct object *object = handle_table_get(lookup.handles, id, type, error);
    return object && (!lookup.refs || ref_set_add(lookup.refs, object, error)) ? object : NULL;
}

void handle_release(struct handle *handle) {
    if (--handle->waits > 0)
        return;
    object_release(handle->object);
    charge_release(&handle->charge);
    free(handle);
}

static void release_handle(struct deferred *deferred) {
    handle_release(CONTAINER_OF(deferred, struct handle, release));
}

const struct handle *handle_table_next_ended(const struct handle_table *table,
                                             const struct handle *handle,
                                             const struct object_type *type) {
    const struct list *head = &table->client->work.deferred;
    for (const struct list *at = handle ? handle->release.in_client.next : head->next; at != head;
         at = at->next) {
        if (CONTAINER_OF(at, struct deferred, in_client)->run != release_handle)
            continue;
        handle = CONTAINER_OF(at, struct handle, release.in_client);
        if (handle->object->type == type)
            return handle;
    }
    return NULL;
}

static void end_id(const struct handle *handle) {
    struct object *object = handle->object;
    if (object->type->on_id_ended)
        object->type->on_id_ended(object, handle);
    if (--object->ids == 0 && object->share && !object->share->info.persistent)
        share_remove(object->share);
}

static void remove_at(struct handle_table *table, struct handle **link, bool is_unused) {
    struct handle *handle = *link;
    *link = handle->next_in_bucket;
    table->count--;
    const struct object *object = handle->object;
    if (object)
        end_id(handle);
    handle->waits = 1 + address_sets_take(table, handle);
    if (is_unused || !object ||
        (object->type->needs_no_wait && object->type->needs_no_wait(object)))
        handle_release(handle);
    else
        sched_client_defer(table->client, &handle->release, release_handle);
}

static struct handle **link_to(const struct handle_table *table, const struct handle *handle) {
    struct handle **link = bucket_of(table, handle->id);
    while (*link != handle)
        link = &(*link)->next_in_bucket;
    return link;
}

void handle_table_remove(struct handle_table *table, struct handle *handle) {
    remove_at(table, link_to(table, handle), false);
}

void handle_table_remove_unused(struct handle_table *table, struct handle *handle) {
    remove_at(table, link_to(table, handle), true);
}

bool handle_table_remove_id(struct handle_table *table, uint64_t id, const struct object_type *type,
                            struct error *error) {
    struct handle *handle = handle_table_find(table, id, type, error);
    if (handle)
        handle_table_remove(table, handle);
    return handle != NULL;
}

void handle_table_clear(struct handle_table *table) {
    for (size_t i = 0; i < bucket_count(table); i++)
        while (table->buckets[i])
            remove_at(table, &table->buckets[i], false);
    free(table->buckets);
    table->buckets = NULL;
}

void handle_snapshot(struct snapshot *snapshot, struct handle **pointer) {
    if (!snapshot_ref(snapshot, pointer))
        return;
    if (snapshot->is_restoring)
        *pointer = snapshot_add(snapshot, calloc(1, sizeof **pointer), NULL);
    struct handle *handle = *pointer;
    SNAPSHOT(snapshot, handle->id);
    SNAPSHOT(snapshot, handle->addressed_at);
    charge_snapshot(snapshot, &((struct context *)snapshot->owner)->accounts, &handle->charge);
    object_snapshot(snapshot, &handle->object);
}

void handle_table_restore(struct snapshot *snapshot, struct handle_table *table,
                          struct handle *handle) {
    if (!snapshot->is_restoring)
        return;
    snapshot_need(snapshot, table->count < bucket_count(table) || grow(table) ? table : NULL);
    insert(table, handle);
    table->count++;
    handle->object->ids++;
}

static void save_handle(struct snapshot *snapshot, struct handle *handle) {
    snapshot_number(snapshot, true);
    handle_snapshot(snapshot, &handle);
}

static void save_table(struct snapshot *snapshot, const struct handle_table *table) {
    for (size_t i = 0; i < bucket_count(table); i++)
        for (struct handle *handle = table->buckets[i]; handle; handle = handle->next_in_bucket)
            if (handle->id && handle->object)
                save_handle(snapshot, handle);
    snapshot_number(snapshot, false);
    list_for_each(deferred, &table->client->work.deferred, struct deferred, in_client)
        if (deferred->run == release_handle)
            save_handle(snapshot, CONTAINER_OF(deferred, struct handle, release));
    snapshot_number(snapshot, false);
}

void handle_table_snapshot(struct snapshot *snapshot, struct handle_table *table) {
    SNAPSHOT(snapshot, table->last_id);
    SNAPSHOT(snapshot, table->addresses_taken);
    if (!snapshot->is_restoring) {
        save_table(snapshot, table);
        return;
    }
    struct handle *handle;
    while (snapshot_number(snapshot, false)) {
        handle_snapshot(snapshot, &handle);
        handle_table_restore(snapshot, table, handle);
    }
    while (snapshot_number(snapshot, false)) {
        handle_snapshot(snapshot, &handle);
        handle->waits++;
        sched_client_restore_deferred(table->client, &handle->release, release_handle);
    }
}
