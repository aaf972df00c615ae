#include "daemon/context/session/buffer.h"

#include "daemon/context/session/loan.h"
#include "util/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* For the clients that are yet to come. */
#define SPARE_DESCRIPTORS 256

static void destroy(struct object *object) {
    struct buffer *buffer = (struct buffer *)object;
    if (buffer->address)
        buffer_map_remove(&buffer->context->buffer_map, buffer);
    if (buffer->address && !buffer->module)
        buffer->context->buffers_size -= buffer->size;
    if (buffer->block)
        block_release(buffer->block, buffer->used, &buffer->charge);
    if (buffer->host)
        buffer->host->release.charge = charge_move(&buffer->charge);
    charge_release(&buffer->charge);
    host_memory_release(buffer->host);
    object_release(buffer->module);
    object_release(buffer->former ? &buffer->former->object : NULL);
    loan_end(buffer->loan);
    free(buffer);
}

static bool is_untouched(const struct object *object) {
    const struct buffer *buffer = (const struct buffer *)object;
    return !buffer->used && !buffer->guard && !buffer->module;
}

static void on_id_ended(struct object *object, const struct handle *handle) {
    struct buffer *buffer = (struct buffer *)object;
    buffer_map_end_id(&buffer->context->buffer_map, buffer, handle->id);
}

const struct object_type buffer_type = {"buffer", destroy, on_id_ended, is_untouched,
                                        buffer_snapshot};
SNAPSHOT_CONSTANT(buffer_type);

static void attempt(struct buffer_request *request);

static void on_reclaimed(struct reclaim *reclaim) {
    attempt(CONTAINER_OF(reclaim, struct buffer_request, reclaim));
}

static enum shortage shortage_of(const struct buffer_request *request, const struct error *error) {
    if (error->status == STATUS_OVER_LIMIT)
        return SHORT_OF_QUOTA;
    return error->status == STATUS_OUT_OF_MEMORY && !(request->flags & BUFFER_HOST)
               ? SHORT_OF_DEVICE_MEMORY
               : SHORT_OF_SOMETHING_ELSE;
}

void buffer_place(struct buffer *buffer, char *address) {
    buffer->address = address;
    if (!buffer->module)
        buffer->context->buffers_size += buffer->size;
    buffer_map_add(&buffer->context->buffer_map, buffer);
}

static void complete(struct buffer_request *request, const struct error *error) {
    struct buffer *buffer = request->buffer;
    if (error) {
        object_release(&buffer->object);
        if (!reclaim_start(&request->reclaim, request->session, shortage_of(request, error),
                           request->retries++, on_reclaimed))
            request->done(request, NULL, error);
        return;
    }
    buffer_place(buffer, request->start + buffer->guard);
    request->done(request, buffer, NULL);
}

static void on_work_done(struct work *work, const struct error *error) {
    complete(CONTAINER_OF(work, struct buffer_request, work), error);
}

/* Buffers' words differ, or a kernel that copies one guard onto another would pass. As floats they
 * are all near -2e-7, so that adding one to another changes it. Their bytes are from 0xa0 to 0xbf,
 * which small numbers seldom have. */
static uint32_t next_guard_word(struct context *context) {
    uint32_t bits = ++context->guard_words * 0x9e3779b1;
    return 0xb4a0a0a0 | (bits & 0x1f) | (bits >> 5 & 0x1f) << 8 | (bits >> 10 & 0x1f) << 16;
}

static hipError_t set_device_guard(const struct buffer *buffer, size_t offset, hipStream_t stream) {
    const size_t word = sizeof buffer->guard_word, end = offset + GUARD_SIZE;
    hipError_t result = hipSuccess;
    while (offset < end && result == hipSuccess) {
        char *to = buffer->block->address + offset;
        size_t words = offset % word ? 0 : (end - offset) / word;
        result = words ? hip.hipMemsetD32Async(to, (int)buffer->guard_word, words, stream)
                       : hip.hipMemsetD8Async(to, (unsigned char)buffer_guard_byte(buffer, offset),
                                              1, stream);
        offset += words ? words * word : 1;
    }
    return result;
}

