/* Device memory for other processes. Its address is the same for all, since only processes that
 * share a context can open it. */
#include "client/hip/core/fork.h"
#include "client/hip/core/handle.h"
#include "client/hip/core/version.h"
#include "client/hip/memory/device_buffer.h"
#include "client/hip/memory/memory.h"
#include "client/hip/memory/pool.h"
#include "client/hip/memory/ticket.h"
#include "util/descriptor.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct opened {
    struct allocation allocation;
    struct device_buffer buffer;
};

/* So that a buffer is published once, and opened once. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

RENEW_AFTER_FORK(lock, PTHREAD_MUTEX_DEFAULT)

static void destroy(struct allocation *allocation, struct stream *stream) {
    (void)stream;
    device_buffer_free(allocation->buffer);
    free(allocation);
}

static const struct allocation_type opened_type = {destroy};
static const struct allocation_type imported_type = {destroy, .is_freed_by_program = true};

static hipError_t write_ticket(void *handle, const void *pointer) {
    const struct allocation *allocation = allocation_find(pointer);
    if (!handle || !allocation || allocation->kind != MEMORY_DEVICE)
        return hipErrorInvalidValue;
    TRY(device_connect(allocation->device));
    struct device_buffer *buffer = allocation->buffer;
    struct ticket ticket = ticket_make(TICKET_MEMORY, allocation->device);
    ticket.start = allocation->range.start;
    ticket.size = allocation->range.size;
    ticket.offset = allocation_offset(allocation, pointer);
    hipError_t error = hipSuccess;
    pthread_mutex_lock(&lock);
    if (device_buffer_is_published(buffer))
        memcpy(ticket.token, buffer->token, sizeof ticket.token);
    else if ((error = ticket_publish(&ticket, buffer->device, buffer->id)) == hipSuccess)
        memcpy(buffer->token, ticket.token, sizeof ticket.token);
    pthread_mutex_unlock(&lock);
    if (error == hipSuccess)
        memcpy(handle, &ticket, sizeof ticket);
    return error;
}

hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t *handle, void *pointer) {
    return hip_return(write_ticket(handle, pointer));
}

/* The ticket comes from elsewhere, so the daemon must confirm what it says. */
static hipError_t adopt(struct device_buffer *buffer, struct device *device, gpud_buffer id,
                        const struct ticket *ticket) {
    const gpud_buffer_info *info;
    TRY(device_check(device, gpud_buffer_describe(device->connection, id, &info)));
    bool fits = !info->mapping && ticket->size <= info->size;
    gpud_info_free(info);
    if (!fits)
        return hipErrorInvalidValue;
    TRY(device_buffer_adopt(buffer, device, id, ticket->size, ADDRESS_FOR_KERNELS));
    memcpy(buffer->token, ticket->token, sizeof buffer->token);
    return hipSuccess;
}

static hipError_t open_buffer(const struct ticket *ticket, const struct allocation_type *type,
                              struct allocation **allocation) {
    struct device *device;
    gpud_buffer id;
    TRY(ticket_open(ticket, gpud_buffer_open, &device, &id));
    struct opened *opened = malloc(sizeof *opened);
    hipError_t error = opened ? adopt(&opened->buffer, device, id, ticket) : hipErrorOutOfMemory;
    if (error != hipSuccess) {
        gpud_free(device->connection, id);
        free(opened);
        return error;
    }
    opened->allocation = (struct allocation){opened->buffer.range, type, MEMORY_DEVICE, device,
                                             .buffer = &opened->buffer};
    *allocation = &opened->allocation;
    if (allocation_add(*allocation))
        return hipSuccess;
    destroy(*allocation, NULL);
    return hipErrorOutOfMemory;
}

static hipError_t open_or_hold(const struct ticket *ticket, const struct allocation_type *type,
                               void **pointer) {
    struct allocation *allocation = allocation_find(ticket->start);
    if (!allocation || !allocation->buffer ||
        memcmp(allocation->buffer->token, ticket->token, sizeof ticket->token) != 0 ||
        !device_buffer_is_published(allocation->buffer))
        TRY(open_buffer(ticket, type, &allocation));
    else if (type == &opened_type && allocation->type != type)
        return hipErrorInvalidContext;
    else
        allocation_hold(allocation);
    *pointer = allocation->range.start + ticket->offset;
    return hipSuccess;
}

