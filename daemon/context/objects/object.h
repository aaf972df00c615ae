/* What every thing with an id starts with. It lives while anything refers to it. */
#pragma once

#include "proto/macros.h"

struct object;

struct object_type {
    const char *name;
    void (*destroy)(struct object *object);
};

struct object {
    const struct object_type *type;
    unsigned references;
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
