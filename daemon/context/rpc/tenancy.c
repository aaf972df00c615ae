#include "daemon/context/rpc/tenancy.h"

#include "daemon/context/objects/buffer.h"
#include "daemon/context/sched/scheduler.h"
#include "proto/codec.h"

static wire_usage usage_of(const struct client *client) {
    wire_usage usage = {.client = client->id,
                        .queued = client->tenant.op_count,
                        .gpu_us = scheduler_busy_time(&client->tenant) / MICROSECOND,
                        .reserved_units = client->reservation.count};
    for (const struct handle *handle = NULL;
         (handle = table_next(&client->objects, handle, &buffer_type));) {
        const struct buffer *buffer = (struct buffer *)handle->object;
        *(buffer->host ? &usage.pinned_memory : &usage.device_memory) += buffer->size;
    }
    return usage;
}

bool tenancy_census(wire_census *census, msgpack_zone *zone, struct error *error) {
    size_t count = 0;
    list_for_each(client, clients_all(), struct client, in_context)
        count++;
    wire_usage *usages = zone_allocate(zone, count, sizeof *usages);
    if (!usages)
        return fail_no_memory(error);
    *census = (wire_census){{count, usages}};
    list_for_each(client, clients_all(), struct client, in_context)
        *usages++ = usage_of(client);
    return true;
}

void tenancy_evict(const struct evict_client_params *params) {
    list_for_each(client, clients_all(), struct client, in_context) {
        if (client->id != params->client)
            continue;
        if (params->grace_us)
            client->tenant.grace = params->grace_us * MICROSECOND;
        if (client->closed) {
            scheduler_abandon(&client->tenant);
        } else {
            error_set(&client->channel.error, STATUS_CANCELLED, "%s", params->reason);
            client_heat(client);
        }
    }
}
