#include "daemon/supervisor/systemd.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>

#define STATUS_MILLISECONDS 250
/* For the contexts to leave the driver. */
#define STOP_MARGIN_US 15000000

static void on_watchdog(uv_timer_t *timer) {
    (void)timer;
    sd_notify(0, "WATCHDOG=1");
}

void systemd_start(struct systemd *systemd, struct supervisor *supervisor) {
    *systemd = (struct systemd){.supervisor = supervisor};
    uv_timer_init(supervisor->loop, &systemd->watchdog);
    uv_timer_init(supervisor->loop, &systemd->status);
    uv_unref((uv_handle_t *)&systemd->watchdog);
    uv_unref((uv_handle_t *)&systemd->status);
    supervisor->has_store = getenv("NOTIFY_SOCKET") != NULL;
    uint64_t limit_us;
    if (sd_watchdog_enabled(0, &limit_us) > 0)
        uv_timer_start(&systemd->watchdog, on_watchdog, 0, MAX(limit_us / 4000, 1));
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static void send_status(uv_timer_t *timer) {
    struct supervisor *supervisor = CONTAINER_OF(timer, struct systemd, status)->supervisor;
    struct load load = contexts_load(supervisor, NULL);
    SCOPED_BYTES(text);
    bytes_printf(&text, "%s: %" PRIu64 " client%s in %" PRIu64 " context%s on %zu device%s",
                 supervisor_is_stopping(supervisor) ? "Stopping" : "Serving", load.clients,
                 plural(load.clients), load.contexts, plural(load.contexts),
                 supervisor->device_count, plural(supervisor->device_count));
    devices_for_each(device, supervisor)
        if (device_has_failed(device) || device->drained)
            bytes_printf(&text, "; %s %s", device->id,
                         device_has_failed(device) ? "has failed" : "is drained");
    if (supervisor_config_problem(supervisor))
        bytes_printf(&text, "; the last reload was refused");
    sd_notifyf(0, "STATUS=%s", bytes_text(&text));
}

void systemd_note_ready(struct systemd *systemd) {
    systemd->is_ready = sd_notify(0, "READY=1") > 0;
    systemd_note_change(systemd);
}

void systemd_note_reloading(void) {
    sd_notify(0, "RELOADING=1");
}

void systemd_note_stopping(struct systemd *systemd, uint64_t timeout_us) {
    sd_notifyf(0, "STOPPING=1\nEXTEND_TIMEOUT_USEC=%" PRIu64, timeout_us + STOP_MARGIN_US);
    systemd_note_change(systemd);
}

void systemd_note_change(struct systemd *systemd) {
    if (systemd->is_ready && !uv_is_active((uv_handle_t *)&systemd->status))
        uv_timer_start(&systemd->status, send_status, STATUS_MILLISECONDS, 0);
}

/* Its other end is closed, for which systemd would drop it if it polled. */
void systemd_store(const char *name, int fd) {
    char state[128];
    snprintf(state, sizeof state, "%s\nFDNAME=%s",
             fd < 0 ? "FDSTOREREMOVE=1" : "FDSTORE=1\nFDPOLL=0", name);
    sd_pid_notify_with_fds(0, 0, state, &fd, fd >= 0);
}
