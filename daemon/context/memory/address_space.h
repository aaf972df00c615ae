/* Chooses the addresses of clients' memory.
 *
 * Each client's mappings lie together in a range, and a new range starts in the middle of the
 * widest gap. With 1,000 clients the gaps are still about 60 GiB wide, so a wrong 32-bit index
 * faults instead of reaching a neighbour. The addresses are free in a successor too, since nothing
 * else in a context maps anything there. The worker's thread gives places back, so there is a lock.
 */
#pragma once

#include "daemon/ipc/snapshot.h"

#include <pthread.h>

struct address_space {
    pthread_mutex_t lock;
    struct list ranges; /* by address */
    uintptr_t centre;   /* where the first range starts */
};

/* The addresses of one mapping. */
struct place {
    struct list in_range;
    struct address_range *range;
    uintptr_t start;
    size_t size;
    bool is_used; /* false only during a restore */
};

/* A process with several devices uses all their addresses, so `region` tells devices apart. */
void address_space_init(struct address_space *space, size_t region);
/* NULL without room or memory. */
struct place *place_take(struct address_space *space, uint64_t owner, size_t size,
                         size_t alignment);
/* Gives a place to another owner, if it is alone in its range. */
bool place_give(struct place *place, uint64_t owner);
/* Takes NULL. */
void place_release(struct place *place);

/* It comes before any of its places. Those that nothing goes on to name are released. */
void address_space_snapshot(struct snapshot *snapshot, struct address_space *space);
void place_snapshot(struct snapshot *snapshot, struct place **place);
