#include "daemon/context/memory/chunk.h"

#include "daemon/device/exportable.h"
#include "daemon/ipc/shared_memory.h"
#include "util/descriptor.h"

#include <sys/mman.h>

static bool check(hipError_t result, struct error *error) {
    if (result != hipErrorOutOfMemory)
        return hip_check(result, "the driver refuses", error);
    size_t free = 0, total = 0;
    hip.hipMemGetInfo(&free, &total);
    return fail(error, STATUS_OUT_OF_MEMORY, "the device has %zu of its %zu bytes free", free,
                total);
}

static bool allocate(struct chunk *chunk, struct error *error) {
    void *address = chunk->place ? (void *)chunk->place->start : NULL;
    if (!check(chunk->place ? hip.exportable->create(address, chunk->size, &chunk->fd)
                            : hip.hipMalloc(&address, chunk->size),
               error))
        return false;
    chunk->address = address;
    return true;
}

bool chunk_create(struct chunk *chunk, hipStream_t stream, struct error *error) {
    if (!allocate(chunk, error))
        return false;
    if (chunk->place && hip.exportable->starts_zeroed)
        return true;
    hipError_t result = hip.hipMemsetD8Async(chunk->address, 0, chunk->size, stream);
    if (result == hipSuccess)
        result = hip.hipStreamSynchronize(stream);
    return hip_check(result, "cannot fill new memory", error);
}

bool chunk_import(struct chunk *chunk, struct error *error) {
    char *address = (char *)chunk->place->start;
    if (!hip.exportable)
        return fail(error, STATUS_UNSUPPORTED, "the driver cannot import memory");
    if (!check(hip.exportable->import(address, chunk->size, chunk->fd, chunk->is_read_only), error))
        return false;
    chunk->address = address;
    return true;
}

bool chunk_protect(struct chunk *chunk, struct error *error) {
    return check(hip.exportable->protect(chunk->address, chunk->size, chunk->fd), error);
}

void chunk_destroy(struct chunk *chunk) {
    if (chunk->address && chunk->place)
        hip.exportable->unmap(chunk->address, chunk->size);
    else if (chunk->address)
        hip.hipFree(chunk->address);
    fd_close(&chunk->fd);
    place_release(chunk->place);
}

bool device_copy(void *to, const void *from, size_t size, hipStream_t stream, struct error *error) {
    hipError_t result = hip.hipMemcpyAsync(to, from, size, hipMemcpyDefault, stream);
    if (result == hipSuccess)
        result = hip.hipStreamSynchronize(stream);
    return hip_check(result, "cannot copy", error);
}

/* The file stays open until this process ends. */
static bool copy_out(const struct chunk *chunk, int *file, hipStream_t stream,
                     struct error *error) {
    void *copy = shared_memory_create(chunk->size, file, error);
    bool ok = copy && device_copy(copy, chunk->address, chunk->size, stream, error);
    if (copy)
        munmap(copy, chunk->size);
    return ok;
}

/* A kernel may have stored an old address. Keeping those unmapped makes its use a fault. */
static bool copy_in(struct chunk *chunk, int file, void *old, hipStream_t stream,
                    struct error *error) {
    void *barred = mmap(old, chunk->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (barred != old && barred != MAP_FAILED)
        munmap(barred, chunk->size);
    void *copy = shared_memory_map(file, chunk->size, error);
    bool ok = copy && allocate(chunk, error) &&
              device_copy(chunk->address, copy, chunk->size, stream, error);
    if (copy)
        munmap(copy, chunk->size);
    return ok;
}

void chunk_snapshot(struct snapshot *snapshot, struct chunk *chunk, hipStream_t stream) {
    SCOPED_ERROR(error);
    uintptr_t old = snapshot_number(snapshot, (uintptr_t)chunk->address);
    SNAPSHOT(snapshot, chunk->size);
    SNAPSHOT(snapshot, chunk->is_read_only);
    place_snapshot(snapshot, &chunk->place);
    if (chunk->place) {
        snapshot_fd(snapshot, &chunk->fd);
        if (snapshot->is_restoring && !chunk_import(chunk, &error))
            snapshot_fail(snapshot, error_text(&error));
        return;
    }
    int file = -1;
    if (!snapshot->is_restoring && !copy_out(chunk, &file, stream, &error))
        snapshot_fail(snapshot, error_text(&error));
    snapshot_fd(snapshot, &file);
    if (!snapshot->is_restoring)
        return;
    if (!copy_in(chunk, file, (void *)old, stream, &error))
        snapshot_fail(snapshot, error_text(&error));
    snapshot_note_move(snapshot, old, (uintptr_t)chunk->address, chunk->size);
}
