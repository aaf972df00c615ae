/* References that keep objects alive beyond their ids. Zeroed, it is empty. */
#pragma once

#include "daemon/context/base/object.h"
#include "util/bytes.h"

struct ref_set {
    struct bytes objects;
};

bool ref_set_add(struct ref_set *refs, struct object *object, struct error *error);
bool ref_set_add_all(struct ref_set *refs, const struct ref_set *others, struct error *error);
void ref_set_clear(struct ref_set *refs);
void ref_set_snapshot(struct snapshot *snapshot, struct ref_set *refs);
