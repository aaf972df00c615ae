/* Host memory that the device, and perhaps a client, maps too. */
#pragma once

#include "daemon/context/memory/address_space.h"
#include "daemon/context/memory/reaper.h"

#include <stdatomic.h>

enum host_access {
    HOST_PRIVATE,
    HOST_SHARED,
};

/* The worker's thread allocates from it too. */
struct host_heap {
    struct reaper *reaper;
    struct address_space *addresses;
    long numa_node; /* the device's; -1 if it is unknown, or the admin has set a memory policy */
    _Atomic size_t size;
    _Atomic bool has_warned;
};

struct host_memory {
    struct deferred_free release;
    struct host_heap *heap;
    int fd;
    size_t offset; /* in that file */
    bool imported; /* the pages are a client's */
    size_t size;
    char *host;
    char *device;        /* NULL until it is pinned */
    struct place *place; /* NULL unless its addresses are in a client's range */
    char *alias;         /* once it is released: a mapping that the driver has never seen */
};

/* `pci_address` is the device's, or NULL. */
void host_heap_init(struct host_heap *heap, struct reaper *reaper, struct address_space *addresses,
                    const char *pci_address);
size_t host_memory_installed(void);

/* It reads as zeros, and a client can never resize it. */
struct host_memory *host_memory_new(struct host_heap *heap, size_t size, enum host_access access,
                                    struct error *error);
/* What a client may ask of a host buffer. Zeroed, it is new memory at any address. */
struct host_source {
    uint64_t address; /* taken if it is free */
    bool imported;
    int fd; /* if so: a memfd that `host_source_check` has passed; not owned */
    size_t offset;
    uint64_t owner; /* of the range that it goes into, unless it asks for an address */
};

/* Whether a client's file can be mapped with no risk of a SIGBUS, and without our taking pages that
 * the client could then keep. */
bool host_source_check(const struct host_source *source, size_t size, struct error *error);
/* For a client's buffer. */
struct host_memory *host_memory_new_from(struct host_heap *heap, size_t size,
                                         const struct host_source *source, struct error *error);
/* Prefers the device's NUMA node for pages that are not touched yet, as hipHostMalloc does. From
 * another node, each copy would also cross the link between the processors. */
void host_memory_place_near_device(const struct host_memory *memory);
/* This can block. */
bool host_memory_pin(struct host_memory *memory, struct error *error);
/* The same where work can go on without; the first failure is logged. */
void host_memory_try_pin(struct host_memory *memory);
/* Takes NULL. */
void host_memory_release(struct host_memory *memory);

/* For shared memory, or NULL. With `keeps_address` it is pinned, at its old address if
 * that can be had. */
void host_memory_snapshot(struct snapshot *snapshot, struct host_heap *heap,
                          struct host_memory **pointer, bool keeps_address);
