/* Methods that make, describe and free buffers. */
#include "daemon/context/rpc/handlers.h"

#include "daemon/context/session/address_set.h"
#include "daemon/context/session/buffer.h"
#include "daemon/context/session/capture.h"
#include "daemon/identity/device_access.h"
#include "daemon/ipc/shared_memory.h"
#include "util/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

struct allocation {
    struct call call;
    struct handle *handle;
    struct buffer_request request;
    bool gives_address;
};

static bool find_address(struct session *session, wire_ref place, wire_uint *address,
                         struct error *error) {
    struct buffer_range range;
    if (!buffer_range_find(session_lookup(session), place, 0, &range, error) ||
        !buffer_range_check_reachable(&range, error))
        return false;
    range.buffer->is_addressed = true;
    address_note_taken(&session->handles, place.buffer);
    *address = (uintptr_t)range.address;
    return true;
}

static void on_created(struct buffer_request *request, struct buffer *buffer,
                       const struct error *error) {
    struct allocation *allocation = CONTAINER_OF(request, struct allocation, request);
    struct session *session = allocation->call.session;
    SCOPED_ERROR(unreachable);
    wire_uint address = 0;
    if (request->source.imported)
        close(request->source.fd);
    if (session->closed) {
        object_release(buffer ? &buffer->object : NULL);
    } else if (buffer) {
        handle_bind(allocation->handle, &buffer->object);
        if (allocation->gives_address &&
            !find_address(session, (wire_ref){allocation->handle->id}, &address, &unreachable))
            error = &unreachable;
    }
    if (error && !session->closed)
        handle_table_remove(&session->handles, allocation->handle);

    SCOPED_ERROR(named);
    if (error)
        error_set(&named, error->status, "alloc: cannot allocate %zu bytes: %s", request->size,
                  error_text(error));
    call_finish(&allocation->call, allocation->gives_address ? &address : NULL,
                error ? &named : NULL);
    free(allocation);
}

/* Takes an imported descriptor if it succeeds. */
static bool allocate(struct call *call, uint64_t id, size_t size, bool host,
                     struct host_source source, struct error *error) {
    struct allocation *allocation = malloc(sizeof *allocation);
    if (!allocation)
        return fail_no_memory(error);
    allocation->gives_address = call->method != method_alloc();
    allocation->handle = handle_table_reserve(&call->session->handles, id, error);
    if (!allocation->handle) {
        free(allocation);
        return false;
    }
    call->fd = source.imported ? source.fd : -1;
    call_park(&allocation->call, call, true);
    bool guarded = call->session->checked && !source.imported;
    buffer_create_from(&allocation->request, call->session, size,
                       (host ? BUFFER_HOST : 0) | (guarded ? BUFFER_GUARDED : 0), source,
                       on_created);
    return true;
}

HANDLER(alloc) {
    return allocate(call, params->id, params->size, params->host, (struct host_source){0}, error);
}

HANDLER(alloc_address) {
    return allocate(call, params->id, params->size, params->host,
                    (struct host_source){params->address}, error);
}

HANDLER(import_socket) {
    (void)params;
    SCOPED_FD socket = channel_open_import(&call->connection->channel, error);
    return socket >= 0 && call_reply_with_descriptor(call, NULL, socket, error);
}

HANDLER(import) {
    int fd = call->fd < 0 ? channel_take_import(&call->connection->channel, error)
                          : fcntl(call->fd, F_DUPFD_CLOEXEC, 0);
    struct host_source source = {params->address, true, fd, params->offset};
    if (fd < 0 && call->fd >= 0)
        return fail_errno(error, "cannot keep the descriptor");
    if (source.fd < 0)
        return false;
    if (host_source_check(&source, params->size, error) &&
        allocate(call, params->id, params->size, true, source, error))
        return true;
    fd_close_aside(source.fd);
    return false;
}

HANDLER(free) {
    struct session *session = call->session;
    struct handle *handle =
        handle_table_find(&session->handles, params->buffer, &buffer_type, error);
    if (!handle || (handle->addressed_at && !captures_hold(session, handle->object, error)))
        return false;
    handle_table_remove(&session->handles, handle);
    return true;
}

HANDLER(map) {
    struct buffer *buffer =
        handle_table_get(&call->session->handles, params->buffer, &buffer_type, error);
    if (!buffer)
        return false;
    if (!buffer->host)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "buffer %" PRIu64 " is device memory; only a host buffer can be mapped",
                    params->buffer);
    return call_reply_with_descriptor(
        call, &(wire_mapping){buffer->size, buffer->host->offset + buffer_host_offset(buffer)},
        buffer->host->fd, error);
}

/* A descriptor keeps its memory beyond any quota, which gains nothing for one who can open the GPU.
 */
static bool may_export(struct call *call, struct error *error) {
    const wire_device *device = &call->session->context->device;
    if (account_memory_left(call->session->account) >= device->total_memory || !device->pci_address)
        return true;
    SCOPED_ERROR(missing);
    int fd = channel_take_import(&call->connection->channel, &missing);
    bool has_access = device_access_is_to(device_access_take(fd), device->node);
    return has_access || fail(error, STATUS_DENIED,
                              "under a limit on device memory, only a process that can open %s may "
                              "export memory",
                              text_is_set(device->node) ? device->node : "the GPU");
}

HANDLER(buffer_export) {
    struct buffer *buffer =
        handle_table_get(&call->session->handles, params->buffer, &buffer_type, error);
    if (!buffer)
        return false;
    if (!buffer->block)
        return fail(error, STATUS_INVALID_ARGUMENT, "buffer %" PRIu64 " is %s", params->buffer,
                    buffer->host ? "host memory; map it instead"
                                 : "a module's variable; copy it to a buffer");
    wire_storage storage;
    int fd = buffer_storage(buffer, &storage);
    if (fd < 0)
        return fail(error, STATUS_UNSUPPORTED,
                    "this device's driver cannot export memory; see 'gpuctl devices'");
    buffer->used = true;
    /* A GPU's descriptors have no read-only kind. */
    bool is_file = buffer->is_read_only && !call->session->context->device.pci_address;
    SCOPED_FD reopened = is_file ? shared_memory_open_read_only(fd, error) : -1;
    fd = is_file ? reopened : fd;
    return fd >= 0 && may_export(call, error) &&
           call_reply_with_descriptor(call,
                                      &(wire_exported){buffer->size, storage.offset,
                                                       storage.chunk_size, buffer->is_read_only},
                                      fd, error);
}

HANDLER(buffer_info) {
    struct buffer *buffer =
        handle_table_get(&call->session->handles, params->buffer, &buffer_type, error);
    if (!buffer)
        return false;
    wire_buffer info = buffer_describe(buffer);
    return call_reply(call, &info);
}

HANDLER(buffer_address) {
    wire_uint address;
    return find_address(call->session, params->place, &address, error) &&
           call_reply(call, &address);
}
