#include "daemon/context/memory/host.h"

#include "daemon/device/hip.h"
#include "proto/descriptor.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

static _Atomic size_t total_size;

static bool map(struct host_memory *memory, enum host_access access, struct error *error) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    if (access != HOST_PRIVATE) {
        flags = MAP_SHARED;
        memory->fd = memfd_create("gpud", MFD_CLOEXEC | MFD_ALLOW_SEALING);
        if (memory->fd < 0 || ftruncate(memory->fd, (off_t)memory->size) < 0)
            return fail_errno(error, "cannot create shared memory");
    }
    void *host = mmap(NULL, memory->size, PROT_READ | PROT_WRITE, flags, memory->fd, 0);
    if (host == MAP_FAILED)
        return fail_errno(error, "cannot map %zu bytes", memory->size);
    memory->host = host;

    /* Touching a mapping that a client has shrunk would be a SIGBUS. */
    int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL |
                (access == HOST_CLIENT_READS ? F_SEAL_FUTURE_WRITE : 0);
    if (access == HOST_PRIVATE || fcntl(memory->fd, F_ADD_SEALS, seals) == 0)
        return true;
    return fail_errno(error, "cannot seal shared memory");
}

struct host_memory *host_memory_new(size_t size, enum host_access access, struct error *error) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t installed = (size_t)sysconf(_SC_PHYS_PAGES) * page;
    size_t left = installed - MIN(total_size, installed);
    if (size > left) {
        error_set(error, STATUS_OUT_OF_MEMORY,
                  "%zu bytes of host memory are more than the %zu left", size, left);
        return NULL;
    }
    struct host_memory *memory = malloc(sizeof *memory);
    if (!memory) {
        error_set_no_memory(error);
        return NULL;
    }
    *memory = (struct host_memory){.fd = -1, .size = ROUND_UP(MAX(size, 1), page)};
    total_size += memory->size;
    if (map(memory, access, error))
        return memory;
    host_memory_release(memory);
    return NULL;
}

bool host_memory_pin(struct host_memory *memory, struct error *error) {
    if (!hip_check(hip.hipHostRegister(memory->host, memory->size, hipHostRegisterMapped),
                   "cannot pin host memory", error))
        return false;
    void *device;
    if (!hip_check(hip.hipHostGetDevicePointer(&device, memory->host, 0),
                   "cannot map host memory into the device", error)) {
        hip.hipHostUnregister(memory->host);
        return false;
    }
    memory->device = device;
    return true;
}

static void destroy(struct chore *chore) {
    struct host_memory *memory = CONTAINER_OF(chore, struct host_memory, release);
    if (memory->device)
        hip.hipHostUnregister(memory->host);
    if (memory->host)
        munmap(memory->host, memory->size);
    total_size -= memory->size;
    free(memory);
}

void host_memory_release(struct host_memory *memory) {
    if (!memory)
        return;
    fd_close(&memory->fd);
    if (memory->device)
        reaper_add(&memory->release, memory->size, destroy);
    else
        destroy(&memory->release);
}
