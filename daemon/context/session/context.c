#include "daemon/context/session/context.h"

#include "daemon/context/memory/heap_snapshot.h"
#include "daemon/context/memory/layout.h"
#include "daemon/context/session/module.h"
#include "daemon/ipc/automatic_graphs.h"

#include <stdio.h>

bool context_compile(struct context *context, struct rpc_call *call, const wire_source *source,
                     uint64_t client, struct error *error) {
    struct build_params request = {.source = *source, .client = client};
    return rpc_request(context->config.supervisor, call, method_build(), &request, -1, error);
}

static bool compile_for_batcher(void *context, struct rpc_call *call, const wire_source *source,
                                uint64_t client, struct error *error) {
    return context_compile(context, call, source, client, error);
}

static bool prepare_for_fault(void *owner) {
    const struct context *context = owner;
    bool is_ready = true;
    list_for_each(session, &context->sessions, struct session, in_context) {
        if (!session->variables.has_failed)
            variable_copies_hurry(session);
        is_ready &= !session->variables.is_copying;
    }
    return is_ready;
}

static void on_demand(void *owner, const struct demand *demand) {
    const struct context *context = owner;
    rpc_notify(
        context->config.supervisor, method_timeslice_request(),
        &(struct timeslice_request_params){demand->wanting, demand->running, demand->priority});
}

static bool init_scheduler(struct context *context, enum automatic_graphs graphs,
                           struct error *error) {
    bool is_forced = graphs == AUTOMATIC_GRAPHS_YES;
    /* ROCm's runtime does not flush the arguments of an updated node, takes new memory for each
     * update, and ends each launch of a graph with a host callback. */
    bool batches = is_forced || (graphs != AUTOMATIC_GRAPHS_NO && hip.updates_graphs_in_place);
    batcher_init(&context->batcher, is_forced, &context->reaper,
                 &(struct fence_kernel_config){&context->device, &context->code_cache,
                                               &context->heap, compile_for_batcher, context});
    struct scheduler_config config = {
        .page = context->config.page,
        .quiesce = &context->quiesce,
        .host_heap = &context->host_heap,
        .timeline = &context->timeline,
        .idle_stream = context->heap.worker_stream,
        .compute_units = (unsigned)context->device.compute_units,
        .reservation_step = (unsigned)context->device.reservation_step,
        .batcher_ops = batches ? &batcher_ops : NULL,
        .batcher = &context->batcher,
        .owner = context,
        .prepare_for_fault = prepare_for_fault,
        .snapshot_function = function_snapshot,
        .on_demand = on_demand,
    };
    return scheduler_init(&context->scheduler, &config, error);
}

static bool init_heap(struct context *context, struct error *error) {
    struct heap_config config = {
        .worker = &context->worker,
        .reaper = &context->reaper,
        .addresses = &context->addresses,
        .exports = context->device.protects,
        .device_size = context->device.total_memory,
        .uncharged = &context->config.page->freed_memory,
        .zero = zeroer_zero,
        .zeroer = &context->zeroer,
    };
    return heap_init(&context->heap, &config, error);
}

void context_assign(struct context *context, const struct assign_params *params) {
    snprintf(context->name, sizeof context->name, "%s", params->name);
    context->token = params->token;
    context->suspects = (struct suspects){0};
    context->isolated = params->isolated;
    context->has_many_users = params->has_many_users;
    runtime_output_forget(&context->runtime_output);
}

bool context_init(struct context *context, const struct context_config *config,
                  const struct device_spec *spec, const struct start_params *params,
                  struct error *error) {
    context->config = *config;
    if (!msgpack_zone_init(&context->zone, KIB))
        return fail_no_memory(error);
    list_init(&context->accounts);
    list_init(&context->sessions);
    list_init(&context->loans);
    list_init(&context->published_modules);
    uv_timer_init(config->loop, &context->variables_timer);
    address_space_init(&context->addresses, layout_region(spec));
    timeline_init(&context->timeline, config->loop, config->supervisor);
    buffer_map_init(&context->buffer_map);
    share_table_init(&context->shares, config->supervisor);
    worker_init(&context->worker, config->loop, spec->index);
    quiesce_init(&context->quiesce, &context->worker);
    reaper_init(&context->reaper, &context->quiesce);
    code_cache_init(&context->code_cache, &context->reaper, &config->page->has_heap);
    context->runtime_output.fd = -1;

    if (!device_open(spec, error) ||
        !device_describe(spec, &context->device, &context->zone, error) ||
        !device_target(spec, context->target, error))
        return false;
    context->device.protects = params->protects;
    host_heap_init(&context->host_heap, &context->reaper, &context->addresses,
                   context->device.pci_address);
    return init_heap(context, error) &&
           init_scheduler(context, (enum automatic_graphs)params->automatic_graphs, error) &&
           zeroer_init(&context->zeroer, &context->scheduler, error);
}

void context_snapshot(struct snapshot *snapshot, struct context *context) {
    heap_snapshot(snapshot, &context->heap);
    buffer_map_snapshot(snapshot, &context->buffer_map);
    suspects_snapshot(snapshot, &context->suspects);
    SNAPSHOT(snapshot, context->checked_launches);
    SNAPSHOT(snapshot, context->guard_words);
    SNAPSHOT(snapshot, context->capture_serial);
}
