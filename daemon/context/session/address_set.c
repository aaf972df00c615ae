#include "daemon/context/session/address_set.h"

#include "daemon/context/session/session.h"

#include <stdlib.h>
#include <string.h>

struct address_set {
    struct object object;
    struct handle_table *table;
    struct list in_table;
    uint64_t last_address;
    struct handle *freed; /* a skew heap, the latest address on top */
};

static struct handle *merge(struct handle *a, struct handle *b) {
    struct handle *root = NULL, **link = &root;
    while (a && b) {
        struct handle *top = a->addressed_at > b->addressed_at ? a : b;
        b = top == a ? b : a;
        a = top->heap[1];
        top->heap[1] = top->heap[0];
        *link = top;
        link = &top->heap[0];
    }
    *link = a ? a : b;
    return root;
}

static void destroy(struct object *object) {
    struct address_set *set = (struct address_set *)object;
    struct address_set *older = list_item(&set->table->address_sets, set->in_table.previous,
                                          offsetof(struct address_set, in_table));
    list_remove(&set->in_table);
    while (set->freed && (!older || set->freed->addressed_at > older->last_address)) {
        struct handle *handle = set->freed;
        set->freed = merge(handle->heap[0], handle->heap[1]);
        handle_release(handle);
    }
    if (older)
        older->freed = merge(older->freed, set->freed);
    free(set);
}

static void *snapshot_set(struct snapshot *snapshot, void *object);

static const struct object_type address_set_type = {"address set", destroy,
                                                    .snapshot = snapshot_set};
SNAPSHOT_CONSTANT(address_set_type);

void address_note_taken(struct handle_table *table, uint64_t buffer_id) {
    struct handle *handle = handle_table_lookup(table, buffer_id);
    if (!handle->addressed_at)
        handle->addressed_at = ++table->addresses_taken;
}

bool address_set_hold(struct handle_table *table, struct ref_set *refs, struct error *error) {
    if (table->addresses_taken == 0)
        return true;
    struct address_set *set = malloc(sizeof *set);
    if (!set)
        return fail_no_memory(error);
    *set = (struct address_set){object_new(&address_set_type), table,
                                .last_address = table->addresses_taken};
    list_append(&table->address_sets, &set->in_table);
    bool ok = ref_set_add(refs, &set->object, error);
    object_release(&set->object);
    return ok;
}

bool address_sets_take(struct handle_table *table, struct handle *handle) {
    struct address_set *newest = list_last(&table->address_sets, struct address_set, in_table);
    if (!handle->addressed_at || !newest || newest->last_address < handle->addressed_at)
        return false;
    newest->freed = merge(newest->freed, handle);
    return true;
}

static void *snapshot_set(struct snapshot *snapshot, void *object) {
    struct address_set *set = object;
    if (!set) {
        set = object_restored(snapshot, calloc(1, sizeof *set));
        set->object = object_new(&address_set_type);
    }
    SNAPSHOT(snapshot, set->last_address);
    return set;
}

static void save_freed(struct snapshot *snapshot, struct handle *top) {
    SCOPED_BYTES(stack);
    bytes_append(&stack, &top, sizeof(void *));
    for (struct handle *handle; bytes_size(&stack) > 0;) {
        memcpy(&handle, bytes_data(&stack), sizeof(void *));
        bytes_consume(&stack, sizeof(void *));
        if (handle) {
            bytes_append(&stack, handle->heap, sizeof handle->heap);
            handle_snapshot(snapshot, &handle);
        }
        snapshot_need(snapshot, stack.failed ? NULL : &stack);
    }
    handle_snapshot(snapshot, &(struct handle *){NULL});
}

void address_sets_snapshot(struct snapshot *snapshot, struct session *session) {
    struct handle_table *table = &session->handles;
    snapshot_for_each(snapshot, set, &table->address_sets, struct address_set, in_table) {
        object_snapshot_unowned(snapshot, &set);
        if (!snapshot->is_restoring) {
            save_freed(snapshot, set->freed);
            continue;
        }
        set->table = table;
        list_append(&table->address_sets, &set->in_table);
        for (struct handle *handle; handle_snapshot(snapshot, &handle), handle;) {
            handle->waits++;
            set->freed = merge(set->freed, handle);
        }
    }
}
