#include "daemon/context/objects/holds.h"

static size_t count_of(const struct holds *holds) {
    return bytes_size(&holds->objects) / sizeof(struct object *);
}

static struct object **objects_of(const struct holds *holds) {
    return (void *)bytes_data(&holds->objects);
}

bool holds_add(struct holds *holds, struct object *object, struct error *error) {
    if (!bytes_reserve(&holds->objects, sizeof(struct object *)))
        return fail_no_memory(error);
    bytes_append(&holds->objects, &object, sizeof(struct object *));
    object_retain(object);
    return true;
}

bool holds_add_all(struct holds *holds, const struct holds *others, struct error *error) {
    for (size_t i = 0; i < count_of(others); i++)
        if (!holds_add(holds, objects_of(others)[i], error))
            return false;
    return true;
}

void holds_clear(struct holds *holds) {
    for (size_t i = 0; i < count_of(holds); i++)
        object_release(objects_of(holds)[i]);
    bytes_clear(&holds->objects);
}
