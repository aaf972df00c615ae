#include "daemon/context/memory/layout.h"

#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TIB (1024 * GIB)
/* With the most randomness that x86 allows, a process's mappings start above this. */
#define CEILING (112 * TIB)
/* Each is larger than a card's memory, and all lie above AddressSanitizer's heap. */
#define REGION_SIZE (512 * GIB)
#define RANDOM_RANGE (64 * GIB)

/* Takes no memory, and returns 0 if it fails. Sanitizers and emulators need not hear of it. */
static uintptr_t reserve(size_t size) {
    long address = syscall(SYS_mmap, 0L, size, (long)PROT_NONE,
                           (long)(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE), -1L, 0L);
    return address == -1 ? 0 : (uintptr_t)address;
}

static void release(uintptr_t address, size_t size) {
    if (address)
        syscall(SYS_munmap, address, size);
}

/* Where the next large mapping would go; 0 unless the one after it would go lower. */
static uintptr_t next_address(void) {
    uintptr_t first = reserve(GIB), second = reserve(GIB);
    release(first, GIB);
    release(second, GIB);
    return second && second < first ? first : 0;
}

static bool has_address_space_to_spare(void) {
#ifdef __SANITIZE_THREAD__
    /* It leaves a program only the usual regions. */
    return false;
#else
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
#endif
}

size_t layout_region(const struct device_spec *spec) {
    size_t region = (size_t)spec->index;
    for (const char *letter = spec->backend->kind; *letter; letter++)
        region += (size_t)*letter;
    return region % LAYOUT_REGION_COUNT;
}

void layout_move_mappings(const struct device_spec *spec) {
    uintptr_t next = has_address_space_to_spare() ? next_address() : 0;
    if (next < LAYOUT_REGION_COUNT * REGION_SIZE + 4 * TIB)
        return;
    size_t random = 0;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0)
        random = 0;
    uintptr_t floor = MIN(CEILING, next / TIB * TIB - 2 * TIB) - layout_region(spec) * REGION_SIZE -
                      random % RANDOM_RANGE;

    /* Linux takes the highest gap that fits, so this fills every gap above the floor. */
    for (size_t size = TIB; size >= (size_t)sysconf(_SC_PAGESIZE); size /= 2) {
        uintptr_t address;
        while ((address = reserve(size)) >= floor)
            continue;
        release(address, size);
    }
}
