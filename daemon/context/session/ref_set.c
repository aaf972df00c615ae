#include "daemon/context/session/ref_set.h"

static size_t count_of(const struct ref_set *refs) {
    return bytes_size(&refs->objects) / sizeof(struct object *);
}

static struct object **objects_of(const struct ref_set *refs) {
    return (void *)bytes_data(&refs->objects);
}

bool ref_set_add(struct ref_set *refs, struct object *object, struct error *error) {
    if (!bytes_reserve(&refs->objects, sizeof(struct object *)))
        return fail_no_memory(error);
    bytes_append(&refs->objects, &object, sizeof(struct object *));
    object_retain(object);
    return true;
}

bool ref_set_add_all(struct ref_set *refs, const struct ref_set *others, struct error *error) {
    for (size_t i = 0; i < count_of(others); i++)
        if (!ref_set_add(refs, objects_of(others)[i], error))
            return false;
    return true;
}

void ref_set_clear(struct ref_set *refs) {
    for (size_t i = 0; i < count_of(refs); i++)
        object_release(objects_of(refs)[i]);
    bytes_clear(&refs->objects);
}

void ref_set_snapshot(struct snapshot *snapshot, struct ref_set *refs) {
    size_t count = snapshot_number(snapshot, count_of(refs));
    if (snapshot->is_restoring && count > 0) {
        snapshot_need(snapshot, bytes_reserve(&refs->objects, count * sizeof(struct object *)));
        bytes_commit(&refs->objects, count * sizeof(struct object *));
    }
    for (size_t i = 0; i < count; i++)
        object_snapshot(snapshot, &objects_of(refs)[i]);
}
