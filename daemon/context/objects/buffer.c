#include "daemon/context/objects/buffer.h"

#include <inttypes.h>
#include <stdlib.h>

static size_t total_size;

static void destroy(struct object *object) {
    struct buffer *buffer = (struct buffer *)object;
    if (buffer->address)
        total_size -= buffer->size;
    if (buffer->block)
        pool_release(buffer->block, buffer->used);
    host_memory_release(buffer->host);
    free(buffer);
}

const struct object_type buffer_type = {"buffer", destroy};

size_t buffers_size(void) {
    return total_size;
}

static void complete(struct buffer_request *request, const struct error *error) {
    struct buffer *buffer = request->buffer;
    if (error) {
        object_release(&buffer->object);
        request->done(request, NULL, error);
        return;
    }
    buffer->address = buffer->block ? buffer->block->address : buffer->host->device;
    total_size += buffer->size;
    request->done(request, buffer, NULL);
}

static void on_block(struct pool_request *pool, struct block *block, const struct error *error) {
    struct buffer_request *request = CONTAINER_OF(pool, struct buffer_request, pool);
    request->buffer->block = block;
    complete(request, error);
}

static bool pin(struct job *job, struct error *error) {
    struct buffer *buffer = CONTAINER_OF(job, struct buffer_request, pinning)->buffer;
    buffer->host = host_memory_new(buffer->size, HOST_CLIENT_WRITES, error);
    return buffer->host && host_memory_pin(buffer->host, error);
}

static void on_pinned(struct job *job, const struct error *error) {
    complete(CONTAINER_OF(job, struct buffer_request, pinning), error);
}

void buffer_create(struct buffer_request *request, size_t size, bool host,
                   void (*done)(struct buffer_request *, struct buffer *, const struct error *)) {
    request->done = done;
    request->buffer = malloc(sizeof *request->buffer);
    if (!request->buffer) {
        done(request, NULL, &(struct error){STATUS_OUT_OF_MEMORY, NULL});
        return;
    }
    *request->buffer = (struct buffer){.object = object_new(&buffer_type), .size = size};
    if (host)
        worker_queue(&request->pinning, pin, on_pinned);
    else
        pool_acquire(&request->pool, size, on_block);
}

bool place_find(const struct table *table, wire_ref ref, uint64_t size, struct place *place,
                struct error *error) {
    struct buffer *buffer = table_get(table, ref.buffer, &buffer_type, error);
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
    buffer->used = true;
    *place = (struct place){buffer, buffer->address + ref.offset,
                            buffer->host ? buffer->host->host + ref.offset : NULL};
    return true;
}
