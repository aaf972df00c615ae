#include "client/lib/api/buffer.h"

#include "client/lib/api/info.h"
#include "client/lib/transport/device_access.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

gpud_ref gpud_at(gpud_buffer buffer, uint64_t offset) {
    return (gpud_ref){buffer, offset};
}

gpud_ref gpud_host(const void *address) {
    return (gpud_ref){0, (uintptr_t)address};
}

gpud_status gpud_alloc(gpud_connection *connection, uint64_t size, gpud_buffer *buffer) {
    SCOPED_ERROR(error);
    struct alloc_params params = {.size = size};
    bool ok = api_require(buffer, "buffer", &error) &&
              connection_create(connection, (struct call){method_alloc(), &params}, buffer, &error);
    return api_status(ok, &error);
}

static bool buffer_free(gpud_connection *connection, gpud_buffer buffer, struct error *error) {
    struct free_params params = {buffer};
    if (!connection_call(connection, (struct call){method_free(), &params}, error))
        return false;
    connection_lock(connection);
    struct mapping *mapping = mappings_take(&connection->mappings, buffer);
    modules_forget_symbol(&connection->modules, buffer);
    connection_unlock(connection);
    mapping_destroy(mapping);
    return true;
}

void buffer_discard(gpud_connection *connection, gpud_buffer buffer) {
    SCOPED_ERROR(ignored);
    buffer_free(connection, buffer, &ignored);
}

bool buffer_map_or_free(gpud_connection *connection, gpud_buffer buffer, void **start,
                        struct error *error) {
    struct mapping *mapping = mapping_open(&connection->transport.channel, buffer, error);
    connection_lock(connection);
    bool ok = mapping && mappings_add(&connection->mappings, mapping, error);
    if (ok)
        *start = mapping->start;
    connection_unlock(connection);
    if (!ok) {
        mapping_destroy(mapping);
        buffer_discard(connection, buffer);
    }
    return ok;
}

gpud_status gpud_host_alloc(gpud_connection *connection, uint64_t size, gpud_buffer *buffer,
                            void **mapping) {
    SCOPED_ERROR(error);
    struct alloc_params params = {.size = size, .host = true};
    gpud_buffer created;
    if (!api_require(buffer, "buffer", &error) || !api_require(mapping, "mapping", &error) ||
        !connection_create(connection, (struct call){method_alloc(), &params}, &created, &error) ||
        !buffer_map_or_free(connection, created, mapping, &error))
        return api_status(false, &error);
    *buffer = created;
    return GPUD_OK;
}

static bool read_alloc_options(gpud_alloc_options *known, const gpud_alloc_options *options,
                               const gpud_buffer *buffer, const uint64_t *address,
                               struct error *error) {
    return api_require(buffer, "buffer", error) && api_require(address, "address", error) &&
           api_read_options(known, sizeof *known, options, error) &&
           api_check_flags(known->flags, GPUD_ALLOC_HOST, error);
}

gpud_status gpud_alloc_with(gpud_connection *connection, uint64_t size,
                            const gpud_alloc_options *options, gpud_buffer *buffer,
                            uint64_t *address) {
    SCOPED_ERROR(error);
    gpud_alloc_options known;
    if (!read_alloc_options(&known, options, buffer, address, &error))
        return api_status(false, &error);
    struct alloc_address_params params = {0, size, known.flags & GPUD_ALLOC_HOST, known.address};
    struct call call = {method_alloc_address(), &params, .result = address};
    return api_status(connection_create(connection, call, buffer, &error), &error);
}

gpud_status gpud_host_export(gpud_connection *connection, gpud_buffer buffer, int *fd,
                             uint64_t *offset) {
    SCOPED_ERROR(error);
    SCOPED_FD descriptor = -1;
    wire_mapping reply = {0};
    struct map_params params = {buffer};
    struct call call = {method_map(), &params, .result = &reply, .descriptor = &descriptor};
    if (!api_require(fd, "fd", &error) || !api_require(offset, "offset", &error) ||
        !connection_call(connection, call, &error))
        return api_status(false, &error);
    *fd = fd_take(&descriptor);
    *offset = reply.offset;
    return GPUD_OK;
}

/* No other kind of file goes to the daemon. Its pages are taken here, so that they count as this
 * process's memory and not as the daemon's. */
static bool prepare_import(int fd, struct error *error) {
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) < 0)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "import: descriptor %d is no memfd that is sealed with F_SEAL_SHRINK", fd);
    if (status.st_size > sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE))
        return fail(error, STATUS_OUT_OF_MEMORY,
                    "import: the file is larger than the host's memory");
    while (status.st_size > 0 && fallocate(fd, 0, 0, status.st_size) < 0)
        if (errno != EINTR)
            return fail_errno(error, "import: cannot allocate the file's pages");
    return true;
}

