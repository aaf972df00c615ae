/* Operating the daemon. */
#include "client/lib/api/api.h"
#include "client/lib/api/control.h"
#include "client/lib/api/device.h"
#include "client/lib/api/info.h"

static const gpud_quota *const *quotas_from_wire(const wire_daemon *daemon, msgpack_zone *zone) {
    size_t count = daemon->quotas.count;
    gpud_quota *quotas = zone_allocate(zone, count, sizeof *quotas);
    const gpud_quota **pointers = quotas ? zone_allocate(zone, count, sizeof(void *)) : NULL;
    for (size_t i = 0; pointers && i < count; i++) {
        const wire_quota *quota = &daemon->quotas.items[i];
        quotas[i] = (gpud_quota){
            .uid = quota->uid,
            .container = info_text(quota->container),
            .clients = quota->clients,
            .device_memory = quota->device_memory,
            .device_memory_limit = quota->device_memory_limit,
            .client_memory_limit = quota->client_memory_limit,
            .pinned_memory = quota->pinned_memory,
            .pinned_memory_limit = quota->pinned_memory_limit,
            .gpu_microseconds = quota->gpu_us,
        };
        pointers[i] = &quotas[i];
    }
    return pointers;
}

static bool describe(const gpud_connect_options *options, struct info *info, struct error *error) {
    wire_daemon daemon = {0};
    struct call call = {method_status(), .result = &daemon, .zone = info->zone};
    if (!control_call(options, call, error))
        return false;
    gpud_daemon_info *result = info->value;
    *result = (gpud_daemon_info){
        .release = daemon.release,
        .pid = daemon.pid,
        .uptime_microseconds = daemon.uptime_us,
        .config = info_text(daemon.config),
        .config_problem = info_text(daemon.config_problem),
        .clients = daemon.clients,
        .contexts = daemon.contexts,
        .flags = (daemon.stopping ? GPUD_DAEMON_STOPPING : 0U) |
                 (daemon.restarting ? GPUD_DAEMON_RESTARTING : 0U),
        .device_count = daemon.devices.count,
        .devices = devices_from_wire(daemon.devices.items, daemon.devices.count, info->zone),
        .quota_count = daemon.quotas.count,
        .quotas = quotas_from_wire(&daemon, info->zone),
    };
    return (result->devices && result->quotas) || fail_no_memory(error);
}

gpud_status gpud_daemon_describe(const gpud_connect_options *options,
                                 const gpud_daemon_info **info) {
    SCOPED_ERROR(error);
    SCOPED_INFO(result);
    if (!api_require(info, "info", &error) || !info_create(&result, sizeof **info, &error) ||
        !describe(options, &result, &error))
        return api_status(false, &error);
    *info = info_take(&result);
    return GPUD_OK;
}

gpud_status gpud_daemon_drain(const gpud_connect_options *options, const char *device,
                              uint64_t flags, const gpud_device_list_info **named) {
    SCOPED_ERROR(error);
    struct drain_params params = {device, flags & GPUD_DRAIN_FORCE};
    bool ok = api_check_flags(flags, GPUD_DRAIN_FORCE, &error) &&
              devices_ask(options, (struct call){method_drain(), &params}, named, &error);
    return api_status(ok, &error);
}

gpud_status gpud_daemon_resume(const gpud_connect_options *options, const char *device) {
    SCOPED_ERROR(error);
    struct resume_params params = {device};
    return api_status(control_call(options, (struct call){method_resume(), &params}, &error),
                      &error);
}

gpud_status gpud_daemon_restart(const gpud_connect_options *options, uint64_t flags) {
    SCOPED_ERROR(error);
    struct restart_params params = {flags & GPUD_RESTART_CONTEXTS};
    bool ok = api_check_flags(flags, GPUD_RESTART_CONTEXTS, &error) &&
              control_call(options, (struct call){method_restart(), &params}, &error);
    return api_status(ok, &error);
}

gpud_status gpud_daemon_hold(const gpud_connect_options *options) {
    SCOPED_ERROR(error);
    struct call call = {method_hold(), &(struct hold_params){0}};
    return api_status(control_call(options, call, &error), &error);
}

gpud_status gpud_daemon_metrics(const gpud_connect_options *options,
                                const gpud_metrics_info **metrics) {
    SCOPED_ERROR(error);
    SCOPED_INFO(result);
    if (!api_require(metrics, "metrics", &error) || !info_create(&result, sizeof **metrics, &error))
        return api_status(false, &error);
    gpud_metrics_info *info = result.value;
    struct call call = {method_metrics(), .result = &info->text, .zone = result.zone};
    if (!control_call(options, call, &error))
        return api_status(false, &error);
    *metrics = info_take(&result);
    return GPUD_OK;
}
