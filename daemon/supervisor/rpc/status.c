/* The daemon's state in one reply. */
#include "daemon/supervisor/rpc/control_rpc.h"
#include "daemon/supervisor/rpc/device_rpc.h"
#include "daemon/supervisor/rpc/server.h"

static wire_quota quota_of(const struct user *user) {
    const struct limits *limits = &user->limits;
    uint64_t device_limit = MIN(limits->device_memory, devices_total_memory(user->supervisor));
    return (wire_quota){
        .uid = user->uid,
        .container = user_container(user),
        .clients = user->clients,
        .device_memory = quota_table_total(user->quotas, RESOURCE_DEVICE_MEMORY),
        .device_memory_limit = device_limit,
        .client_memory_limit = MIN(limits->client_memory, device_limit),
        .pinned_memory = quota_table_total(user->quotas, RESOURCE_PINNED_MEMORY),
        .pinned_memory_limit = MIN(limits->pinned_memory, uv_get_total_memory()),
        .gpu_us = user_gpu_us(user),
    };
}

static bool list_quotas(const struct request *request, wire_daemon *daemon, struct error *error) {
    struct supervisor *supervisor = request->server->supervisor;
    size_t count = 0;
    list_for_each(user, &supervisor->users, struct user, in_all)
        count++;
    wire_quota *quotas = zone_allocate(request->zone, count, sizeof *quotas);
    if (!quotas)
        return fail_no_memory(error);
    daemon->quotas.items = quotas;
    list_for_each(user, &supervisor->users, struct user, in_all)
        if (request_may_see(request, user))
            quotas[daemon->quotas.count++] = quota_of(user);
    return true;
}

CONTROL_HANDLER(status) {
    (void)params;
    struct supervisor *supervisor = request->server->supervisor;
    wire_device reports[DEVICE_LIMIT], *report = reports;
    devices_for_each(device, supervisor)
        *report++ = device_report(device, request);
    const struct strv *files = policy_files(supervisor->policy);
    struct load load = contexts_load(supervisor, NULL);
    wire_daemon daemon = {
        .release = GPUD_RELEASE,
        .pid = (uint64_t)getpid(),
        .uptime_us = supervisor_uptime(supervisor) / MICROSECOND,
        .clients = load.clients,
        .contexts = load.contexts,
        .devices = {supervisor->device_count, reports},
        .config = files->count ? files->items[0] : NULL,
        .config_problem = supervisor_config_problem(supervisor),
        .restarting = restart_is_under_way(&request->server->restart),
        .stopping = supervisor_is_stopping(supervisor),
    };
    if (!list_quotas(request, &daemon, error))
        return false;
    request_reply(request, &daemon, NULL);
    return true;
}
