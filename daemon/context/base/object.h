/* The reference count that buffers, modules, events and the like start with. */
#pragma once

#include "daemon/ipc/snapshot.h"
#include "util/macros.h"

#include <stdbool.h>

struct object;
struct handle;

struct object_type {
    const char *name;
    void (*destroy)(struct object *object);
    void (*on_id_ended)(struct object *object, const struct handle *handle); /* optional */
    /* Whether it may be released before its client's queued work has ended. Optional. */
    bool (*needs_no_wait)(const struct object *object);
    /* Gets NULL while restoring, and then creates the object with `object_restored`. */
    void *(*snapshot)(struct snapshot *snapshot, void *object);
};

struct object {
    const struct object_type *type;
    unsigned references;
    unsigned ids;        /* in all clients */
    struct share *share; /* NULL unless it is published */
};

static inline struct object object_new(const struct object_type *type) {
    return (struct object){type, 1};
}

static inline void object_retain(struct object *object) {
    object->references++;
}

static inline void object_release(struct object *object) {
    if (object && --object->references == 0)
        object->type->destroy(object);
}

/* For a pointer to an object of any type, or to NULL. `pointer` is its own address. A restored one
 * holds a reference. */
void object_snapshot(struct snapshot *snapshot, void *pointer);
/* The same for a pointer that holds none. */
void object_snapshot_unowned(struct snapshot *snapshot, void *pointer);
/* Takes a new object's first reference until the restore ends, and returns the object. */
void *object_restored(struct snapshot *snapshot, void *object);
