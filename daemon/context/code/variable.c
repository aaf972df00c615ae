#include "daemon/context/code/variable.h"

#include "daemon/context/memory/chunk.h"

#include <stdlib.h>
#include <string.h>

/* A larger variable is taken to have no addresses in its initializer. */
#define SEARCHED_SIZE (16 * MIB)
#define WORD sizeof(uint64_t)

static bool may_be_address(const char *word) {
    uint64_t value;
    memcpy(&value, word, WORD);
    return value >> 32 != 0 && value >> 48 == 0;
}

static bool read_into(char **copy, const struct variable *variable, hipStream_t stream,
                      struct error *error) {
    return (*copy || (*copy = malloc(variable->size)) || fail_no_memory(error)) &&
           device_copy(*copy, variable->address, variable->size, stream, error);
}

bool variable_note_pointers(struct variable *variable, hipStream_t stream, struct error *error) {
    if (!variable->address || variable->size < WORD || variable->size > SEARCHED_SIZE)
        return true;
    if (!read_into(&variable->initial, variable, stream, error))
        return false;
    for (size_t at = 0; at + WORD <= variable->size; at += WORD)
        if (may_be_address(variable->initial + at))
            return true;
    free(variable->initial);
    variable->initial = NULL;
    return true;
}

bool variable_take_copy(struct variable *variable, hipStream_t stream, struct error *error) {
    return !variable->address || !variable->size ||
           read_into(&variable->copy, variable, stream, error);
}

bool variable_apply_copy(const struct variable *variable, hipStream_t stream, struct error *error) {
    return !variable->copy ||
           device_copy(variable->address, variable->copy, variable->size, stream, error);
}

void variable_clear(struct variable *variable) {
    free(variable->copy);
    free(variable->initial);
}

/* A word that still has its initial value gets this process's. */
static void restore_copy(struct snapshot *snapshot, struct variable *variable, const char *copy,
                         const char *old_initial) {
    variable->copy = memcpy(snapshot_allocate(snapshot, variable->size), copy, variable->size);
    for (size_t at = 0; at + WORD <= variable->size; at += WORD) {
        if (old_initial && variable->initial && memcmp(copy + at, old_initial + at, WORD) == 0)
            memcpy(variable->copy + at, variable->initial + at, WORD);
        else if (may_be_address(copy + at))
            snapshot_note_address(snapshot, variable->copy + at);
    }
}

void variable_snapshot(struct snapshot *snapshot, struct variable *variable, bool has_copy) {
    size_t size = has_copy && variable->copy ? variable->size : 0;
    uint64_t old = snapshot_number(snapshot, (uintptr_t)variable->address);
    wire_bytes copy = snapshot_span(snapshot, size ? variable->copy : NULL, size);
    SNAPSHOT(snapshot, variable->is_looked_up);
    bool needs_initial = variable->initial && (size > 0 || variable->is_looked_up);
    wire_bytes initial =
        snapshot_span(snapshot, variable->initial, needs_initial ? variable->size : 0);
    if (!snapshot->is_restoring || !variable->address)
        return;
    variable->had_other_initial = variable->initial && initial.size == variable->size &&
                                  memcmp(initial.data, variable->initial, initial.size) != 0;
    snapshot_note_move(snapshot, old, (uintptr_t)variable->address, variable->size);
    if (copy.size > 0 && copy.size == variable->size)
        restore_copy(snapshot, variable, copy.data, initial.size ? initial.data : NULL);
}
