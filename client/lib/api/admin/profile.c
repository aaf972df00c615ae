#include "client/lib/api/api.h"
#include "client/lib/api/control.h"
#include "client/lib/api/info.h"

static bool ask(const gpud_connect_options *options, struct call call, struct info *info,
                struct error *error) {
    wire_profile reply = {0};
    call.result = &reply;
    call.zone = info->zone;
    if (!control_call(options, call, error))
        return false;
    size_t count = reply.spans.count;
    gpud_span *spans = zone_allocate(info->zone, count, sizeof *spans);
    const gpud_span **pointers = zone_allocate(info->zone, count, sizeof(void *));
    if (!spans || !pointers)
        return fail_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        const wire_span *span = &reply.spans.items[i];
        spans[i] = (gpud_span){span->client,   span->pid,         info_text(span->client_name),
                               span->kind,     span->name,        span->stream,
                               span->start_ns, span->duration_ns, span->queued_ns};
        pointers[i] = &spans[i];
    }
    *(gpud_profile_info *)info->value =
        (gpud_profile_info){reply.id, reply.clients, reply.dropped, count, pointers};
    return true;
}

static gpud_status run(const gpud_connect_options *options, struct call call, uint64_t flags,
                       uint64_t known, const gpud_profile_info **info) {
    SCOPED_ERROR(error);
    SCOPED_INFO(result);
    if (!api_require(info, "info", &error) || !api_check_flags(flags, known, &error) ||
        !info_create(&result, sizeof **info, &error) || !ask(options, call, &result, &error))
        return api_status(false, &error);
    *info = info_take(&result);
    return GPUD_OK;
}

gpud_status gpud_profile_start(const gpud_connect_options *options, uint64_t flags,
                               const gpud_profile_info **info) {
    struct profile_start_params params = {flags & GPUD_PROFILE_RUNNING};
    return run(options, (struct call){method_profile_start(), &params}, flags, GPUD_PROFILE_RUNNING,
               info);
}

gpud_status gpud_profile_read(const gpud_connect_options *options, uint64_t id, uint64_t flags,
                              const gpud_profile_info **info) {
    struct profile_read_params params = {id, flags & GPUD_PROFILE_END};
    return run(options, (struct call){method_profile_read(), &params}, flags, GPUD_PROFILE_END,
               info);
}
