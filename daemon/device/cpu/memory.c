#include "daemon/device/cpu/cpu.h"

#include "daemon/device/exportable.h"
#include "util/descriptor.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE (2 * MIB)

static _Atomic size_t allocated;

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

/* The kernel would promise any amount, and kill a process when it is used. */
static char *map(char *address, size_t size, int protection, int flags, int fd) {
    if (size > total_memory() - MIN(allocated, total_memory()))
        return NULL;
    char *mapping = mmap(address, size, protection, flags, fd, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    allocated += size;
    if (size > HUGE_PAGE)
        madvise(mapping, size, MADV_HUGEPAGE);
    return mapping;
}

static void unmap(char *address, size_t size) {
    allocated -= size;
    munmap(address, size);
}

/* A page in front holds the size. Read-only, it also catches writes before the start. */
static hipError_t allocate(void **address, size_t size) {
    size += page_size();
    char *mapping = map(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (!mapping)
        return hipErrorOutOfMemory;
    memcpy(mapping, &size, sizeof size);
    mprotect(mapping, page_size(), PROT_READ);
    *address = mapping + page_size();
    return hipSuccess;
}

static hipError_t release(void *address) {
    char *mapping = (char *)address - page_size();
    size_t size;
    memcpy(&size, mapping, sizeof size);
    unmap(mapping, size);
    return hipSuccess;
}

static hipError_t import(char *address, size_t size, int fd, bool read_only) {
    char *mapping =
        map(address, size, read_only ? PROT_READ : PROT_READ | PROT_WRITE, MAP_SHARED, fd);
    if (mapping && mapping != address)
        unmap(mapping, size);
    return mapping == address ? hipSuccess : mapping ? hipErrorInvalidValue : hipErrorOutOfMemory;
}

/* Whoever gets the descriptor must not be able to take pages from under a mapping. */
static hipError_t create(char *address, size_t size, int *fd) {
    SCOPED_FD file = memfd_create("gpud-device", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0 || ftruncate(file, (off_t)size) < 0 ||
        fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
        return hipErrorOutOfMemory;
    hipError_t result = import(address, size, file, false);
    if (result == hipSuccess)
        *fd = fd_take(&file);
    return result;
}

static hipError_t protect(char *address, size_t size, int fd) {
    (void)fd;
    return mprotect(address, size, PROT_READ) == 0 ? hipSuccess : hipErrorOutOfMemory;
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
    static const struct exportable_ops exportable = {create, import, protect, unmap, true};
    /* Lets tests stand in for a driver that cannot export memory. */
    hip.exportable = getenv("GPUD_CPU_NO_EXPORT") ? NULL : &exportable;
    hip.hipMemGetInfo = get_info;
    hip.hipMalloc = allocate;
    hip.hipFree = release;
    hip.hipHostRegister = host_register;
    hip.hipHostUnregister = host_unregister;
    hip.hipHostGetDevicePointer = host_address;
}
