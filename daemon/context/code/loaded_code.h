/* A code object in the driver. A load waits for every running kernel, so code that has no variables
 * is loaded once for all the context's clients, and stays a while after the last has unloaded it.
 */
#pragma once

#include "daemon/context/memory/reaper.h"
#include "daemon/device/hip.h"
#include "daemon/ipc/internal.h"

struct code_cache {
    struct reaper *reaper;
    _Atomic uint32_t *has_heap; /* in the context's page */
    void *tree;                 /* of the code that can be shared, for tfind */
    struct list unused;         /* oldest first */
    size_t unused_size, unused_count;
};

struct loaded_code {
    wire_bytes key; /* the image itself, or the hash of the file that holds it */
    size_t size;    /* of the image */
    msgpack_zone *zone;
    const void *image; /* the worker's; NULL until it is taken out of its file */
    struct code_cache *cache;
    _Atomic(hipModule_t) handle; /* NULL until it is loaded */
    bool may_use_heap;           /* once it is */
    unsigned references;
    bool is_shared;
    struct list in_unused;
    struct deferred_free release;
};

void code_cache_init(struct code_cache *cache, struct reaper *reaper, _Atomic uint32_t *has_heap);

/* The program's code. If that is stateless, another client may have loaded it or be about to. */
struct loaded_code *loaded_code_get(struct code_cache *cache, const wire_program *program,
                                    struct error *error);
/* Both are for the worker's thread, and do nothing if that has been done. The first is for a
 * program that has left its image in `file`, and does not stall the device. */
bool loaded_code_unwrap(struct loaded_code *code, wire_bytes file, const char *arch,
                        struct error *error);
bool loaded_code_load(struct loaded_code *code, struct error *error);
/* Takes `charge`, which lasts until the driver has the memory back. */
void loaded_code_release(struct loaded_code *code, struct charge *charge);

/* Returns the image, which is saved once for all that share the code. */
wire_bytes loaded_code_snapshot(struct snapshot *snapshot, const struct loaded_code *code);
/* For a restore, in place of `loaded_code_unwrap`. */
bool loaded_code_set_image(struct loaded_code *code, wire_bytes image, struct error *error);
