#include "daemon/device/cpu/cpu.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A guard splits a mapping in two, and Linux allows a process about 65,000. */
#define GUARDED_BLOCKS 4096
#define HUGE_PAGE (2 * MIB)

static _Atomic size_t allocated, blocks;

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t total_memory(void) {
    return (size_t)sysconf(_SC_PHYS_PAGES) * page_size();
}

static hipError_t get_info(size_t *free, size_t *total) {
    static const char key[] = "MemAvailable:";
    SCOPED_BYTES(info);
    SCOPED_ERROR(error);
    bytes_read_file(&info, "/proc/meminfo", MIB, &error);
    const char *line = strstr(bytes_text(&info), key);
    *total = total_memory();
    *free = line ? strtoul(line + strlen(key), NULL, 10) * KIB : *total;
    return hipSuccess;
}

/* The size is kept in a page in front. Read-only, that also catches writes before the start. */
static hipError_t allocate(void **address, size_t size) {
    /* The kernel would promise any amount, and kill a process when it is used. */
    if (size > total_memory() - MIN(allocated, total_memory()))
        return hipErrorOutOfMemory;
    char *mapping =
        mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return hipErrorOutOfMemory;
    memcpy(mapping, &size, sizeof size);
    if (size >= HUGE_PAGE)
        madvise(mapping, page_size() + size, MADV_HUGEPAGE);
    if (blocks++ < GUARDED_BLOCKS)
        mprotect(mapping, page_size(), PROT_READ);
    allocated += size;
    *address = mapping + page_size();
    return hipSuccess;
}

static hipError_t release(void *address) {
    char *mapping = (char *)address - page_size();
    size_t size;
    memcpy(&size, mapping, sizeof size);
    allocated -= size;
    blocks--;
    return munmap(mapping, page_size() + size) == 0 ? hipSuccess : hipErrorInvalidValue;
}

/* Kernels reach all of the process's memory as it is. */
static hipError_t host_register(void *host, size_t size, unsigned flags) {
    (void)flags;
    /* Lets tests stand in for a driver that cannot lock memory. */
    if (getenv("GPUD_CPU_NO_PINNING"))
        return hipErrorOutOfMemory;
    return host && size ? hipSuccess : hipErrorInvalidValue;
}

static hipError_t host_unregister(void *host) {
    return host ? hipSuccess : hipErrorInvalidValue;
}

static hipError_t host_address(void **address, void *host, unsigned flags) {
    (void)flags;
    *address = host;
    return hipSuccess;
}

void cpu_memory_install(void) {
    hip.hipMemGetInfo = get_info;
    hip.hipMalloc = allocate;
    hip.hipFree = release;
    hip.hipHostRegister = host_register;
    hip.hipHostUnregister = host_unregister;
    hip.hipHostGetDevicePointer = host_address;
}
