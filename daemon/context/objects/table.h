/* A client's ids. */
#pragma once

#include "daemon/context/objects/object.h"
#include "daemon/context/sched/tenant.h"
#include "proto/error.h"

struct handle {
    struct handle *next_in_bucket;
    uint64_t id;
    struct object *object; /* NULL while it is being created */
    struct deferred release;
};

struct table {
    struct tenant *tenant;
    struct handle **buckets;
    unsigned bucket_bits;
    size_t count;
    uint64_t last_id;
};

/* Takes a new id. Its object is set later, and the handle then owns one reference. */
struct handle *table_reserve(struct table *table, uint64_t id, struct error *error);
struct handle *table_find(const struct table *table, uint64_t id, const struct object_type *type,
                          struct error *error);
/* The object, which starts with its `struct object`; or NULL. */
void *table_get(const struct table *table, uint64_t id, const struct object_type *type,
                struct error *error);

/* The id ends now. The object is released after the tenant's earlier work, because a kernel can
 * reach it through an address that the daemon never saw. */
void table_remove(struct table *table, struct handle *handle);
bool table_remove_id(struct table *table, uint64_t id, const struct object_type *type,
                     struct error *error);
void table_clear(struct table *table);