static hipError_t read_ticket(const void *handle, const struct allocation_type *type,
                              void **pointer) {
    struct ticket ticket;
    if (!pointer || !ticket_read(&ticket, TICKET_MEMORY, handle) || ticket.offset >= ticket.size)
        return hipErrorInvalidValue;
    pthread_mutex_lock(&lock);
    hipError_t error = open_or_hold(&ticket, type, pointer);
    pthread_mutex_unlock(&lock);
    return error;
}

hipError_t hipIpcOpenMemHandle(void **pointer, hipIpcMemHandle_t handle, unsigned flags) {
    /* The one flag was 0 in the first releases of HIP 5. */
    bool known = flags == hipIpcMemLazyEnablePeerAccess || (flags == 0 && hip_major == 5);
    return hip_return(known ? read_ticket(&handle, &opened_type, pointer) : hipErrorInvalidValue);
}

static hipError_t close_handle(const void *pointer) {
    const struct allocation *allocation = allocation_find(pointer);
    if (!allocation || allocation->type != &opened_type)
        return hipErrorInvalidValue;
    char *start = allocation->range.start;
    TRY(allocation_synchronize(allocation));
    pthread_mutex_lock(&lock);
    hipError_t error = allocation_free(start, NULL);
    pthread_mutex_unlock(&lock);
    return error;
}

hipError_t hipIpcCloseMemHandle(void *pointer) {
    return hip_return(close_handle(pointer));
}

/* Each allocation is shared by its own ticket, so a pool's descriptor only names its device. */
static hipError_t export_pool(int *shared, hipMemPool_t handle, hipMemAllocationHandleType type,
                              unsigned flags) {
    const struct pool *pool = handle_find(HANDLE_POOL, handle);
    if (!shared || !pool || flags != 0 || type != hipMemHandleTypePosixFileDescriptor ||
        type != pool->handle_types)
        return hipErrorInvalidValue;
    struct ticket ticket = ticket_make(TICKET_POOL, pool->device);
    SCOPED_FD fd = memfd_create("gpud-pool", MFD_CLOEXEC);
    if (fd < 0 || write(fd, &ticket, sizeof ticket) != sizeof ticket)
        return hipErrorOperatingSystem;
    *shared = fd_take(&fd);
    return hipSuccess;
}

hipError_t hipMemPoolExportToShareableHandle(void *shared, hipMemPool_t pool,
                                             hipMemAllocationHandleType type, unsigned flags) {
    return hip_return(export_pool(shared, pool, type, flags));
}

/* `shared` is the descriptor itself. */
static hipError_t import_pool(hipMemPool_t *handle, const void *shared,
                              hipMemAllocationHandleType type, unsigned flags) {
    struct ticket ticket;
    struct device *device;
    struct pool *pool;
    if (!handle || !shared || flags != 0 || type != hipMemHandleTypePosixFileDescriptor ||
        pread((int)(intptr_t)shared, &ticket, sizeof ticket, 0) != sizeof ticket ||
        !ticket_read(&ticket, TICKET_POOL, &ticket))
        return hipErrorInvalidValue;
    TRY(ticket_find_device(&ticket, &device));
    pools_lock();
    hipError_t error = pool_create(device, type, 0, &pool);
    if (error == hipSuccess)
        *handle = pool->handle;
    pools_unlock();
    return error;
}

hipError_t hipMemPoolImportFromShareableHandle(hipMemPool_t *pool, void *shared,
                                               hipMemAllocationHandleType type, unsigned flags) {
    return hip_return(import_pool(pool, shared, type, flags));
}

hipError_t hipMemPoolExportPointer(hipMemPoolPtrExportData *data, void *pointer) {
    return hip_return(write_ticket(data, pointer));
}

hipError_t hipMemPoolImportPointer(void **pointer, hipMemPool_t pool,
                                   hipMemPoolPtrExportData *data) {
    return hip_return(handle_find(HANDLE_POOL, pool) ? read_ticket(data, &imported_type, pointer)
                                                     : hipErrorInvalidValue);
}
