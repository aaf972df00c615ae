/* Saves and restores a buffer, with its memory. */
#include "daemon/context/memory/heap_snapshot.h"
#include "daemon/context/session/buffer.h"
#include "daemon/context/session/loan.h"
#include "daemon/context/session/module.h"

static void variable_ref(struct snapshot *snapshot, struct buffer *buffer) {
    object_snapshot(snapshot, &buffer->module);
    if (!buffer->module)
        return;
    const struct variable *all = module_first_image((struct module *)buffer->module)->variables;
    buffer->variable =
        all + snapshot_number(snapshot, buffer->variable ? (size_t)(buffer->variable - all) : 0);
}

static char *start_of_memory(const struct buffer *buffer) {
    if (buffer->host)
        return buffer->host->device ? buffer->host->device : buffer->host->host;
    return buffer->block ? buffer->block->address : buffer->variable->address;
}

void *buffer_snapshot(struct snapshot *snapshot, void *object) {
    struct context *context = snapshot->owner;
    struct buffer *buffer = object ? object : object_restored(snapshot, buffer_new(context, 0));
    SNAPSHOT(snapshot, buffer->size);
    SNAPSHOT(snapshot, buffer->used);
    SNAPSHOT(snapshot, buffer->is_addressed);
    SNAPSHOT(snapshot, buffer->is_read_only);
    SNAPSHOT(snapshot, buffer->guard);
    SNAPSHOT(snapshot, buffer->guard_word);
    SNAPSHOT(snapshot, buffer->ended_id);
    SNAPSHOT(snapshot, buffer->ended_at);
    charge_snapshot(snapshot, &context->accounts, &buffer->charge);
    block_snapshot(snapshot, &context->heap, &context->accounts, &buffer->block);
    host_memory_snapshot(snapshot, &context->host_heap, &buffer->host, true);
    variable_ref(snapshot, buffer);
    object_snapshot(snapshot, &buffer->former);
    loan_snapshot_borrowed(snapshot, buffer);
    uint64_t old = snapshot_number(snapshot, (uintptr_t)buffer->address);
    size_t offset =
        snapshot_number(snapshot, object ? (size_t)(buffer->address - start_of_memory(buffer)) : 0);
    if (snapshot->is_restoring) {
        buffer_place(buffer, start_of_memory(buffer) + offset);
        buffer->has_moved = (uintptr_t)buffer->address != old;
    }
    return buffer;
}