hipError_t buffer_set_device_guards(const struct buffer *buffer, hipStream_t stream) {
    hipError_t result = set_device_guard(buffer, 0, stream);
    return result == hipSuccess ? set_device_guard(buffer, GUARD_SIZE + buffer->size, stream)
                                : result;
}

static bool set_device_guards(struct work *work, struct error *error) {
    struct buffer *buffer = CONTAINER_OF(work, struct buffer_request, work)->buffer;
    hipStream_t stream = buffer->context->heap.worker_stream;
    buffer->used = true;
    hipError_t result = buffer_set_device_guards(buffer, stream);
    if (result == hipSuccess)
        result = hip.hipStreamSynchronize(stream);
    return hip_check(result, "cannot fill new memory", error);
}

static void on_block(struct heap_request *heap, struct block *block, const struct error *error) {
    struct buffer_request *request = CONTAINER_OF(heap, struct buffer_request, heap);
    request->buffer->block = block;
    request->start = block ? block->address : NULL;
    if (block && request->buffer->guard)
        worker_queue(&request->session->context->worker, &request->work, set_device_guards,
                     on_work_done);
    else
        complete(request, error);
}

void buffer_set_host_guards(const struct buffer *buffer) {
    for (size_t before = 0; before < buffer->guard; before++) {
        size_t after = buffer->guard + buffer->size + before;
        buffer->host->host[before] = buffer_guard_byte(buffer, before);
        buffer->host->host[after] = buffer_guard_byte(buffer, after);
    }
}

static size_t size_with_guards(const struct buffer *buffer) {
    return buffer->size + 2 * buffer->guard;
}

static bool pin(struct work *work, struct error *error) {
    struct buffer_request *request = CONTAINER_OF(work, struct buffer_request, work);
    struct buffer *buffer = request->buffer;
    struct host_source source = request->source;
    source.owner = request->session->pool->number;
    source.address -= MIN(source.address, buffer->guard);
    buffer->host =
        host_memory_new_from(&buffer->context->host_heap, size_with_guards(buffer), &source, error);
    if (!buffer->host)
        return false;
    if (!fd_leaves_room(buffer->host->fd, SPARE_DESCRIPTORS))
        return fail(error, STATUS_OVER_LIMIT,
                    "each host buffer takes a descriptor, and this context has no more");
    host_memory_place_near_device(buffer->host);
    buffer_set_host_guards(buffer);
    host_memory_try_pin(buffer->host);
    request->start = buffer->host->device ? buffer->host->device : buffer->host->host;
    return true;
}

struct buffer *buffer_new(struct context *context, size_t size) {
    struct buffer *buffer = malloc(sizeof *buffer);
    if (buffer)
        *buffer =
            (struct buffer){.object = object_new(&buffer_type), .context = context, .size = size};
    return buffer;
}

static void attempt(struct buffer_request *request) {
    struct buffer *buffer = request->buffer = buffer_new(request->session->context, request->size);
    if (!buffer) {
        request->done(request, NULL, &(struct error){STATUS_OUT_OF_MEMORY, NULL});
        return;
    }
    buffer->guard = request->flags & BUFFER_GUARDED ? GUARD_SIZE : 0;
    if (buffer->guard)
        buffer->guard_word = next_guard_word(buffer->context);
    size_t size = size_with_guards(buffer), page = (size_t)sysconf(_SC_PAGESIZE);
    SCOPED_ERROR(error);
    if (!(request->flags & BUFFER_HOST)) {
        request->heap = (struct heap_request){on_block, size, &buffer->charge,
                                              request->flags & BUFFER_WHOLE_CHUNK};
        heap_acquire(request->session->pool, &request->heap);
    } else if (charge_take(&buffer->charge, request->session->account, RESOURCE_PINNED_MEMORY,
                           ROUND_UP(MAX(size, 1), page), &error)) {
        worker_queue(&request->session->context->worker, &request->work, pin, on_work_done);
    } else {
        complete(request, &error);
    }
}