static bool send_descriptor(gpud_connection *connection, int fd, struct error *error) {
    SCOPED_FD socket = -1;
    struct call call = {method_import_socket(), .descriptor = &socket};
    return connection_call(connection, call, error) &&
           (socket_send(socket, "", 1, fd) == 1 ||
            fail_errno(error, "import: cannot pass the descriptor to the daemon"));
}

gpud_status gpud_host_import(gpud_connection *connection, int fd, uint64_t offset, uint64_t size,
                             const gpud_alloc_options *options, gpud_buffer *buffer,
                             uint64_t *address) {
    SCOPED_ERROR(error);
    gpud_alloc_options known;
    if (!connection_check(connection, &error) ||
        !read_alloc_options(&known, options, buffer, address, &error) ||
        !prepare_import(fd, &error))
        return api_status(false, &error);
    struct import_params params = {0, size, offset, known.address};
    struct call call = {method_import(), &params, .result = address};
    pthread_mutex_lock(&connection->import_lock);
    bool ok = send_descriptor(connection, fd, &error) &&
              connection_create(connection, call, buffer, &error);
    pthread_mutex_unlock(&connection->import_lock);
    return api_status(ok, &error);
}

/* Under a limit on memory, the daemon wants proof that this process can open the GPU. */
static bool export_with_proof(gpud_connection *connection, struct call export,
                              struct error *error) {
    SCOPED_ZONE(zone);
    SCOPED_ERROR(ignored);
    wire_device device = {0};
    struct call describe = {method_device_info(), .result = &device, .zone = zone};
    SCOPED_FD node = zone && connection_call(connection, describe, &ignored)
                         ? device_access_open(&connection->transport.endpoint, device.id)
                         : -1;
    pthread_mutex_lock(&connection->import_lock);
    bool ok = node >= 0 && send_descriptor(connection, node, error) &&
              connection_call(connection, export, error);
    pthread_mutex_unlock(&connection->import_lock);
    return ok;
}

gpud_status gpud_buffer_export(gpud_connection *connection, gpud_buffer buffer, int *fd,
                               const gpud_export_info **info) {
    SCOPED_ERROR(error);
    SCOPED_INFO(result);
    SCOPED_FD descriptor = -1;
    wire_exported reply = {0};
    struct buffer_export_params params = {buffer};
    struct call call = {method_buffer_export(), &params, .result = &reply,
                        .descriptor = &descriptor};
    if (!api_require(fd, "fd", &error) || !api_require(info, "info", &error) ||
        !info_create(&result, sizeof **info, &error))
        return api_status(false, &error);
    if (!connection_call(connection, call, &error) &&
        !(error.status == STATUS_DENIED && export_with_proof(connection, call, &error)))
        return api_status(false, &error);
    *(gpud_export_info *)result.value = (gpud_export_info){
        reply.size, reply.offset, reply.chunk_size, reply.read_only ? GPUD_BUFFER_READ_ONLY : 0};
    *info = info_take(&result);
    *fd = fd_take(&descriptor);
    return GPUD_OK;
}

gpud_status gpud_free(gpud_connection *connection, gpud_buffer buffer) {
    SCOPED_ERROR(error);
    return api_status(buffer_free(connection, buffer, &error), &error);
}

gpud_status gpud_buffer_describe(gpud_connection *connection, gpud_buffer buffer,
                                 const gpud_buffer_info **info) {
    SCOPED_ERROR(error);
    SCOPED_INFO(result);
    if (!api_require(info, "info", &error) || !info_create(&result, sizeof **info, &error))
        return api_status(false, &error);
    wire_buffer reply = {0};
    struct buffer_info_params params = {buffer};
    struct call call = {method_buffer_info(), &params, .result = &reply, .zone = result.zone};
    if (!connection_call(connection, call, &error))
        return api_status(false, &error);

    connection_lock(connection);
    const struct mapping *mapping = mappings_find(&connection->mappings, buffer);
    *(gpud_buffer_info *)result.value =
        (gpud_buffer_info){reply.size, mapping ? mapping->start : NULL, info_text(reply.label),
                           (reply.read_only ? GPUD_BUFFER_READ_ONLY : 0U) |
                               (reply.borrowed ? GPUD_BUFFER_BORROWED : 0U)};
    connection_unlock(connection);
    *info = info_take(&result);
    return GPUD_OK;
}

gpud_status gpud_buffer_address(gpud_connection *connection, gpud_ref place, uint64_t *address) {
    SCOPED_ERROR(error);
    if (!connection_check(connection, &error) || !api_require(address, "address", &error))
        return api_status(false, &error);
    struct buffer_address_params params = {connection_resolve(connection, place)};
    return connection_request(connection, method_buffer_address(), &params, address);
}
