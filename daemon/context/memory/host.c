#include "daemon/context/memory/host.h"

#include "daemon/device/hip.h"
#include "daemon/ipc/log.h"
#include "daemon/ipc/shared_memory.h"
#include "util/bytes.h"
#include "util/descriptor.h"
#include "util/text.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/mempolicy.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#define NODE_LIMIT 1024L
/* A null pointer with any 32-bit index should still fault. */
#define LOWEST_ADDRESS (64 * GIB)

static long numa_node_of(const char *pci_address) {
    int policy = -1;
    if (!pci_address || syscall(SYS_get_mempolicy, &policy, NULL, 0L, NULL, 0L) != 0 ||
        policy != MPOL_DEFAULT)
        return -1;
    SCOPED_TEXT path = text_format("/sys/bus/pci/devices/%s/numa_node", pci_address);
    SCOPED_BYTES(number);
    SCOPED_ERROR(unreadable);
    return path && bytes_read_file(&number, path, MIB, &unreadable)
               ? strtol(bytes_text(&number), NULL, 10)
               : -1;
}

void host_heap_init(struct host_heap *heap, struct reaper *reaper, struct address_space *addresses,
                    const char *pci_address) {
    *heap = (struct host_heap){reaper, addresses, numa_node_of(pci_address)};
}

void host_memory_place_near_device(const struct host_memory *memory) {
    long node = memory->heap->numa_node;
    if (node < 0 || node >= NODE_LIMIT)
        return;
    unsigned long nodes[NODE_LIMIT / LONG_BIT] = {0};
    nodes[node / LONG_BIT] = 1UL << node % LONG_BIT;
    /* Linux reads one bit fewer than it is told. A refusal, as by a cpuset, costs only speed. */
    syscall(SYS_mbind, memory->host, memory->size, (long)MPOL_PREFERRED, nodes, NODE_LIMIT + 1, 0L);
}

static bool map(struct host_memory *memory, enum host_access access, struct error *error) {
    if (access != HOST_PRIVATE) {
        memory->host = shared_memory_create(memory->size, &memory->fd, error);
        return memory->host != NULL;
    }
    void *host =
        mmap(NULL, memory->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (host == MAP_FAILED)
        return fail_errno(error, "cannot map %zu bytes", memory->size);
    memory->host = host;
    return true;
}

size_t host_memory_installed(void) {
    return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

/* It is not mapped yet. */
static struct host_memory *account(struct host_heap *heap, size_t size, struct error *error) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t installed = host_memory_installed();
    size_t left = installed - MIN(heap->size, installed);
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
    *memory = (struct host_memory){.heap = heap, .fd = -1, .size = ROUND_UP(MAX(size, 1), page)};
    memory->heap->size += memory->size;
    return memory;
}

struct host_memory *host_memory_new(struct host_heap *heap, size_t size, enum host_access access,
                                    struct error *error) {
    struct host_memory *memory = account(heap, size, error);
    if (!memory || map(memory, access, error))
        return memory;
    host_memory_release(memory);
    return NULL;
}

bool host_source_check(const struct host_source *source, size_t size, struct error *error) {
    int seals = fcntl(source->fd, F_GET_SEALS);
    struct statfs system;
    struct stat status;
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(source->fd, &system) < 0 ||
        system.f_type != TMPFS_MAGIC || fstat(source->fd, &status) < 0)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "the descriptor is not of a memfd with F_SEAL_SHRINK and without MFD_HUGETLB");
    size_t file_size = (size_t)status.st_size;
    if (size == 0 || source->offset % (size_t)sysconf(_SC_PAGESIZE))
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "the size must not be 0, and the offset must be a multiple of the page size");
    if (source->offset > file_size || size > file_size - source->offset)
        return fail(error, STATUS_OUT_OF_RANGE,
                    "%zu bytes at offset %zu reach past the end of the file, which has %zu bytes",
                    size, source->offset, file_size);
    return (size_t)status.st_blocks * S_BLKSIZE >= file_size ||
           fail(error, STATUS_INVALID_ARGUMENT, "the file has holes; fill them with fallocate()");
}

/* In place of any mapping that it has. */
static bool map_file_at(struct host_memory *memory, uint64_t address, struct error *error) {
    void *host = mmap((void *)(address < LOWEST_ADDRESS ? 0 : address), memory->size,
                      PROT_READ | PROT_WRITE, MAP_SHARED, memory->fd, (off_t)memory->offset);
    if (host == MAP_FAILED)
        return fail_errno(error, "cannot map %zu bytes of shared memory", memory->size);
    if (memory->host)
        munmap(memory->host, memory->size);
    memory->host = host;
    return true;
}

