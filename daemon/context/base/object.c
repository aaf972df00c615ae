#include "daemon/context/base/object.h"

#include <string.h>

static void release(void *object) {
    object_release(object);
}

void *object_restored(struct snapshot *snapshot, void *object) {
    return snapshot_add(snapshot, object, release);
}

static struct object *object_at(const void *pointer) {
    void *object;
    memcpy(&object, pointer, sizeof object);
    return object;
}

void object_snapshot_unowned(struct snapshot *snapshot, void *pointer) {
    if (!snapshot_ref(snapshot, pointer))
        return;
    const struct object_type *type = snapshot->is_restoring ? NULL : object_at(pointer)->type;
    snapshot_constant(snapshot, &type);
    void *object = type->snapshot(snapshot, object_at(pointer));
    if (snapshot->is_restoring)
        memcpy(pointer, &object, sizeof object);
}

void object_snapshot(struct snapshot *snapshot, void *pointer) {
    object_snapshot_unowned(snapshot, pointer);
    if (snapshot->is_restoring && object_at(pointer))
        object_retain(object_at(pointer));
}