void buffer_create(struct buffer_request *request, struct session *session, size_t size,
                   unsigned flags,
                   void (*done)(struct buffer_request *, struct buffer *, const struct error *)) {
    buffer_create_from(request, session, size, flags, (struct host_source){0}, done);
}

void buffer_create_from(struct buffer_request *request, struct session *session, size_t size,
                        unsigned flags, struct host_source source,
                        void (*done)(struct buffer_request *, struct buffer *,
                                     const struct error *)) {
    request->source = source;
    request->done = done;
    request->session = session;
    request->size = size;
    request->flags = flags;
    request->retries = 0;
    /* What no quota could grant is out of memory, and not over the quota. */
    size_t installed =
        flags & BUFFER_HOST ? host_memory_installed() : session->context->device.total_memory;
    if (size <= installed) {
        attempt(request);
        return;
    }
    SCOPED_ERROR(error);
    error_set(&error, STATUS_OUT_OF_MEMORY, "the %s has %zu bytes in all",
              flags & BUFFER_HOST ? "host" : "device", installed);
    done(request, NULL, &error);
}

struct buffer *buffer_new_global(struct context *context, struct object *module,
                                 const struct variable *variable, struct error *error) {
    struct buffer *buffer = buffer_new(context, variable->size);
    if (!buffer) {
        error_set_no_memory(error);
        return NULL;
    }
    buffer->module = module;
    buffer->variable = variable;
    buffer_place(buffer, variable->address);
    object_retain(module);
    return buffer;
}

wire_buffer buffer_describe(const struct buffer *buffer) {
    const struct share *share = buffer->object.share;
    const char *label = buffer->loan ? loan_label(buffer->loan) : NULL;
    return (wire_buffer){buffer->size, buffer->host != NULL, share ? share->label : label,
                         buffer->is_read_only, buffer->loan != NULL};
}

int buffer_storage(const struct buffer *buffer, wire_storage *storage) {
    const struct chunk *chunk = buffer->block ? &buffer->block->slab->chunk : NULL;
    *storage = (wire_storage){buffer_describe(buffer)};
    if (buffer->host) {
        storage->offset = buffer->host->offset + buffer_host_offset(buffer);
        return buffer->host->fd;
    }
    if (!chunk)
        return -1;
    storage->offset = (uint64_t)(buffer->address - chunk->address);
    storage->chunk_size = chunk->size;
    buffer->block->slab->is_exported = true;
    return chunk->fd;
}

struct buffer_range buffer_range_at(struct buffer *buffer, size_t offset) {
    buffer->used = true;
    return (struct buffer_range){
        buffer, buffer->address + offset,
        buffer->host ? buffer->host->host + buffer_host_offset(buffer) + offset : NULL};
}

bool buffer_range_find(struct lookup lookup, wire_ref ref, uint64_t size,
                       struct buffer_range *range, struct error *error) {
    struct buffer *buffer = lookup_get(lookup, ref.buffer, &buffer_type, error);
    if (!buffer)
        return false;
    if (size == 0 && ref.offset > buffer->size)
        return fail(error, STATUS_OUT_OF_RANGE,
                    "offset %" PRIu64 " is past the end of buffer %" PRIu64 ", which has %zu bytes",
                    ref.offset, ref.buffer, buffer->size);
    if (ref.offset > buffer->size || size > buffer->size - ref.offset)
        return fail(error, STATUS_OUT_OF_RANGE,
                    "%" PRIu64 " bytes at offset %" PRIu64 " reach past the end of buffer %" PRIu64
                    ", which has %zu bytes",
                    size, ref.offset, ref.buffer, buffer->size);
    *range = buffer_range_at(buffer, ref.offset);
    return true;
}

bool buffer_range_check_writable(const struct buffer_range *range, struct error *error) {
    return !range->buffer->is_read_only ||
           fail(error, STATUS_DENIED,
                "the destination was published read-only; write to a copy of it");
}

bool buffer_range_check_reachable(const struct buffer_range *range, struct error *error) {
    return !range->host || range->buffer->host->device ||
           fail(error, STATUS_UNSUPPORTED,
                "the host buffer could not be pinned, so kernels cannot reach it; copy it to the "
                "device");
}
