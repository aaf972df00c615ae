#include "daemon/device/exportable.h"

#include "util/descriptor.h"
#include "util/library.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define HOLE_LIMIT 1024

/* The numbers and structs are the same in both APIs. */
enum {
    ALLOCATION_PINNED = 1,
    HANDLE_DESCRIPTOR = 1,
    LOCATION_DEVICE = 1,
    ACCESS_READ = 1,
    ACCESS_READ_WRITE = 3,
};

struct location {
    int type, id;
};

struct properties {
    int type, handle_type;
    struct location location;
    void *unused[3];
};

struct access {
    struct location location;
    int flags;
};

typedef void *allocation;

/* Like `hip`, one for the process. */
static struct calls {
    hipError_t (*create)(allocation *, size_t size, const struct properties *, uint64_t flags);
    hipError_t (*release)(allocation);
    hipError_t (*export)(int *fd, allocation, int handle_type, uint64_t flags);
    hipError_t (*import)(allocation *, void *handle, int handle_type);
    hipError_t (*reserve)(void **address, size_t size, size_t alignment, void *wanted, uint64_t);
    hipError_t (*free_range)(void *address, size_t size);
    hipError_t (*map)(void *address, size_t size, size_t offset, allocation, uint64_t flags);
    hipError_t (*unmap)(void *address, size_t size);
    hipError_t (*set_access)(void *address, size_t size, const struct access *, size_t count);
    write_forbidder *forbid_writes;
    struct location device;
    bool is_cuda;
} calls;

static size_t range_size(size_t size) {
    return calls.is_cuda ? ROUND_UP(size, EXPORTABLE_ALIGNMENT) : size;
}

static hipError_t allow(char *address, size_t size, int flags) {
    return calls.set_access(address, size, &(struct access){calls.device, flags}, 1);
}

static void unmap(char *address, size_t size) {
    calls.unmap(address, size);
    calls.free_range(address, range_size(size));
}

/* Both drivers take the address as a hint. NVIDIA's first fills the holes in ranges that it has
 * reserved for itself, so those are held until none is left. */
static hipError_t reserve(char *address, size_t size) {
    void *holes[HOLE_LIMIT], *reserved = NULL;
    size_t count = 0;
    hipError_t result = hipSuccess;
    while (count < (calls.is_cuda ? HOLE_LIMIT : 1) &&
           (result = calls.reserve(&reserved, size, 0, address, 0)) == hipSuccess &&
           reserved != address)
        holes[count++] = reserved;
    while (count > 0)
        calls.free_range(holes[--count], size);
    return result != hipSuccess || reserved == address ? result : hipErrorInvalidValue;
}

/* Each mapping has a range of its own, since ROCm holds memory until its range is freed. */
static hipError_t map(char *address, size_t size, allocation memory, int flags) {
    hipError_t result = reserve(address, range_size(size));
    if (result != hipSuccess)
        return result;
    result = calls.map(address, size, 0, memory, 0);
    if (result != hipSuccess)
        calls.free_range(address, range_size(size));
    else if ((result = allow(address, size, flags)) != hipSuccess)
        unmap(address, size);
    return result;
}

static hipError_t create(char *address, size_t size, int *fd) {
    struct properties properties = {ALLOCATION_PINNED, HANDLE_DESCRIPTOR, calls.device};
    allocation memory;
    hipError_t result = calls.create(&memory, size, &properties, 0);
    if (result != hipSuccess)
        return result;
    SCOPED_FD exported = -1;
    result = calls.export(&exported, memory, HANDLE_DESCRIPTOR, 0);
    if (result == hipSuccess)
        result = map(address, size, memory, ACCESS_READ_WRITE);
    calls.release(memory);
    if (result == hipSuccess)
        *fd = fd_take(&exported);
    return result;
}

/* ROCm up to 7.0 takes a pointer to the descriptor, and later ones the descriptor cast to a
 * pointer, as CUDA does. A pointer to it whose low 32 bits are the descriptor suits both. */
