/* The daemon's state in one reply. */
#include "daemon/supervisor/contexts.h"
#include "daemon/supervisor/control.h"
#include "daemon/supervisor/supervisor.h"

CONTROL_HANDLER(status) {
    (void)params, (void)error;
    wire_device reports[DEVICE_LIMIT], *report = reports;
    devices_for_each(device)
        *report++ = device_report(device);
    const struct words *files = policy_files(supervisor_policy());
    struct load load = contexts_load(NULL);
    wire_daemon daemon = {
        .release = GPUD_RELEASE,
        .pid = (uint64_t)getpid(),
        .uptime_us = supervisor_uptime() / MICROSECOND,
        .clients = load.clients,
        .contexts = load.contexts,
        .devices = {devices_count(), reports},
        .config = files->count ? files->items[0] : NULL,
        .config_problem = supervisor_config_problem(),
        .stopping = supervisor_is_stopping(),
    };
    request_reply(request, &daemon, NULL);
    return true;
}
