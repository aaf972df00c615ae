#include "daemon/supervisor/core/usage.h"

#include "daemon/supervisor/core/supervisor.h"

#include <stdio.h>
#include <stdlib.h>

void usage_note_time(struct client *client, uint64_t gpu_us) {
    if (gpu_us <= client->usage.gpu_us)
        return;
    client->user->gpu_us[client->context->key.device->index] += gpu_us - client->usage.gpu_us;
    client->usage.gpu_us = gpu_us;
}

void usage_end_query(struct context *context) {
    struct supervisor *supervisor = context->supervisor;
    if (context->awaits_usage && --supervisor->usage_queries == 0)
        supervisor->hooks->on_usage_done(supervisor);
    context->awaits_usage = false;
}

static int compare_clients(const void *a, const void *b) {
    uint64_t left = ((const wire_usage *)a)->client, right = ((const wire_usage *)b)->client;
    return (left > right) - (left < right);
}

static void on_usage(struct rpc_call *call, const void *result, const struct error *error) {
    (void)error;
    struct context *context = CONTAINER_OF(call, struct context, get_usage);
    const wire_usage_list *reply = result;
    size_t count = reply ? reply->usages.count : 0;
    if (count > 0)
        qsort((void *)reply->usages.items, count, sizeof(wire_usage), compare_clients);
    list_for_each(client, &context->supervisor->clients, struct client, in_all) {
        const wire_usage *found =
            count > 0 && client->context == context
                ? bsearch(&(wire_usage){client->settings.client}, reply->usages.items, count,
                          sizeof *found, compare_clients)
                : NULL;
        if (!found)
            continue;
        wire_usage usage = *found;
        usage_note_time(client, usage.gpu_us);
        usage.gpu_us = client->usage.gpu_us;
        snprintf(client->waiting_for, sizeof client->waiting_for, "%s",
                 usage.waiting_for ? usage.waiting_for : "");
        usage.waiting_for = *client->waiting_for ? client->waiting_for : NULL;
        client->usage = usage;
    }
    usage_end_query(context);
}

void usage_query(struct context *context) {
    if (context->awaits_usage || !context_has_started(context))
        return;
    context->awaits_usage = true;
    context->supervisor->usage_queries++;
    context->get_usage.on_reply = on_usage;
    child_request(&context->child, &context->get_usage, method_get_usage(),
                  &(struct get_usage_params){0}, -1);
}