static bool open_source(struct host_memory *memory, const struct host_source *source,
                        struct error *error) {
    if (!source->imported)
        return map(memory, HOST_SHARED, error);
    memory->imported = true;
    memory->offset = source->offset;
    memory->fd = fcntl(source->fd, F_DUPFD_CLOEXEC, 0);
    return memory->fd >= 0 || fail_errno(error, "cannot keep the descriptor");
}

static bool map_source(struct host_memory *memory, const struct host_source *source,
                       struct error *error) {
    if (source->address >= LOWEST_ADDRESS) {
        if (!map_file_at(memory, source->address, error))
            return false;
        if ((uintptr_t)memory->host == source->address)
            return true;
    }
    /* An address that Linux picks may be taken in a successor. A page after it stays unmapped. */
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    memory->place = place_take(memory->heap->addresses, source->owner, memory->size + page, page);
    return map_file_at(memory, memory->place ? memory->place->start : 0, error);
}

struct host_memory *host_memory_new_from(struct host_heap *heap, size_t size,
                                         const struct host_source *source, struct error *error) {
    struct host_memory *memory = account(heap, size, error);
    if (!memory || (open_source(memory, source, error) && map_source(memory, source, error)))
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

void host_memory_try_pin(struct host_memory *memory) {
    SCOPED_ERROR(error);
    if (!host_memory_pin(memory, &error) && !atomic_exchange(&memory->heap->has_warned, true))
        log_line(
            "warning: %s; copies and waits still work, more slowly, but kernels cannot use such "
            "host buffers in place. Check the limit on locked memory",
            error_text(&error));
}

static void destroy(struct deferred_free *release) {
    struct host_memory *memory = CONTAINER_OF(release, struct host_memory, release);
    if (memory->device)
        hip.hipHostUnregister(memory->host);
    if (memory->host)
        munmap(memory->host, memory->size);
    /* A descriptor that a client has kept would otherwise keep these pages. AMD's driver watches a
     * registered range until it is unmapped, and stops all our queues if it loses pages before. */
    if (memory->alias) {
        madvise(memory->alias, memory->size, MADV_REMOVE);
        munmap(memory->alias, memory->size);
    }
    memory->heap->size -= memory->size;
    place_release(memory->place);
    free(memory);
}

void host_memory_release(struct host_memory *memory) {
    if (!memory)
        return;
    if (memory->device && memory->fd >= 0 && !memory->imported) {
        void *alias = mmap(NULL, memory->size, PROT_READ | PROT_WRITE, MAP_SHARED, memory->fd, 0);
        memory->alias = alias == MAP_FAILED ? NULL : alias;
    }
    fd_close(&memory->fd);
    if (memory->device) {
        reaper_add(memory->heap->reaper, &memory->release, memory->size, destroy);
        return;
    }
    charge_release(&memory->release.charge);
    destroy(&memory->release);
}

void host_memory_snapshot(struct snapshot *snapshot, struct host_heap *heap,
                          struct host_memory **pointer, bool keeps_address) {
    SCOPED_ERROR(error);
    size_t size = snapshot_number(snapshot, *pointer ? (*pointer)->size : 0);
    if (size == 0)
        return;
    if (!*pointer)
        *pointer = snapshot_need(snapshot, account(heap, size, &error));
    struct host_memory *memory = *pointer;
    snapshot_fd(snapshot, &memory->fd);
    SNAPSHOT(snapshot, memory->offset);
    SNAPSHOT(snapshot, memory->imported);
    place_snapshot(snapshot, &memory->place);
    uint64_t host = snapshot_number(snapshot, keeps_address ? (uintptr_t)memory->host : 0);
    uint64_t device = snapshot_number(snapshot, keeps_address ? (uintptr_t)memory->device : 0);
    if (!snapshot->is_restoring)
        return;
    if (!map_file_at(memory, host, &error))
        snapshot_fail(snapshot, error_text(&error));
    if (!keeps_address)
        return;
    host_memory_try_pin(memory);
    snapshot_note_move(snapshot, host, (uintptr_t)memory->host, size);
    if (device && device != host)
        snapshot_note_move(snapshot, device, (uintptr_t)memory->device, size);
}
