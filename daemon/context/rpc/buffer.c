/* Methods that make, describe and free buffers. */
#include "daemon/context/rpc/handlers.h"

#include "daemon/context/context.h"
#include "daemon/context/graph/capture.h"
#include "daemon/context/objects/buffer.h"

#include <inttypes.h>
#include <stdlib.h>

/* What a client has freed comes back only when its queued work is done. An allocation that fails
 * waits this long for that. */
#define RETRY_MILLISECONDS 1000

struct allocation {
    struct call call;
    struct alloc_params params;
    struct handle *handle;
    bool retried;
    struct deferred retry;
    uv_timer_t retry_timer;
    struct buffer_request request;
};

static void on_created(struct buffer_request *request, struct buffer *buffer,
                       const struct error *error);

static void start(struct allocation *allocation) {
    unsigned flags = (allocation->params.host ? BUFFER_HOST : 0) |
                     (allocation->call.client->checked ? BUFFER_GUARDED : 0);
    buffer_create(&allocation->request, allocation->call.client->objects.account,
                  allocation->params.size, flags, on_created);
}

static void on_retry_timer_closed(uv_handle_t *timer) {
    start(CONTAINER_OF(timer, struct allocation, retry_timer));
}

static void retry(struct deferred *deferred) {
    struct allocation *allocation = CONTAINER_OF(deferred, struct allocation, retry);
    list_remove(&deferred->in_tenant);
    uv_close((uv_handle_t *)&allocation->retry_timer, on_retry_timer_closed);
}

static void on_retry_timer(uv_timer_t *timer) {
    retry(&CONTAINER_OF(timer, struct allocation, retry_timer)->retry);
}

static bool start_retry(struct allocation *allocation) {
    struct client *client = allocation->call.client;
    uint64_t most = allocation->params.host ? host_memory_installed() : context.device.total_memory;
    if (allocation->retried || client->closed || list_empty(&client->tenant.deferred) ||
        allocation->params.size > most)
        return false;
    allocation->retried = true;
    list_init(&allocation->retry.in_tenant);
    uv_timer_init(context.loop, &allocation->retry_timer);
    uv_timer_start(&allocation->retry_timer, on_retry_timer, RETRY_MILLISECONDS, 0);
    tenant_defer(&client->tenant, &allocation->retry, retry);
    return true;
}

static void on_created(struct buffer_request *request, struct buffer *buffer,
                       const struct error *error) {
    struct allocation *allocation = CONTAINER_OF(request, struct allocation, request);
    struct client *client = allocation->call.client;
    if (error && start_retry(allocation))
        return;

    if (client->closed)
        object_release(buffer ? &buffer->object : NULL);
    else if (buffer)
        handle_bind(allocation->handle, &buffer->object);
    else
        table_remove(&client->objects, allocation->handle);

    SCOPED_ERROR(named);
    if (error)
        error_set(&named, error->status, "alloc: cannot allocate %" PRIu64 " bytes: %s",
                  allocation->params.size, error_text(error));
    call_finish(&allocation->call, NULL, error ? &named : NULL);
    free(allocation);
}

HANDLER(alloc) {
    struct allocation *allocation = malloc(sizeof *allocation);
    if (!allocation)
        return fail_no_memory(error);
    allocation->params = *params;
    allocation->retried = false;
    allocation->handle = table_reserve(&call->client->objects, params->id, error);
    if (!allocation->handle) {
        free(allocation);
        return false;
    }
    call_park(&allocation->call, call, true);
    start(allocation);
    return true;
}

HANDLER(free) {
    struct client *client = call->client;
    struct handle *handle = table_find(&client->objects, params->buffer, &buffer_type, error);
    if (!handle || (((struct buffer *)handle->object)->addressed &&
                    !captures_hold(&client->captures, handle->object, error)))
        return false;
    table_remove(&client->objects, handle);
    return true;
}

HANDLER(map) {
    struct buffer *buffer = table_get(&call->client->objects, params->buffer, &buffer_type, error);
    if (!buffer)
        return false;
    if (!buffer->host)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "buffer %" PRIu64 " is device memory; only a host buffer can be mapped",
                    params->buffer);
    return call_reply_with_descriptor(call, &(wire_mapping){buffer->size, buffer->guard},
                                      buffer->host->fd, error);
}

HANDLER(buffer_info) {
    struct buffer *buffer = table_get(&call->client->objects, params->buffer, &buffer_type, error);
    if (!buffer)
        return false;
    wire_buffer info = buffer_describe(buffer);
    return call_reply(call, &info);
}

HANDLER(buffer_address) {
    struct place place;
    if (!place_find(&call->client->objects, params->place, 0, &place, error) ||
        !place_check_reachable(&place, error))
        return false;
    place.buffer->addressed = true;
    return call_reply(call, &(wire_uint){(uintptr_t)place.address});
}
