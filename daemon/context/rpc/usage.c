#include "daemon/context/rpc/usage.h"

#include "daemon/context/rpc/connection.h"
#include "daemon/context/sched/hold.h"
#include "daemon/context/sched/marker.h"
#include "daemon/context/session/buffer.h"
#include "proto/codec.h"

#include <stdlib.h>

/* NULL for a queue that waits only for its own kernels or for the client's other streams. */
static const char *queue_waiting_for(const struct queue *queue) {
    const struct op *next = list_first(&queue->pending, struct op, in_queue);
    if (!next || !list_empty(&queue->inflight))
        return NULL;
    if (op_is_hold(next))
        return "its own host code";
    const struct marker *awaited = marker_awaited_by(queue);
    if (awaited && awaited->kind != MARKER_IMPLICIT)
        return "an event";
    return quiesce_admits(scheduler_of(queue)->config.quiesce, &next->cost)
               ? NULL
               : "a neighbour's load or free";
}

/* A few words that follow "waits for", or NULL for nothing. */
static const char *waiting_for(const struct connection *connection) {
    const struct session *session = &connection->session;
    const struct sched_client *sched = &session->sched;
    if (sched->interruption && !session->closed)
        return "its own recovery";
    if (session->loads)
        return "running kernels, to load a module";
    if (session->compiles)
        return "a compile";
    if (sched->fair.refused)
        return "a time slice";
    if (!list_empty(&sched->bindings.waiting))
        return "a hardware stream";
    list_for_each(queue, &sched->queues.active, struct queue, in_active)
        if (queue_waiting_for(queue))
            return queue_waiting_for(queue);
    if (session->closed)
        return sched->work.count ? "its last work" : NULL;
    if (connection->congested)
        return "room in its queue";
    if (sched->work.count)
        return "its work";
    if (connection->slow_calls)
        return "memory or a driver call";
    return list_empty(&connection->waits) ? NULL : "an event";
}

static void count_buffer(wire_usage *usage, const struct session *session,
                         const struct buffer *buffer) {
    const struct account *payer = buffer->charge.account;
    if (buffer->loan || (payer && payer != session->account))
        usage->shared_memory += buffer->size;
    else
        *(buffer->host ? &usage->pinned_memory : &usage->device_memory) += buffer->size;
}

static int compare_addresses(const void *first, const void *second) {
    uintptr_t a = (uintptr_t) * (void *const *)first, b = (uintptr_t) * (void *const *)second;
    return (a > b) - (a < b);
}

/* A client can have several ids for one buffer. */
static bool count_buffers(wire_usage *usage, const struct session *session) {
    SCOPED_BYTES(found);
    for (const struct handle *handle = NULL;
         (handle = handle_table_next(&session->handles, handle, &buffer_type));)
        bytes_append(&found, &handle->object, sizeof(void *));
    for (const struct handle *handle = NULL;
         (handle = handle_table_next_ended(&session->handles, handle, &buffer_type));)
        bytes_append(&found, &handle->object, sizeof(void *));
    void **buffers = (void *)bytes_data(&found);
    size_t count = bytes_size(&found) / sizeof *buffers;
    if (count > 0)
        qsort(buffers, count, sizeof *buffers, compare_addresses);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || buffers[i] != buffers[i - 1])
            count_buffer(usage, session, buffers[i]);
    return !found.failed;
}

static bool describe(wire_usage *usage, const struct connection *connection) {
    const struct session *session = &connection->session;
    *usage = (wire_usage){.client = session->sched.id,
                          .queued = session->sched.work.count,
                          .gpu_us = sched_client_busy_time(&session->sched) / MICROSECOND,
                          .reserved_units = session->reservation.count,
                          .waiting_for = waiting_for(connection),
                          .pid = (uint64_t)session->sched.pid};
    return count_buffers(usage, session);
}

bool usage_collect(const struct server *server, wire_usage_list *list, msgpack_zone *zone,
                   struct error *error) {
    size_t count = 0;
    list_for_each(connection, &server->connections, struct connection, in_server)
        count++;
    wire_usage *usages = zone_allocate(zone, count, sizeof *usages);
    if (!usages)
        return fail_no_memory(error);
    *list = (wire_usage_list){{count, usages}};
    list_for_each(connection, &server->connections, struct connection, in_server)
        if (!describe(usages++, connection))
            return fail_no_memory(error);
    return true;
}
