#include "client/hip/memory/address_space.h"

#include "client/hip/core/fork.h"
#include "util/macros.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

/* Reserving in large steps, and for good, spares most allocations a system call. It also keeps the
 * number of mappings low, of which Linux allows about 65,000. */
#define GRANULE (2 * MIB)
#define RESERVATION (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

/* Linux puts neither programs, nor libraries, nor stacks here. */
#define PINNED_REGION_START ((uint64_t)0x300000000000)
#define PINNED_REGION_SIZE ((uint64_t)0x1f0000000000)
/* A process goes round in one part of it, so that its reservations stay within bounds. */
#define PINNED_WINDOW (1024 * GIB)
#define SUGGESTIONS 4

static struct {
    pthread_mutex_t lock;
    void *reserved, *claimed;
    uint64_t window, used;
} space = {PTHREAD_MUTEX_INITIALIZER};

HOLD_ACROSS_FORK(space.lock)

static void lock(void) {
    pthread_mutex_lock(&space.lock);
}

static void unlock(void) {
    pthread_mutex_unlock(&space.lock);
}

size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static bool note_reserved(char *start, size_t size) {
    struct range *below = range_tree_find(&space.reserved, start - 1, 1);
    struct range *above = range_tree_find(&space.reserved, start + size, 1);
    if (below) {
        below->size += size;
        return true;
    }
    if (above) {
        *above = (struct range){start, size + above->size};
        return true;
    }
    struct range *range = malloc(sizeof *range);
    if (range)
        *range = (struct range){start, size};
    if (range && range_tree_add(&space.reserved, range))
        return true;
    free(range);
    return false;
}

/* Without MAP_FIXED, Linux takes the address only if it is free and leaves the stack some room. */
static bool reserve_gap(char *start, size_t size) {
    void *mapping = mmap(start, size, PROT_NONE, RESERVATION, -1, 0);
    if (mapping == start && note_reserved(start, size))
        return true;
    if (mapping != MAP_FAILED)
        munmap(mapping, size);
    return false;
}

static bool reserve(char *start, char *end) {
    while (start < end) {
        const struct range *known = range_tree_find(&space.reserved, start, (size_t)(end - start));
        if (!known)
            return reserve_gap(start, (size_t)(end - start));
        char *after = known->start + known->size;
        if (start < known->start && !reserve(start, known->start))
            return false;
        start = after;
    }
    return true;
}

static bool reserve_in_steps(const struct range *range, size_t step) {
    uintptr_t start = (uintptr_t)range->start;
    return reserve((char *)(start / step * step), (char *)ROUND_UP(start + range->size, step));
}

bool address_space_claim(struct range *range) {
    lock();
    bool ok = (reserve_in_steps(range, GRANULE) || reserve_in_steps(range, page_size())) &&
              range_tree_add(&space.claimed, range);
    unlock();
    return ok;
}

bool address_space_claim_any(struct range *range) {
    size_t size = ROUND_UP(range->size, page_size());
    lock();
    range->start = mmap(NULL, size, PROT_NONE, RESERVATION, -1, 0);
    bool ok = range->start != MAP_FAILED && note_reserved(range->start, size) &&
              range_tree_add(&space.claimed, range);
    unlock();
    return ok;
}

void address_space_unclaim(struct range *range) {
    lock();
    range_tree_remove(&space.claimed, range);
    unlock();
}

bool address_space_map(const struct range *range, int fd, off_t offset) {
    if (mmap(range->start, range->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
             offset) != MAP_FAILED)
        return true;
    address_space_unmap(range);
    return false;
}

void address_space_unmap(const struct range *range) {
    if (mmap(range->start, range->size, PROT_NONE, RESERVATION | MAP_FIXED, -1, 0) == MAP_FAILED)
        mprotect(range->start, range->size, PROT_NONE);
}

bool address_space_is_reserved(const void *address) {
    lock();
    bool found = range_tree_find(&space.reserved, address, 1);
    unlock();
    return found;
}

uint64_t address_space_suggest(size_t size, size_t attempt) {
    if (attempt >= SUGGESTIONS)
        return 0;
    lock();
    if (!space.window) {
        uint64_t random;
        if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random)
            random = (uint64_t)getpid() * GIB;
        space.window = PINNED_REGION_START + random % PINNED_REGION_SIZE / GRANULE * GRANULE;
    }
    /* The gap has room for the guards of a checked connection, and makes most overruns fault. */
    size = ROUND_UP(MIN(size, PINNED_WINDOW), GRANULE) + GRANULE;
    if (space.used + size > PINNED_WINDOW)
        space.used = 0;
    uint64_t address = space.window + space.used;
    space.used += size;
    unlock();
    return address;
}
