#include "daemon/context/code/loaded_code.h"

#include "daemon/compiler/codeobj/code.h"
#include "proto/codec.h"

#include <elf.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

/* Unused code is charged to nobody, so little of it is kept. */
#define UNUSED_SIZE_LIMIT (8 * MIB)
#define UNUSED_COUNT_LIMIT 32

void code_cache_init(struct code_cache *cache, struct reaper *reaper, _Atomic uint32_t *has_heap) {
    *cache = (struct code_cache){.reaper = reaper, .has_heap = has_heap};
    list_init(&cache->unused);
}

static int compare(const void *a, const void *b) {
    const wire_bytes *left = &((const struct loaded_code *)a)->key;
    const wire_bytes *right = &((const struct loaded_code *)b)->key;
    if (left->size != right->size)
        return left->size < right->size ? -1 : 1;
    return a == b ? 0 : memcmp(left->data, right->data, left->size);
}

static void remove_from_unused(struct loaded_code *code) {
    list_remove(&code->in_unused);
    code->cache->unused_size -= code->size;
    code->cache->unused_count--;
}

/* The runtimes read code in place, so it must be aligned; text must end with a NUL. */
static const void *copy_aligned(msgpack_zone *zone, wire_bytes bytes) {
    char *copy = zone_reserve(zone, bytes.size + 1);
    if (copy)
        *(char *)mempcpy(copy, bytes.data, bytes.size) = '\0';
    return copy;
}

struct loaded_code *loaded_code_get(struct code_cache *cache, const wire_program *program,
                                    struct error *error) {
    wire_bytes key = program->is_unwrapped ? program->key : program->code;
    struct loaded_code **found =
        program->is_stateless ? tfind(&(struct loaded_code){key}, &cache->tree, compare) : NULL;
    if (found) {
        if ((*found)->references++ == 0)
            remove_from_unused(*found);
        return *found;
    }
    msgpack_zone *zone = msgpack_zone_new(KIB);
    struct loaded_code *code = zone ? zone_reserve(zone, sizeof *code) : NULL;
    if (!code || !(key.data = copy_aligned(zone, key))) {
        msgpack_zone_free(zone);
        error_set_no_memory(error);
        return NULL;
    }
    *code = (struct loaded_code){key,   program->is_unwrapped ? program->code_size : key.size,
                                 zone,  program->is_unwrapped ? NULL : key.data,
                                 cache, .references = 1};
    /* At once, so that processes that start together load it once. */
    code->is_shared = program->is_stateless && tsearch(code, &cache->tree, compare);
    return code;
}

bool loaded_code_unwrap(struct loaded_code *code, wire_bytes file, const char *arch,
                        struct error *error) {
    wire_bytes image = file;
    if (code->image)
        return true;
    if (!code_unwrap(&image, arch, code->zone, error))
        return false;
    if (image.size < code->size)
        return fail(error, STATUS_INVALID_CODE, "the code is shorter than its description says");
    image.size = code->size; /* without a trailer */
    bool is_expanded = (uintptr_t)image.data - (uintptr_t)file.data > file.size;
    bool is_elf = image.size >= SELFMAG && memcmp(image.data, ELFMAG, SELFMAG) == 0;
    code->image = is_expanded && is_elf ? image.data : copy_aligned(code->zone, image);
    return code->image || fail_no_memory(error);
}

/* By the function that it imports, or on AMD by the parameter that leads to the heap. A false alarm
 * only costs the next run a new context. */
static bool may_use_heap(const struct loaded_code *code) {
    return memmem(code->image, code->size, "malloc", strlen("malloc")) ||
           memmem(code->image, code->size, "hidden_heap", strlen("hidden_heap"));
}

bool loaded_code_load(struct loaded_code *code, struct error *error) {
    hipModule_t handle;
    if (code->handle)
        return true;
    if (!hip_check(hip.hipModuleLoadData(&handle, code->image), "the device does not load the code",
                   error))
        return false;
    code->may_use_heap = may_use_heap(code);
    code->handle = handle;
    if (code->may_use_heap)
        *code->cache->has_heap = true;
    return true;
}

static void destroy(struct deferred_free *release) {
    struct loaded_code *code = CONTAINER_OF(release, struct loaded_code, release);
    if (code->handle)
        hip.hipModuleUnload(code->handle);
    msgpack_zone_free(code->zone);
}

static void unload(struct loaded_code *code) {
    if (code->is_shared)
        tdelete(code, &code->cache->tree, compare);
    if (code->handle)
        reaper_add(code->cache->reaper, &code->release, code->size, destroy);
    else
        destroy(&code->release);
}

/* Its last user pays for what it pushes out, until that is unloaded. */
static void keep(struct loaded_code *code, struct charge *charge) {
    list_append(&code->cache->unused, &code->in_unused);
    code->cache->unused_size += code->size;
    code->cache->unused_count++;
    while (code->cache->unused_size > UNUSED_SIZE_LIMIT ||
           code->cache->unused_count > UNUSED_COUNT_LIMIT) {
        struct loaded_code *oldest =
            list_first(&code->cache->unused, struct loaded_code, in_unused);
        remove_from_unused(oldest);
        oldest->release.charge = charge_move(charge);
        unload(oldest);
    }
}

void loaded_code_release(struct loaded_code *code, struct charge *charge) {
    bool is_last = --code->references == 0;
    if (is_last && !code->handle) {
        unload(code);
    } else if (is_last && code->is_shared && code->size <= UNUSED_SIZE_LIMIT) {
        keep(code, charge);
    } else if (is_last) {
        code->release.charge = charge_move(charge);
        unload(code);
    }
    charge_release(charge);
}

wire_bytes loaded_code_snapshot(struct snapshot *snapshot, const struct loaded_code *code) {
    if (!snapshot->is_restoring) {
        if (snapshot_ref(snapshot, &code))
            snapshot_span(snapshot, code->image, code->size);
        return (wire_bytes){0};
    }
    wire_bytes *image;
    if (snapshot_ref(snapshot, &image)) {
        image = snapshot_add(snapshot, malloc(sizeof *image), free);
        *image = snapshot_span(snapshot, NULL, 0);
    }
    return *(wire_bytes *)snapshot_need(snapshot, image);
}

bool loaded_code_set_image(struct loaded_code *code, wire_bytes image, struct error *error) {
    return code->image || (code->image = copy_aligned(code->zone, image)) || fail_no_memory(error);
}