static hipError_t import_handle(allocation *memory, int fd) {
    if (calls.is_cuda)
        return calls.import(memory, (void *)(intptr_t)fd, HANDLE_DESCRIPTOR);
    const size_t span = 4 * GIB, size = span + 2 * MIB;
    char *area = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (area == MAP_FAILED)
        return hipErrorOutOfMemory;
    char *place = area + ((uintptr_t)fd - (uintptr_t)area) % span;
    hipError_t result = calls.import(memory, memcpy(place, &fd, sizeof fd), HANDLE_DESCRIPTOR);
    munmap(area, size);
    return result;
}

static hipError_t enforce_read_only(char *address, size_t size, int fd) {
    return !calls.forbid_writes || calls.forbid_writes(calls.device.id, fd, address, size)
               ? hipSuccess
               : hipErrorInvalidValue;
}

static hipError_t import(char *address, size_t size, int fd, bool read_only) {
    allocation memory;
    hipError_t result = import_handle(&memory, fd);
    if (result != hipSuccess)
        return result;
    result = map(address, size, memory, read_only ? ACCESS_READ : ACCESS_READ_WRITE);
    if (result == hipSuccess && read_only &&
        (result = enforce_read_only(address, size, fd)) != hipSuccess)
        unmap(address, size);
    calls.release(memory);
    return result;
}

static hipError_t protect(char *address, size_t size, int fd) {
    hipError_t result = allow(address, size, ACCESS_READ);
    return result == hipSuccess ? enforce_read_only(address, size, fd) : result;
}

void exportable_install(void *library, const char *prefix, write_forbidder *forbid_writes) {
    static const struct exportable_ops ops = {create, import, protect, unmap};
    const struct {
        const char *name;
        void *function;
    } symbols[] = {
        {"Create", &calls.create},
        {"Release", &calls.release},
        {"ExportToShareableHandle", &calls.export},
        {"ImportFromShareableHandle", &calls.import},
        {"AddressReserve", &calls.reserve},
        {"AddressFree", &calls.free_range},
        {"Map", &calls.map},
        {"Unmap", &calls.unmap},
        {"SetAccess", &calls.set_access},
    };
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        char name[64];
        snprintf(name, sizeof name, "%sMem%s", prefix, symbols[i].name);
        if (!library_find(library, name, symbols[i].function))
            return;
    }
    calls.is_cuda = strcmp(prefix, "cu") == 0;
    calls.forbid_writes = forbid_writes;
    hip.exportable = &ops;
}

static bool copy(void *to, const void *from, size_t size, hipStream_t stream) {
    return hip.hipMemcpyAsync(to, from, size, hipMemcpyDefault, stream) == hipSuccess &&
           hip.hipStreamSynchronize(stream) == hipSuccess;
}

/* Whether a text outlasts its mapping, and comes back at the same address. */
static bool survives(const struct exportable_ops *ops, char *address, hipStream_t stream) {
    const char text[] = "what a client has stored";
    char found[sizeof text] = "";
    SCOPED_FD fd = -1;
    if (ops->create(address, EXPORTABLE_STEP, &fd) != hipSuccess)
        return false;
    bool ok = copy(address, text, sizeof text, stream);
    ops->unmap(address, EXPORTABLE_STEP);
    if (!ok || ops->import(address, EXPORTABLE_STEP, fd, false) != hipSuccess)
        return false;
    ok = ops->protect(address, EXPORTABLE_STEP, fd) == hipSuccess &&
         copy(found, address, sizeof found, stream);
    ops->unmap(address, EXPORTABLE_STEP);
    return ok && memcmp(found, text, sizeof text) == 0;
}

void exportable_set_device(int device) {
    calls.device = (struct location){LOCATION_DEVICE, device};
}

bool exportable_try(void) {
    hipStream_t stream = NULL;
    if (!hip.exportable ||
        hip.hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, 0) != hipSuccess)
        return false;
    bool works = survives(hip.exportable, (char *)(EXPORTABLE_END - EXPORTABLE_ALIGNMENT), stream);
    hip.hipStreamDestroy(stream);
    return works;
}
